//! The instructions whose result follows from their operands, other than float arithmetic.

use std::cmp::Ordering;

use autodiff_ir::{Cast, FloatPredicate, IntOp, IntPredicate, Op, Type};
use smallvec::smallvec;

use crate::lanes::{Lanes, from_bytes, kept_as, signed, to_bytes, to_float, truncate};
use crate::stop::{Outcome, fault};

/// `from` is the type of the first operand. Where compiled code gives poison, this gives zero.
pub fn compute(op: &Op, args: &[&Lanes], from: Type, to: Type) -> Outcome<Lanes> {
    let pairs = || args[0].iter().copied().zip(args[1].iter().copied());
    let width = from.lane_bits();
    let is_wide = kept_as(from) != from || kept_as(to) != to;
    Ok(match op {
        Op::IntCompare(test @ (IntPredicate::Equal | IntPredicate::NotEqual))
            if is_wide && from.lanes.is_none() =>
        {
            smallvec![((args[0] == args[1]) == (*test == IntPredicate::Equal)).into()]
        }
        _ if is_wide && !matches!(op, Op::Cast(Cast::Bits, _)) => {
            return fault("the interpreter only moves and compares integers of over 128 bits");
        }
        Op::Int(op, _) => return pairs().map(|(a, b)| integer(*op, a, b, width)).collect(),
        Op::IntCompare(test) => pairs().map(|(a, b)| compare(*test, a, b, width).into()).collect(),
        Op::FloatCompare(test) => {
            pairs().map(|(a, b)| test.holds_if(order(a, b, from)).into()).collect()
        }
        Op::Select => {
            let choose = |lane| args[if args[0][lane % args[0].len()] == 1 { 1 } else { 2 }][lane];
            (0..args[1].len()).map(choose).collect()
        }
        Op::Cast(Cast::Bits, _) => from_bytes(&to_bytes(args[0], from), to),
        Op::Cast(cast, _) => args[0].iter().map(|&bits| convert(*cast, bits, from, to)).collect(),
        Op::Freeze => args[0].clone(),
        Op::ByteSwap => args[0].iter().map(|bits| bits.swap_bytes() >> (128 - width)).collect(),
        Op::ExtractLane => smallvec![args[0].get(args[1][0] as usize).copied().unwrap_or(0)],
        Op::InsertLane => {
            let mut lanes = args[0].clone();
            lanes.get_mut(args[2][0] as usize).into_iter().for_each(|lane| *lane = args[1][0]);
            lanes
        }
        Op::Shuffle(mask) => {
            let both = [&args[0][..], &args[1][..]].concat();
            mask.iter().map(|&lane| both[lane as usize]).collect()
        }
        Op::Offset(_) => smallvec![truncate(args[0][0] + args[1][0], 64)],
        _ => unreachable!("the machine runs the other instructions"),
    })
}

fn integer(op: IntOp, a: u128, b: u128, width: u64) -> Outcome<u128> {
    let (left, right) = (signed(a, width), signed(b, width));
    let overflows = right == -1 && a == 1 << (width - 1);
    let bits = match op {
        _ if op.is_division() && b == 0 => return fault("a division by zero"),
        IntOp::SignedDiv | IntOp::SignedRem if overflows => return fault("a division overflows"),
        IntOp::Add => a.wrapping_add(b),
        IntOp::Sub => a.wrapping_sub(b),
        IntOp::Mul => a.wrapping_mul(b),
        IntOp::UnsignedDiv => a / b,
        IntOp::UnsignedRem => a % b,
        IntOp::SignedDiv => (left / right) as u128,
        IntOp::SignedRem => (left % right) as u128,
        IntOp::And => a & b,
        IntOp::Or => a | b,
        IntOp::Xor => a ^ b,
        _ if b >= width.into() => 0,
        IntOp::ShiftLeft => a << b,
        IntOp::ShiftRight => a >> b,
        IntOp::ShiftRightSigned => (left >> b) as u128,
    };
    Ok(truncate(bits, width))
}

fn compare(predicate: IntPredicate, a: u128, b: u128, width: u64) -> bool {
    let (left, right) = (signed(a, width), signed(b, width));
    match predicate {
        IntPredicate::Equal => a == b,
        IntPredicate::NotEqual => a != b,
        IntPredicate::UnsignedLess => a < b,
        IntPredicate::UnsignedLessOrEqual => a <= b,
        IntPredicate::UnsignedGreater => a > b,
        IntPredicate::UnsignedGreaterOrEqual => a >= b,
        IntPredicate::SignedLess => left < right,
        IntPredicate::SignedLessOrEqual => left <= right,
        IntPredicate::SignedGreater => left > right,
        IntPredicate::SignedGreaterOrEqual => left >= right,
    }
}

fn order(a: u128, b: u128, ty: Type) -> FloatPredicate {
    match to_float(a, ty).partial_cmp(&to_float(b, ty)) {
        Some(Ordering::Less) => FloatPredicate::LESS,
        Some(Ordering::Equal) => FloatPredicate::EQUAL,
        Some(Ordering::Greater) => FloatPredicate::GREATER,
        None => FloatPredicate::UNORDERED,
    }
}

fn convert(cast: Cast, bits: u128, from: Type, to: Type) -> u128 {
    let (integer, is_single) = (signed(bits, from.lane_bits()), to.lane() == Type::F32);
    let bits = match cast {
        Cast::SignExtend => integer as u128,
        Cast::SignedToFloat if is_single => (integer as f32).to_bits().into(),
        Cast::SignedToFloat => (integer as f64).to_bits().into(),
        Cast::UnsignedToFloat if is_single => (bits as f32).to_bits().into(),
        Cast::UnsignedToFloat => (bits as f64).to_bits().into(),
        Cast::FloatToSigned => to_float(bits, from) as i128 as u128,
        Cast::FloatToUnsigned => to_float(bits, from) as u128,
        _ => bits,
    };
    truncate(bits, to.lane_bits())
}
