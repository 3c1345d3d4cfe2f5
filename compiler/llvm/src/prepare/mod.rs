//! Makes simplified copies of the functions that a request reaches, the same at every opt-level.
//!
//! A copy calls only originals. Once it has been lifted it is never changed again, because the
//! engine's templates are its instructions.

mod extent;
mod inline;
mod locals;
mod shape;
mod simplify;
mod stack;

use std::time::Instant;

use autodiff_ir::Owner;
pub use shape::Shape;

use crate::api::{Cursor, Node, Opcode, Place};
use crate::copies::Prepared;
use crate::known::{self, Special};
use crate::{Host, alias_tags};

/// Inlining makes indirect calls direct, and shows which pointers are to locals.
const ROUNDS: usize = 6;

impl Host {
    /// The copy of `original`, which for a thunk is a copy of its derivative.
    ///
    /// Callees are prepared before they are inlined, so that their sizes are those that they would add.
    pub(crate) fn prepare(&mut self, original: Node) -> Result<Prepared, String> {
        if let Some(prepared) = self.copies.reach(original)? {
            return Ok(prepared);
        }
        self.look_ahead();
        let source = self.derivative_in_place_of(original, true)?.unwrap_or(original);
        let (start, earlier) = (Instant::now(), self.preparing);
        let copy = self.copy(source);
        self.copies.begin(original, copy);
        let mut spent = inline::Spent::default();

        simplify::tidy(self.session, copy);
        // What a seam gives decides between a rule and its crate's own code, which may be huge.
        let has_seams = !self.stand_ins.tables().is_empty();
        if has_seams && self.inline_calls(copy, &mut spent, |call| call.argument_count() == 0) {
            simplify::fold(self.session, copy);
        }
        for round in 0..ROUNDS {
            if !self.inline_calls(copy, &mut spent, |_| true) && round > 0 {
                break;
            }
            self.annotate_calls(copy);
            match self.copies.is_vast() {
                true => simplify::touch_up(self.session, copy, self.optimised),
                false => simplify::simplify(self.session, copy),
            }
            self.structs.iter().for_each(|structs| _ = structs.prune(copy));
        }
        if self.facts(original).special == Some(Special::Runtime) {
            let accesses = copy.instructions().filter(|&it| is_access(it));
            accesses.for_each(|it| alias_tags::set_owner(it, Owner::Derivative));
        }
        let prepared = inline::measure(copy, &spent);
        self.copies.finish(original, prepared);
        // The callees have added their times, which this one includes.
        self.preparing = earlier + start.elapsed();
        tracing::debug!(size = prepared.size, "prepared {}", known::name(original));
        self.engine.iter().for_each(|engine| engine.reach(known::name(original), prepared.size));
        Ok(prepared)
    }

    /// The copy of a helper of the runtime. In a dev build nothing else optimises its slow paths, which
    /// a vast derivative takes often, and beside which they cost nothing to prepare.
    pub(crate) fn prepare_helper(&mut self, helper: Node) -> Result<Prepared, String> {
        let is_new = self.copies.get(helper).is_none();
        let copy = self.prepare(helper)?;
        if is_new && !self.optimised && self.copies.is_vast() {
            for call in copy.function.instructions().filter(|it| it.is_call()) {
                let callee = self.direct_callee(call).filter(|it| !it.is_declaration());
                if let Some(callee) = callee
                    && self.facts(callee).special == Some(Special::Runtime)
                {
                    _ = self.prepare(callee);
                }
            }
        }
        Ok(copy)
    }

    /// The copy of `original`, in the form that is lifted.
    pub(crate) fn canonical_copy(&mut self, original: Node) -> Result<Node, String> {
        let (copy, session) = (self.prepare(original)?.function, self.session);
        let start = Instant::now();
        let is_vast = self.copies.is_vast();
        let is_reducible = self.copies.is_reducible(copy, || {
            // A second round of simplifying would take longer than it saves there.
            if !is_vast {
                simplify::simplify_loops(session, copy, self.has_c);
            }
            self.structs.iter_mut().for_each(|structs| structs.label(copy));
            simplify::canonicalise(session, copy)
        });
        self.preparing += start.elapsed();
        if is_reducible {
            Ok(copy)
        } else {
            Err("its clean-up after a panic jumps into the middle of a loop".to_owned())
        }
    }

    /// A float function is not looked into: its copy calls it, and the engine knows that call.
    fn copy(&mut self, source: Node) -> Node {
        let is_maths = self.facts(source).maths.is_some();
        let copy = if is_maths { self.forwarder(source) } else { source.clone_function() };
        copy.set_name(&format!("{}.prepared", source.name()));
        copy.make_internal();
        for hint in ["noinline", "alwaysinline", "optnone", "optsize", "minsize"] {
            copy.remove_flag(hint);
        }
        // A derivative may call the original, so the copy must show every write that a caller can see.
        for index in 0..copy.parameter_count() {
            copy.remove_attribute(Place::Parameter(index), "dead_on_return");
        }
        alias_tags::forget_classes(copy);
        self.structs.iter_mut().for_each(|structs| structs.declare(copy));
        stack::move_to_heap(copy);
        self.drop_undefined_behaviour_checks(copy);
        self.annotate_calls(copy);
        copy
    }

    /// A function that only calls `callee`.
    fn forwarder(&self, callee: Node) -> Node {
        let function = self.module.add_function("", callee.content_type());
        function.set_convention(callee.convention());
        let cursor = Cursor::at_end(function.add_block());
        let result = cursor.call(callee, &Vec::from_iter(function.parameters()), None);
        if result.ty().is_void() {
            cursor.return_nothing()
        } else {
            cursor.return_value(result)
        };
        function
    }

    /// Dev builds check the preconditions of unsafe code. No correct program can tell whether the
    /// checks ran, and they would be most of what the engine sees.
    fn drop_undefined_behaviour_checks(&mut self, copy: Node) {
        for call in copy.instructions().filter(|call| call.opcode() == Opcode::LLVMCall) {
            let Some(callee) = self.direct_callee(call) else { continue };
            let special = self.facts(callee).special;
            if special == Some(Special::PreconditionCheck) && call.ty().is_void() {
                call.erase();
            } else if special == Some(Special::BadPointer) {
                let failure = call.block();
                for branch in failure.as_node().users() {
                    if branch.is(Opcode::LLVMCondBr) {
                        let passes = branch.successor(0) != failure;
                        branch.set_condition(copy.context().int(1).constant(passes.into()));
                    }
                }
            }
        }
    }

    /// Tells LLVM that float functions are pure, and keeps it from rewriting those that round.
    fn annotate_calls(&mut self, copy: Node) {
        for call in copy.instructions().filter(|call| call.is_call()) {
            let Some(callee) = self.direct_callee(call) else { continue };
            let Some(known) = self.facts(callee).maths else { continue };
            if call.arguments().all(|argument| !argument.ty().is_pointer()) {
                call.mark_pure();
            }
            if !known.is_exact() {
                call.add_flag("nobuiltin");
            }
        }
    }
}

fn is_access(instruction: Node) -> bool {
    let is_bulk = || instruction.is_call() && instruction.callee().name().starts_with("llvm.mem");
    matches!(instruction.opcode(), Opcode::LLVMLoad | Opcode::LLVMStore) || is_bulk()
}
