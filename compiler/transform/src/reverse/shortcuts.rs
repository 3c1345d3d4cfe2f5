//! Spares the reverse sweep work that the tape's final shape shows to be needless.
//!
//! A loop or a block is skipped when the adjoints that would enter it are all zero, as they are for
//! every candidate but the best in a search, or for every pair beyond a cutoff. A loop whose
//! iterations do not depend on each other runs upwards, the way memory and vectors like it.

use std::cell::RefCell;

use autodiff_ir::flow::Homes;
use autodiff_ir::induction::{Frame, Scan};
use autodiff_ir::{
    Block, Builder, Flags, FloatPredicate, Function, IntOp, IntPredicate, Op, Terminator, Type,
    Value, Variable, class,
};
use autodiff_passes::{Pass, Pipeline};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::linear::{Linear, Step, Target, Uses};
use crate::mirror::Mirror;
use crate::rules::Partial;

/// More adjoints than this are not worth testing.
const MOST_TESTED: usize = 4;
/// Fewer instructions than this are not worth skipping.
const FEWEST_SKIPPED: usize = 12;

pub struct Shortcuts<'a> {
    pub pipeline: &'a Pipeline,
    pub mirror: &'a Mirror<'a>,
    pub steps: &'a SecondaryMap<Block, Vec<Step>>,
    pub tickets: &'a FxHashMap<Value, Value>,
    pub variables: &'a FxHashMap<Value, Variable>,
    /// The transposed steps in each block's mirror, without what the tape added.
    pub transposed: &'a SecondaryMap<Block, Vec<Value>>,
    pub tape: Variable,
    /// The phis of loop headers, as they were before any was found to be trivial.
    pub carried: FxHashSet<Value>,
    pub uses: Uses,
    /// To an enclosing derivative, an adjoint that is zero may still have a slope. So a nested one
    /// tests these instead, which say for some variables whether anything was added to them.
    pub flags: Option<RefCell<FxHashMap<Variable, Variable>>>,
}

impl Shortcuts<'_> {
    fn linears<'s>(&'s self, blocks: &'s [Block]) -> impl Iterator<Item = &'s Linear> + 's {
        blocks.iter().flat_map(|&block| &self.steps[block]).map(|step| &step.linear)
    }

    fn uses_of(&self, value: Value) -> &[Block] {
        self.uses.get(&value).map_or(&[], Vec::as_slice)
    }

    /// Whether adjoints enter a step only through its result.
    fn only_spreads(&self, linear: &Linear) -> bool {
        !matches!(linear, Linear::Call { .. })
            && linear.results().first().is_some_and(|result| !self.tickets.contains_key(result))
    }

    /// The values of `blocks` whose adjoints other blocks add to.
    fn results(&self, blocks: &[Block]) -> Vec<Value> {
        let (inside, mut seen) = (FxHashSet::from_iter(blocks), FxHashSet::default());
        let leaves = |result: &Value| self.uses_of(*result).iter().any(|at| !inside.contains(at));
        self.linears(blocks)
            .flat_map(Linear::results)
            .filter(|it| leaves(it) && seen.insert(*it))
            .collect()
    }

    fn any_adjoint(&self, builder: &mut Builder, results: &[Value]) -> Value {
        results.iter().fold(builder.zero(Type::BOOL), |any, result| {
            let variable = self.variables[result];
            let differs = match &self.flags {
                Some(flags) => {
                    let new = || builder.function.variables.push(Type::BOOL);
                    let flag = *flags.borrow_mut().entry(variable).or_insert_with(new);
                    builder.get(flag)
                }
                None => {
                    let adjoint = builder.get(variable);
                    builder.any_lane(FloatPredicate::NOT_EQUAL, adjoint)
                }
            };
            builder.int(IntOp::Or, any, differs)
        })
    }

    /// Sets each flag wherever its variable is set.
    pub fn keep_flags(self, function: &mut Function) {
        let Some(flags) = self.flags.map(RefCell::into_inner) else { return };
        for block in function.blocks.keys().collect::<Vec<_>>() {
            Builder::rebuild(function, block, |builder, value| {
                builder.place(value);
                if let Op::Set(variable) = builder.function[value].op
                    && let Some(&flag) = flags.get(&variable)
                {
                    let is_added_to = !builder.is_zero(builder.function[value].args[0]);
                    let truth = builder.integer(Type::BOOL, is_added_to.into());
                    builder.set(flag, truth);
                }
            });
        }
    }

    /// The way to `after` when the adjoints of `results` are zero. Saying so again keeps them from
    /// seeming to depend on the iteration before.
    fn detour(&self, function: &mut Function, results: &[Value], after: Block) -> Block {
        let block = function.add_block();
        let builder = &mut Builder::new(function, block);
        for variable in results.iter().map(|result| self.variables[result]) {
            let zero = builder.zero(builder.function.variables[variable]);
            builder.set(variable, zero);
        }
        builder.end(Terminator::Jump(after));
        block
    }

    pub fn improve_loops(&self, function: &mut Function, homes: &Homes) {
        let mirror = self.mirror;
        for &frame in mirror.frames.values().filter(|frame| mirror.counters[frame.id].is_some()) {
            let blocks = &mirror.loops.all[frame.id].blocks;
            // What pops the tape, or puts primal memory back, must run, and in order.
            let is_ordered = |&value: &Value| match function[value].op {
                Op::Set(variable) => variable == self.tape,
                Op::Store(access) => !access.class.is_some_and(class::is_shadow),
                _ => false,
            };
            if blocks.iter().any(|&block| function[mirror.image(block)].body.iter().any(is_ordered))
            {
                continue;
            }
            let results = self.results(blocks);
            if self.is_unordered(function, Scan { loops: mirror.loops, homes, frame }, &results)
                && self.pipeline.fires(Pass::CountUpwards)
            {
                self.count_upwards(function, frame);
            }
            if results.len() <= MOST_TESTED
                && self.linears(blocks).all(|it| self.only_spreads(it))
                && self.pipeline.fires(Pass::SkipLoops)
            {
                let builder = &mut Builder::new(function, mirror.image(frame.exit));
                let is_needed = self.any_adjoint(builder, &results);
                let (first, after) = (mirror.image(frame.latch), mirror.image(frame.preheader));
                let skip = self.detour(builder.function, &results, after);
                builder.end(Terminator::Branch(is_needed, first, skip));
            }
        }
    }

    /// Whether a loop's iterations meet only in sums, and each overwrites elements of its own.
    fn is_unordered(&self, function: &Function, scan: Scan, results: &[Value]) -> bool {
        let frame = scan.frame;
        let blocks = &self.mirror.loops.all[frame.id].blocks;
        let is_straight = |&block: &Block| {
            self.mirror.loops.innermost(block) == Some(frame.id)
                && self.mirror.graph.dominates(block, frame.latch)
        };
        let mut totals = Vec::new();
        let mut accesses = Vec::new();
        for linear in self.linears(blocks) {
            match linear {
                Linear::Sum { result, terms } if self.carried.contains(result) => {
                    match self.total(blocks, *result, terms) {
                        Some(total) => totals.push(total),
                        None => return false,
                    }
                }
                Linear::Load { from, ty, .. } => accesses.push((from, *ty, false)),
                Linear::Store { to, ty, .. } => accesses.push((to, *ty, true)),
                _ if self.only_spreads(linear) => {}
                _ => return false,
            }
        }
        let keeps_to_itself = |class: Option<u32>| {
            let mut element = None;
            let mut span = (i64::MAX, i64::MIN);
            accesses
                .iter()
                .filter(|it| it.0.access.class == class || it.0.access.class.is_none())
                .all(|it| {
                    let Some((mut start, step)) =
                        scan.progression(function, it.0.paged.unwrap_or(it.0.twin))
                    else {
                        return false;
                    };
                    let offset = start.0.remove(&None).unwrap_or(0);
                    span = (
                        span.0.min(offset),
                        span.1.max(offset.saturating_add(it.1.bytes() as i64)),
                    );
                    class.is_some()
                        && span.1.saturating_sub(span.0) as u64 <= step.unsigned_abs()
                        && *element.get_or_insert_with(|| (start.clone(), step)) == (start, step)
                })
        };
        blocks.iter().all(is_straight)
            && self
                .linears(blocks)
                .flat_map(Linear::results)
                .all(|it| !self.tickets.contains_key(&it))
            && results.iter().all(|result| totals.contains(result))
            && accesses.iter().filter(|it| it.2).all(|it| keeps_to_itself(it.0.access.class))
    }

    /// If a header's phi is only ever added to: its value at the end of an iteration.
    fn total(
        &self,
        blocks: &[Block],
        phi: Value,
        terms: &[(Target, Partial, Type)],
    ) -> Option<Value> {
        let [(Target::Adjoint(handed), ..)] = terms[..] else { return None };
        let mut value = phi;
        loop {
            if self.uses_of(value).iter().filter(|at| blocks.contains(at)).count() != 1 {
                return None;
            }
            let adds = |term: &(Target, Partial, Type)| matches!(term, (Target::Adjoint(it), Partial::One, _) if *it == value);
            let next = self.linears(blocks).find_map(|linear| match linear {
                Linear::Sum { result, terms } if terms.iter().any(adds) => Some(*result),
                _ => None,
            })?;
            if next == handed {
                return Some(value);
            }
            value = Some(next).filter(|&next| !self.carried.contains(&next))?;
        }
    }

    fn count_upwards(&self, function: &mut Function, frame: Frame) {
        let Some(counter) = self.mirror.counters[frame.id].map(|it| it.reverse) else { return };
        let (header, exit) = (self.mirror.image(frame.header), self.mirror.image(frame.exit));
        let Some(last) = function.incoming_from(counter, exit) else { return };
        let builder = &mut Builder::new(function, header);
        let ty = builder.ty(counter);
        let [zero, one] = [0, 1].map(|it| builder.integer(ty, it));
        // A count of 32 bits may pass its sign.
        let signed = if ty == Type::I64 { Flags::NO_SIGNED_WRAP } else { Flags::NONE };
        let next = builder.push(
            Op::Int(IntOp::Add, signed | Flags::NO_UNSIGNED_WRAP),
            &[counter, one],
            ty,
        );
        let is_last = builder.compare(IntPredicate::Equal, counter, last);
        function[header].end.args_mut()[0] = is_last;
        function.set_incoming(counter, [(exit, zero), (header, next)]);
    }

    /// Skips the steps of a block in a loop whose results only a branch of that loop uses.
    pub fn skip_blocks(&self, function: &mut Function) {
        let mirror = self.mirror;
        for &block in &mirror.graph.order {
            let (Some(id), image) = (mirror.loops.innermost(block), mirror.image(block)) else {
                continue;
            };
            let transposed = FxHashSet::from_iter(&self.transposed[block]);
            let work: Vec<Value> =
                function[image].body.iter().copied().filter(|it| transposed.contains(it)).collect();
            if work.len() < FEWEST_SKIPPED
                || !self.linears(&[block]).all(|it| self.only_spreads(it))
            {
                continue;
            }
            // The adjoints that an eager sum passes along have been removed by now.
            let is_read = |result: &Value| {
                self.variables
                    .get(result)
                    .is_some_and(|&it| work.iter().any(|&get| function[get].op == Op::Get(it)))
            };
            let defined = self.linears(&[block]).flat_map(Linear::results).collect::<Vec<_>>();
            let results: Vec<Value> = defined.into_iter().filter(is_read).collect();
            let is_optional = |&at: &Block| {
                at == block
                    || mirror.loops.contains(id, at)
                        && !mirror.graph.dominates(at, mirror.frames[id].latch)
            };
            let is_rare = |&result: &Value| {
                self.uses_of(result).iter().all(is_optional)
                    && self.uses_of(result).iter().any(|&at| at != block)
            };
            let is_worth_it =
                (1..=MOST_TESTED).contains(&results.len()) && results.iter().all(is_rare);
            if !(is_worth_it && self.pipeline.fires(Pass::SkipBlocks)) {
                continue;
            }
            // The other variables must be reset either way.
            let tested: Vec<_> = results.iter().map(|result| self.variables[result]).collect();
            let is_skipped = |value: &Value| match function[*value].op {
                Op::Set(variable) if !tested.contains(&variable) => {
                    function.bits_of(function[*value].args[0]) != Some(0)
                }
                _ => true,
            };
            let (work, rest) = function[image]
                .body
                .iter()
                .partition(|it| transposed.contains(it) && is_skipped(it));
            let (busy, after) = (function.add_block(), function.add_block());
            (function[busy].body, function[image].body) = (work, rest);
            function[busy].end = Terminator::Jump(after);
            let end = std::mem::take(&mut function[image].end);
            function.hand_over(end, image, after);
            let builder = &mut Builder::new(function, image);
            let is_needed = self.any_adjoint(builder, &results);
            let skip = self.detour(builder.function, &results, after);
            builder.end(Terminator::Branch(is_needed, busy, skip));
        }
    }
}
