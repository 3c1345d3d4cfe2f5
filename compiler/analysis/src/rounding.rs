//! Recognises rounding that is spelled as arithmetic.
//!
//! Adding 2⁵², or 2²³ to an `f32`, leaves no room for a fraction, so taking it away again gives the
//! nearest integer. SIMD code rounds this way. The slope is zero, not the one that the sum suggests.

use autodiff_ir::{Cast, Constant, Function, IntOp, Math, Op, Value, Width};

pub fn is_rounding(function: &Function, value: Value) -> bool {
    let Some(width) = function[value].ty.width() else { return false };
    let (whole, and_a_half) = match width {
        Width::F32 => (8388608f32.to_bits().into(), 12582912f32.to_bits().into()),
        Width::F64 => (4503599627370496f64.to_bits(), 6755399441055744f64.to_bits()),
    };
    // The other operand of a sum or difference with this magnitude.
    let beside = |sum: Value, magic: u64| match (&function[sum].op, &function[sum].args[..]) {
        (Op::Math(Math::Add | Math::Sub, ..), &[a, b]) => {
            [(a, b), (b, a)].into_iter().find_map(|(other, it)| {
                (magnitude(function, it, width) == Some(magic)).then_some(other)
            })
        }
        _ => None,
    };
    // A power of two alone may be an ordinary offset. The other number has no other use.
    beside(value, and_a_half).is_some()
        || beside(value, whole).and_then(|it| beside(it, whole)).is_some()
}

/// The bits, but for the sign, that every lane of `value` has when read as floats of `width`.
fn magnitude(function: &Function, value: Value, width: Width) -> Option<u64> {
    let (instruction, bits) = (&function[value], 8 * width.bytes());
    let of = |index: usize| magnitude(function, instruction.args[index], width);
    match instruction.op {
        Op::Constant(Constant::Bits(all)) if instruction.ty.lane_bits().is_multiple_of(bits) => {
            let lane = |at: u64| {
                all.checked_shr((at * bits) as u32).unwrap_or(0) as u64 & ((1 << (bits - 1)) - 1)
            };
            (0..instruction.ty.lane_bits() / bits).all(|at| lane(at) == lane(0)).then(|| lane(0))
        }
        Op::Cast(Cast::Bits, _) | Op::Math(Math::CopySign | Math::Neg, ..) => of(0),
        Op::Int(IntOp::And, _) => {
            function.bits_of(instruction.args[1]).and_then(|_| of(1)).filter(|&mask| mask == 0)
        }
        Op::Int(IntOp::Or, _) => {
            function.bits_of(instruction.args[1]).and_then(|_| Some(of(1)? | of(0)?))
        }
        Op::Select if instruction.args[1..].iter().all(|&it| function.bits_of(it).is_some()) => {
            of(1).filter(|&then| Some(then) == of(2))
        }
        _ => None,
    }
}
