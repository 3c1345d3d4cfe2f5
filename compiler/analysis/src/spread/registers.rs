//! What instructions that touch no memory do to contents.

use autodiff_ir::{Cast, Flags, Function, Instruction, IntOp, Math, Op, Value};

use super::Solver;
use crate::bits::byte_move;
use crate::content::{Content, Floats};
use crate::instance::Site;
use crate::offsets::Offsets;
use crate::rounding::is_rounding;

impl Solver<'_> {
    pub(super) fn compute(&self, site: Site, instruction: &Instruction) -> Content {
        let function = self.found.instances.all[site.instance].function();
        let moved = self.union(site, moved_operands(function, site.value));
        let (args, ty) = (&instruction.args, instruction.ty);
        let lane_bytes = |value: Value| function[value].ty.lane_bits() / 8;
        match instruction.op {
            Op::Math(..) => match ty.width() {
                Some(width) if !moved.floats.is_none() => Content::floats(Floats::of(width)),
                _ => Content::default(),
            },
            Op::Offset(_) if function.bits_of(args[0]) == Some(0) => moved,
            Op::Offset(flags) => {
                let distance = Offsets::of(function, args[1]);
                let distance = match flags.has(Flags::NO_UNSIGNED_WRAP) {
                    true => distance.within(0, None),
                    false => distance,
                };
                Content { floats: Floats::NONE, ..moved }.moved(distance)
            }
            Op::Int(op, flags) => match byte_move(function, site.value) {
                Some(grain) if op == IntOp::And => moved.cut(grain).moved(Offsets::ANY),
                Some(grain) => moved.cut(grain),
                None => {
                    let floats = moved.floats.edited();
                    // An exact quotient of addresses is a count, which leads nowhere.
                    let is_count = flags.has(Flags::EXACT) && op != IntOp::Or;
                    let addresses = if is_count { Content::default() } else { moved };
                    Content { floats, ..addresses.moved(Offsets::ANY) }
                }
            },
            Op::Cast(Cast::Truncate | Cast::ZeroExtend | Cast::SignExtend, _) => {
                let narrowest = ty.lane_bits().min(function[args[0]].ty.lane_bits());
                moved.cut((narrowest / 8) | u64::from(narrowest % 8 != 0))
            }
            Op::ByteSwap => moved.cut(1),
            Op::ExtractLane | Op::InsertLane | Op::Shuffle(_) => moved.cut(lane_bytes(args[0])),
            Op::Select if function[args[0]].ty.lanes.is_some() => moved.cut(lane_bytes(args[1])),
            _ => moved,
        }
    }
}

/// The operands of a register instruction whose derivatives reach its result.
pub fn moved_operands(function: &Function, value: Value) -> &[Value] {
    let args = &function[value].args;
    match function[value].op {
        Op::Math(Math::Round, ..) => &[],
        Op::Math(Math::StraightThrough, ..) => &args[..1],
        Op::Math(Math::Add | Math::Sub, ..) if is_rounding(function, value) => &[],
        Op::Math(Math::PowI | Math::LdExp | Math::CopySign | Math::NextAfter, ..) => &args[..1],
        Op::Offset(_) if function.bits_of(args[0]) == Some(0) => &args[1..],
        Op::Int(IntOp::ShiftLeft | IntOp::ShiftRight | IntOp::ShiftRightSigned, _) => &args[..1],
        Op::Cast(Cast::SignedToFloat | Cast::UnsignedToFloat, _) => &[],
        Op::Cast(Cast::FloatToSigned | Cast::FloatToUnsigned, _) => &[],
        Op::Offset(_) | Op::ExtractLane => &args[..1],
        Op::InsertLane => &args[..2],
        Op::Select => &args[1..],
        Op::Math(..) | Op::Int(..) | Op::Cast(..) | Op::Phi(_) | Op::Shuffle(_) => args,
        Op::Freeze | Op::ByteSwap => args,
        _ => &[],
    }
}
