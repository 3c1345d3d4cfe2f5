//! Hands the steps of a checkpoint to the reverse sweep, and keeps what they will read.

use autodiff_analysis::{Form, Instance};
use autodiff_ir::{Callee, Cast, Constant, Flags, Helper, IntOp, Marker, Op, Type, Value};

use super::sweep::Sweep;
use crate::linear::Linear;

impl Sweep<'_> {
    pub(super) fn replay(&mut self, call: Value, step: Instance) {
        let [closure, record, _, next, _] = self.source.function()[call].args[..] else {
            unreachable!("the marker takes five arguments");
        };
        let step = Constant::Function(self.job.signatures[&step].forward);
        let step = self.function().constant(Type::POINTER, step);
        let (mark, shadow) = (self.ask_helper(Helper::OpenJournal, &[]), self.bytes(closure));
        let args = vec![self.context(), mark, step, closure, shadow, record, next];
        self.note(Linear::Runtime { helper: Helper::Replay, args });
    }

    /// Journals what an instruction is about to overwrite, and the shadow bytes beside it.
    pub(super) fn preserve(&mut self, value: Value) {
        let instruction = &self.source.function()[value];
        let args = &instruction.args;
        let bytes = match (&instruction.op, instruction.op.marker()) {
            (Op::Store(_) | Op::Copy { .. } | Op::Fill(_), _) => {
                self.length(value).expect("it writes")
            }
            (_, Some(Marker::Detach(width))) => self.run_bytes(args[1], width),
            (_, Some(Marker::Compute(_))) => args[args.len() - 1],
            (_, Some(Marker::Overwritten)) => args[1],
            // The other markers write only twins that they have just made.
            _ => return,
        };
        let null = self.function().zero(Type::POINTER);
        self.run_helper(Helper::Preserve, &[args[0], null, bytes]);
        if self.has_effect(value) {
            let shadow = self.shadow_behind(args[0], 1);
            if shadow.form == Form::Bytes && !self.has_replica(args[0]) {
                let [twin, paged] = self.runtime_place(Some(shadow));
                self.run_helper(Helper::Preserve, &[twin, paged, bytes]);
            }
        }
    }

    /// Turns a stack slot, which has just been placed, into memory that outlives its frame.
    pub(super) fn move_off_stack(&mut self, slot: Value, bytes: u64, align: u64) {
        let block = self.block;
        self.function()[block].body.pop();
        let size = self.builder().size(bytes + align);
        let start = self.ask_helper(Helper::LastingTwin, &[size]);
        let builder = &mut self.builder();
        let (address, zero) =
            (builder.cast(Cast::PointerToInt, start, Type::word()), builder.size(0));
        let back = builder.int(IntOp::Sub, zero, address);
        let padding = builder.int_by(IntOp::And, back, align.max(1) as i64 - 1);
        builder.function[slot].op = Op::Offset(Flags::NONE);
        builder.function[slot].args = [start, padding][..].into();
        builder.place(slot);
    }

    /// Has `helper` take the place of a call that frees or moves memory, and leave that as it is.
    pub(super) fn keep_old_allocation(&mut self, call: Value, helper: Helper) {
        let context = self.context();
        let instruction = &mut self.function()[call];
        let Op::Call(details) = &mut instruction.op else { unreachable!("it calls the allocator") };
        details.callee = Callee::Runtime(helper);
        instruction.args.insert(0, context);
    }
}
