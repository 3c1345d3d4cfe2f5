//! Tells integer instructions that only move bytes from those that compute.

use crate::{Cast, Constant, Function, IntOp, Op, Value};

/// If the integer instruction `value` only moves, drops or merges whole bytes: what the places
/// where it cuts are multiples of.
pub fn byte_move(function: &Function, value: Value) -> Option<u64> {
    let instruction = &function[value];
    let Op::Int(op, _) = instruction.op else { return None };
    let lane_bytes = instruction.ty.lane_bits() / 8;
    if !instruction.ty.lane_bits().is_multiple_of(8) || lane_bytes > 16 {
        return None;
    }
    let grain = |cuts: u64| 1 << (cuts | lane_bytes | 8).trailing_zeros();
    let [left, right] = instruction.args[..] else { return None };
    match op {
        IntOp::ShiftLeft | IntOp::ShiftRight | IntOp::ShiftRightSigned => {
            let shift = function.bits_of(right)? as u64;
            shift.is_multiple_of(8).then(|| grain(shift / 8))
        }
        IntOp::And => {
            let masks = match &function[right].op {
                Op::Constant(Constant::Bits(mask)) => std::slice::from_ref(mask),
                Op::Constant(Constant::Lanes(masks)) => masks,
                _ => return None,
            };
            let mut cuts = 0;
            for mask in masks {
                let bytes = &mask.to_le_bytes()[..lane_bytes as usize];
                if bytes.iter().any(|&byte| byte != 0 && byte != 0xff) {
                    return None;
                }
                let edges = (1..).zip(bytes.windows(2)).filter(|(_, pair)| pair[0] != pair[1]);
                cuts = edges.fold(cuts, |cuts, (at, _)| cuts | at);
            }
            Some(grain(cuts))
        }
        IntOp::Or => {
            let shared = used_bytes(function, left) & used_bytes(function, right);
            (shared == 0).then(|| grain(0))
        }
        _ => None,
    }
}

/// A bit for each byte of a lane that may not be zero.
pub fn used_bytes(function: &Function, value: Value) -> u32 {
    used_within(function, value, 8)
}

fn used_within(function: &Function, value: Value, depth: u32) -> u32 {
    let instruction = &function[value];
    let all = (1 << instruction.ty.lane_bits().div_ceil(8).min(16)) - 1;
    if let Some(bits) = function.bits_of(value) {
        return (0..16).filter(|byte| (bits >> (8 * byte)) as u8 != 0).map(|byte| 1 << byte).sum();
    }
    if depth == 0 {
        return all;
    }
    let operand = |index: usize| used_within(function, instruction.args[index], depth - 1);
    let shift = || function.bits_of(instruction.args[1]).filter(|by| by % 8 == 0 && *by < 128);
    all & match instruction.op {
        Op::Cast(Cast::ZeroExtend, _) => operand(0),
        Op::Int(IntOp::And, _) => operand(0) & operand(1),
        Op::Int(IntOp::Or, _) => operand(0) | operand(1),
        Op::Int(IntOp::ShiftLeft, _) => shift().map_or(all, |by| operand(0) << (by / 8)),
        Op::Int(IntOp::ShiftRight, _) => shift().map_or(all, |by| operand(0) >> (by / 8)),
        Op::Select => operand(1) | operand(2),
        Op::Phi(_) if instruction.args.len() <= 4 => (instruction.args.iter())
            .fold(0, |used, &arg| used | used_within(function, arg, depth / 4)),
        _ => all,
    }
}
