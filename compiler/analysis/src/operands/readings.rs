//! Finds the floats whose mantissas an integer follows, where that integer is converted to a float.
//!
//! `x.to_bits() as f64` rises with `x`, and is how a fast logarithm starts. An exponent, a table's
//! index, a hash or a checksum does not, and has no slope.

use autodiff_ir::{Cast, Function, IntOp, Op, Value, Width};

use crate::memory::Floats;

/// So few leading bits of a mantissa are a step function, like a rounded number.
const MOST_INDEX_BITS: u32 = 12;
/// So many are the number itself, as they are in an `f32`.
const LEAST_NUMBER_BITS: u32 = 23;
const MOST_STEPS: u32 = 8;

/// A term of the integer: `scale` times the `bits` of what may be a float of `width`.
#[derive(Clone, Copy)]
pub struct Reading {
    pub bits: Value,
    pub width: Width,
    pub scale: f64,
    /// Whether it keeps too many bits to be meant as steps, and too few to be meant as a slope.
    pub is_coarse: bool,
}

/// The terms of `integer` that read one of `floats`.
pub fn readings(function: &Function, integer: Value, floats: Floats) -> Vec<Reading> {
    let mut found = Vec::new();
    if !floats.is_none() {
        trace(function, integer, u128::MAX, 1.0, MOST_STEPS, &mut found);
    }
    found.retain(|reading| floats.has(Floats::of(reading.width)));
    found
}

/// `kept` has the bits of `value` that reach the integer, where they count `scale` times as much.
fn trace(
    function: &Function,
    value: Value,
    kept: u128,
    scale: f64,
    steps: u32,
    found: &mut Vec<Reading>,
) {
    let (instruction, size) = (&function[value], function[value].ty.lane_bits());
    let kept = kept & u128::MAX >> 128u64.saturating_sub(size);
    let constant = instruction.args.get(1).and_then(|&it| function.bits_of(it));
    let mut follow = |index: usize, kept, factor: f64| {
        trace(function, instruction.args[index], kept, scale * factor, steps - 1, found);
    };
    match (&instruction.op, constant) {
        (Op::Constant(_) | Op::Cast(Cast::FloatToSigned | Cast::FloatToUnsigned, _), _) => {}
        (Op::Cast(Cast::Truncate | Cast::ZeroExtend | Cast::SignExtend, _), _) if steps > 0 => {
            follow(0, kept, 1.0);
        }
        (&Op::Int(op, _), _) if steps > 0 && (op, constant) != (IntOp::Or, None) => {
            match (op, constant) {
                (IntOp::Add | IntOp::Sub, _) => {
                    follow(0, kept, 1.0);
                    follow(1, kept, if op == IntOp::Sub { -1.0 } else { 1.0 });
                }
                (IntOp::ShiftRight | IntOp::ShiftRightSigned, Some(by @ ..128)) => {
                    follow(0, kept << by, 0.5f64.powi(by as i32));
                }
                (IntOp::ShiftLeft, Some(by @ ..128)) => follow(0, kept >> by, 2f64.powi(by as i32)),
                (IntOp::And, Some(mask)) => follow(0, kept & mask, 1.0),
                (IntOp::Xor, Some(mask)) if kept & !mask == 0 => follow(0, kept, -1.0),
                (IntOp::Or | IntOp::Xor, Some(mask)) => follow(0, kept & !mask, 1.0),
                _ => {}
            }
        }
        _ => {
            let (width, digits) = match size {
                32 => (Width::F32, 23),
                64 => (Width::F64, 52),
                _ => return,
            };
            let leading = (kept << (128 - digits)).leading_ones();
            let is_coarse = leading < LEAST_NUMBER_BITS;
            let reading = Reading { bits: value, width, scale, is_coarse };
            found.extend((leading > MOST_INDEX_BITS).then_some(reading));
        }
    }
}
