//! Chooses the calls to inline into a copy.
//!
//! The choice ignores the opt-level and the program's own hints. The budgets bound both the size
//! of a copy and how often an instruction is simplified again, so the work stays about linear.

use autodiff_ir::{Marker, Role};
use rustc_hash::FxHashMap;

use super::{Shape, simplify};
use crate::Host;
use crate::api::{Node, Opcode};
use crate::copies::Prepared;
use crate::known::{self, Special};

/// A callee this small costs hardly more than its call.
const ALWAYS: usize = 30;
/// The most that a callee may add on a path that only panics.
const WHILE_PANICKING: usize = 120;
/// The most that all calls of one callee may add to a caller, if there are several.
const REPEATED: usize = 4_000;
/// A callee of more than this size is inlined into no more than so many functions for one derivative.
const POPULAR: (usize, usize) = (100, 12);
/// The most that all callees together may add to a caller.
pub const GROWTH: usize = 16_000;
const GROWTH_IF_VAST: usize = 300;
/// The most instructions that may have been simplified along one chain of inlined calls.
const CHAIN_WORK: usize = 40_000;

/// What has been inlined into one copy so far.
#[derive(Default)]
pub struct Spent {
    pub growth: usize,
    pub chain_work: usize,
}

impl Host {
    /// Inlines the calls that `copy` has now and that are due, and says whether there were any.
    pub(super) fn inline_calls(
        &mut self,
        copy: Node,
        spent: &mut Spent,
        is_due: fn(Node) -> bool,
    ) -> bool {
        let shape = Shape::new(copy);
        let mut sites = Vec::new();
        let mut counts = FxHashMap::<Node, usize>::default();
        for block in shape.order() {
            let returns = shape.can_return(block);
            for call in block.instructions().filter(|&call| call.is_call() && is_due(call)) {
                if let Some(callee) = self.candidate(call, returns) {
                    *counts.entry(callee).or_default() += usize::from(returns);
                    sites.push((call, callee, returns));
                }
            }
        }
        // Paths that return get the budget first.
        sites.sort_by_key(|site| !site.2);
        let mut changed = false;
        for (call, callee, returns) in sites {
            let Ok(prepared) = self.prepare(callee) else { continue };
            // A catch that stayed a call would be refused before its caller had waited for its threads.
            let must = prepared.is_inlinable && self.facts(callee).special == Some(Special::Catch);
            let growth = if self.copies.is_vast() { GROWTH_IF_VAST } else { GROWTH };
            let is_spread =
                prepared.size > POPULAR.0 && self.copies.spread(callee, copy) >= POPULAR.1;
            let may =
                !is_spread && is_affordable(prepared, counts[&callee], returns, spent, growth);
            let wanted = (must || may)
                && !self.copies.is_recursive(callee)
                && self.session.target_allows_inlining(copy, prepared.function);
            if wanted && inline(call, prepared.function) {
                self.copies.note_inlined(callee, copy);
                spent.growth += prepared.size;
                spent.chain_work = spent.chain_work.max(prepared.chain_work);
                changed = true;
            }
        }
        changed
    }

    /// The callee, if it is worth preparing in order to inline it.
    fn candidate(&mut self, call: Node, returns: bool) -> Option<Node> {
        let callee = self.direct_callee(call).filter(|callee| !callee.is_declaration())?;
        let facts = self.facts(callee);
        let is_ordinary = facts.role == Role::Defined && facts.maths.is_none();
        let is_runtime_slow_path = facts.special == Some(Special::Runtime)
            && callee.has_flag("noinline")
            || facts.special == Some(Special::Step);
        if !is_ordinary
            || is_runtime_slow_path
            || callee.has_flag("naked")
            || callee.has_flag("noreturn")
        {
            return None;
        }
        // A rare call is worth inlining only because it would keep a local in memory.
        let takes_local = || {
            call.arguments()
                .any(|argument| self.module.strip_offsets(argument).0.is(Opcode::LLVMAlloca))
        };
        (returns && !callee.has_flag("cold") || takes_local()).then_some(callee)
    }
}

fn is_affordable(
    callee: Prepared,
    calls: usize,
    returns: bool,
    spent: &Spent,
    growth: usize,
) -> bool {
    let limit = match calls {
        _ if !returns => WHILE_PANICKING,
        0 | 1 => GROWTH,
        _ => REPEATED / calls,
    };
    let fits = callee.size <= limit
        && spent.growth + callee.size <= growth
        && callee.chain_work <= CHAIN_WORK;
    callee.is_inlinable && (callee.size <= ALWAYS || fits)
}

/// Inlines `body` in the place of the call's own callee.
fn inline(call: Node, body: Node) -> bool {
    let callee = call.callee();
    call.set_callee(body);
    let done = call.inline_call();
    if !done {
        call.set_callee(callee);
    }
    done
}

/// An `#[inactive]` function must stay a call, or its marker would speak for the caller too.
pub fn measure(function: Node, spent: &Spent) -> Prepared {
    let size = simplify::size(function);
    let says_inactive = |call: Node| {
        let callee = call.is_call().then(|| call.callee()).filter(|it| it.is_function());
        callee.filter(|it| it.is_declaration() && it.parameter_count() == 0).and_then(known::marker)
            == Some(Marker::Inactive)
    };
    // C++ libraries declare further arguments that they never read, as in `std::visit`.
    let reads_further = |call: Node| {
        call.is_call() && call.callee().intrinsic_name().is_some_and(|it| it == "va_start")
    };
    let is_variadic =
        function.content_type().is_variadic() && function.instructions().any(reads_further);
    let is_inlinable = !is_variadic && !function.instructions().any(says_inactive);
    Prepared { function, size, chain_work: spent.chain_work + size, is_inlinable }
}
