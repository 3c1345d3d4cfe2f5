//! Writes the code that puts values on the tape and takes them off.
//!
//! The tape is one stack. A block pushes a record at its end, and its mirror pops the record first
//! thing. A loop of known length, whose inner loops save nothing, instead reserves a column for
//! each value on entry and indexes it by the counter, so that both sweeps are plain loops over
//! arrays.

use autodiff_ir::induction::Frame;
use autodiff_ir::{
    Access, Block, Builder, Flags, Function, Helper, IntOp, Op, Owner, Type, Value, class,
};

use super::sweeps::Sweeps;
use crate::mirror::Counters;

/// A forward value on the tape, and the load that gets it back, which has no address yet.
#[derive(Clone, Copy)]
pub struct Slot {
    pub block: Block,
    pub saved: Value,
    pub loaded: Value,
}

const IN_BOUNDS: Flags = Flags(Flags::EXACT.0 | Flags::NO_UNSIGNED_WRAP.0);
const NO_WRAP: Flags = Flags(Flags::NO_SIGNED_WRAP.0 | Flags::NO_UNSIGNED_WRAP.0);

fn size_of(function: &Function, slot: &Slot) -> u64 {
    function[slot.saved].ty.bytes().next_power_of_two()
}

/// Sorts slots so that each is aligned, and returns the offset of each and their total size.
fn arrange(function: &Function, slots: &mut [Slot]) -> (Vec<u64>, u64) {
    slots.sort_by_key(|slot| std::cmp::Reverse(size_of(function, slot)));
    let mut total = 0;
    let place = |slot: &Slot| {
        total += size_of(function, slot);
        total - size_of(function, slot)
    };
    (slots.iter().map(place).collect(), total)
}

impl Sweeps<'_> {
    fn access(&self, function: &Function, slot: &Slot) -> Access {
        let class = self.job.uses_alias_classes.then_some(class::TAPE);
        let owner = Owner::Slot(slot.loaded.as_u32());
        Access { class, ..self.job.access(owner, size_of(function, slot).min(8)) }
    }

    fn push_bytes(&self, builder: &mut Builder, bytes: Value) -> Value {
        let top = builder.get(self.top);
        let base = builder.ask(Helper::Reserve, &[self.context, top, bytes]);
        let top = builder.offset(base, bytes);
        builder.set(self.top, top);
        base
    }

    fn pop_bytes(&self, builder: &mut Builder, bytes: Value) -> Value {
        let (top, zero) = (builder.get(self.top), builder.size(0));
        let back = builder.int(IntOp::Sub, zero, bytes);
        let base = builder.offset(top, back);
        builder.set(self.top, base);
        base
    }

    fn save(&self, builder: &mut Builder, slot: &Slot, address: Value) {
        builder.store(self.access(builder.function, slot), address, slot.saved);
    }

    fn restore(&self, builder: &mut Builder, slot: &Slot, address: Value) {
        builder.function[slot.loaded].op = Op::Load(self.access(builder.function, slot));
        builder.function[slot.loaded].args = [address][..].into();
        builder.place(slot.loaded);
    }

    /// Lays out the slots of one block. The pop goes at the end of `opening`.
    pub(super) fn record(&self, function: &mut Function, slots: &mut [Slot], opening: Block) {
        let (offsets, total) = arrange(function, slots);
        let builder = &mut Builder::new(function, slots[0].block);
        let bytes = builder.size(total.next_multiple_of(8));
        let base = self.push_bytes(builder, bytes);
        for (slot, &offset) in slots.iter().zip(&offsets) {
            let address = builder.offset_by(base, offset as i64);
            self.save(builder, slot, address);
        }
        builder.block = opening;
        let base = self.pop_bytes(builder, bytes);
        for (slot, &offset) in slots.iter().zip(&offsets) {
            let address = builder.offset_by(base, offset as i64);
            self.restore(builder, slot, address);
        }
    }

    /// Lays out the slots of a whole loop. `repeats` is its length less one, in each sweep.
    pub(super) fn columns(
        &self,
        function: &mut Function,
        slots: &mut [Slot],
        (frame, counters): (Frame, Counters),
        repeats: [Value; 2],
        opening: impl Fn(Block) -> Block,
    ) {
        let (offsets, total) = arrange(function, slots);
        let sweeps = [
            (frame.preheader, repeats[0], counters.forward, true),
            (self.mirror.image(frame.exit), repeats[1], counters.reverse, false),
        ];
        for (outside, repeats, counter, is_forward) in sweeps {
            let builder = &mut Builder::new(function, outside);
            // A length whose size would overflow must still fail to find room.
            let most = builder.size((1 << (Type::word().bits() - 1).min(60)) / total);
            let is_modest = builder.compare(autodiff_ir::IntPredicate::UnsignedLess, repeats, most);
            let repeats = builder.select(is_modest, repeats, most);
            let length = builder.int_by(IntOp::Add, repeats, 1);
            let mut bytes = builder.int_by(IntOp::Mul, length, total as i64);
            if total % 8 != 0 {
                let padded = builder.int_by(IntOp::Add, bytes, 7);
                bytes = builder.int_by(IntOp::And, padded, -8);
            }
            let base = match is_forward {
                true => self.push_bytes(builder, bytes),
                false => self.pop_bytes(builder, bytes),
            };
            // Reading each column upwards hides from the processor that the tape goes down.
            let is_far =
                self.mirror.loops.around(frame.exit).all(|id| !self.mirror.eager.contains(id));
            if !is_forward && is_far {
                builder.run(Helper::Prefetch, &[base, bytes]);
            }
            for (slot, &offset) in slots.iter().zip(&offsets) {
                builder.block = outside;
                let start = builder.int_by(IntOp::Mul, length, offset as i64);
                let column = builder.offset(base, start);
                builder.block = if is_forward { slot.block } else { opening(slot.block) };
                let size = builder.size(size_of(builder.function, slot));
                let row =
                    builder.push(Op::Int(IntOp::Mul, NO_WRAP), &[counter, size], Type::word());
                let address = builder.push(Op::Offset(IN_BOUNDS), &[column, row], Type::POINTER);
                match is_forward {
                    true => self.save(builder, slot, address),
                    false => self.restore(builder, slot, address),
                }
            }
        }
    }
}
