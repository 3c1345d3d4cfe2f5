//! What instructions that touch no memory do to contents.

use autodiff_ir::bits::byte_move;
use autodiff_ir::{Cast, Flags, Function, Instruction, IntOp, Op, Value};

use super::solver::Solver;
use crate::memory::{Content, Floats, Offsets};
use crate::operands::{moved_operands, readings};
use crate::site::Site;

impl Solver<'_> {
    pub(super) fn compute(&self, site: Site, instruction: &Instruction) -> Content {
        let function = self.found.instances.function(site);
        let moved = self.union(site, moved_operands(function, site.value));
        let (args, ty) = (&instruction.args, instruction.ty);
        let lane_bytes = |value: Value| function[value].ty.lane_bits() / 8;
        match instruction.op {
            Op::Math(..) => match ty.width() {
                Some(width) if !moved.floats.is_none() => Content::floats(Floats::of(width)),
                _ => Content::default(),
            },
            Op::Cast(Cast::SignedToFloat | Cast::UnsignedToFloat, _) => {
                let is_read = !readings(function, args[0], moved.floats).is_empty();
                Content::floats(ty.width().filter(|_| is_read).map_or(Floats::NONE, Floats::of))
            }
            Op::Offset(_) if function.bits_of(args[0]) == Some(0) => moved,
            Op::Offset(flags) => {
                let distance = Offsets::of(function, args[1]);
                let distance = match flags.has(Flags::NO_UNSIGNED_WRAP) {
                    true => distance.within(0, None),
                    false => distance,
                };
                Content { floats: Floats::NONE, ..moved }.moved(distance)
            }
            Op::Int(..) if self.found.is_tally(site) => moved,
            Op::Int(op, flags) => match byte_move(function, site.value) {
                Some(grain) if op == IntOp::And => moved.cut(grain).moved(Offsets::ANY),
                Some(grain) => moved.cut(grain),
                None => {
                    let mask = function.bits_of(args[1]).filter(|_| op == IntOp::And);
                    let is_cut = mask.is_some_and(|it| cuts_without_sign(it, lane_bytes(args[1])));
                    let floats = if is_cut { moved.floats.cut(1) } else { moved.floats }.edited();
                    // An exact quotient of a difference of addresses is a count, which leads nowhere.
                    let is_count = flags.has(Flags::EXACT)
                        && op != IntOp::Or
                        && is_difference(function, args[0], 4);
                    let is_lost = is_count || leaves_no_byte(function, site.value);
                    let addresses = if is_lost { Content::default() } else { moved };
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

/// Whether a mask keeps some whole bytes, but for a sign bit. The optimiser leaves out one that it
/// knows to be zero.
fn cuts_without_sign(mask: u128, bytes: u64) -> bool {
    let whole = (mask | mask << 1 & 0x8000_0000_8000_0000).to_le_bytes();
    let lane = || whole.iter().take(bytes as usize);
    lane().all(|byte| matches!(byte, 0 | 0xff)) && lane().any(|&byte| byte == 0)
}

/// Whether a shift leaves too few bits for any piece of an address. A hash table keeps such a part of each
/// hash among its entries, and its hashes come from keys in foreign memory.
fn leaves_no_byte(function: &Function, value: Value) -> bool {
    let bits = u128::from(function[value].ty.lane_bits());
    matches!(function.parts(value), (Op::Int(IntOp::ShiftRight, _), &[_, by])
        if function.bits_of(by).is_some_and(|by| by < bits && bits - by < 8))
}

/// Whether a subtraction is behind `value`, within `depth` steps.
fn is_difference(function: &Function, value: Value, depth: u32) -> bool {
    match function[value].op {
        Op::Int(IntOp::Sub, _) => true,
        Op::Int(..) | Op::Phi(_) | Op::Select | Op::Freeze if depth > 0 => {
            moved_operands(function, value).iter().any(|&it| is_difference(function, it, depth - 1))
        }
        _ => false,
    }
}
