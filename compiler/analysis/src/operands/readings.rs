//! Finds the floats whose mantissas an integer follows, where that integer is converted to a float.
//!
//! `x.to_bits() as f64` rises with `x`, and is how a fast logarithm starts. An exponent, a table's
//! index, a hash or a checksum does not, and has no slope.

use autodiff_ir::codes::edit::{LEAST_NUMBER_BITS, MOST_INDEX_BITS, leading};
use autodiff_ir::{Cast, Function, IntOp, Op, Value, Width};

use crate::memory::Floats;

const MOST_STEPS: u32 = 8;

/// A term of the integer: `scale` times the `bits` of what may be a float of `width`.
#[derive(Clone, Copy)]
pub struct Reading {
    pub bits: Value,
    pub width: Width,
    pub scale: f64,
    /// Which of the bits reach the integer.
    pub kept: u64,
}

impl Reading {
    fn leading(self) -> u32 {
        leading(self.kept, if self.width == Width::F32 { 23 } else { 52 })
    }

    /// Whether it may follow one of `floats`. A piece may have its mantissa's leading bits anywhere.
    pub fn reads(self, floats: Floats) -> bool {
        floats.has(Floats::of(self.width)) && self.leading() > MOST_INDEX_BITS
            || floats.is_split() && self.kept.count_ones() > MOST_INDEX_BITS
    }

    /// Whether it keeps too few bits to be meant as a slope.
    pub fn is_coarse(self) -> bool {
        self.leading() < LEAST_NUMBER_BITS
    }
}

/// The terms of `integer` that read one of `floats`.
pub fn readings(function: &Function, integer: Value, floats: Floats) -> Vec<Reading> {
    let mut found = Vec::new();
    if !floats.is_none() {
        trace(function, integer, u128::MAX, 1.0, MOST_STEPS, &mut found);
    }
    found.retain(|reading| reading.reads(floats));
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
            let width = [Width::F32, Width::F64].into_iter().find(|it| 8 * it.bytes() == size);
            let kept = kept as u64;
            found.extend(width.map(|width| Reading { bits: value, width, scale, kept }));
        }
    }
}
