//! Recognises rounding that is spelled as arithmetic.
//!
//! Adding 2⁵², or 2²³ to an `f32`, leaves no room for a fraction. Taking it away again gives the
//! nearest integer, and so does reading the sum's low bits. SIMD code rounds this way. The slope is
//! zero, not the one that the sum suggests. A sum with neither of these uses is an ordinary one.

use autodiff_ir::{Cast, Constant, Function, IntOp, Math, Op, Value, Width};

/// A sum of some value and a number whose last digit counts one.
struct Shifted {
    other: Value,
    magnitude: u64,
    /// The sign that `other` has in the sum, and that of the number if it is known.
    signs: (f64, Option<f64>),
}

pub fn is_rounding(function: &Function, value: Value) -> bool {
    let Some(outer) = shifted(function, value) else { return false };
    let takes_back = |inner: Shifted| {
        let signs = inner.signs.1.zip(outer.signs.1);
        inner.magnitude == outer.magnitude
            && signs.is_none_or(|(added, then)| added * outer.signs.0 == -then)
    };
    shifted(function, unhidden(function, outer.other)).is_some_and(takes_back)
        || is_read_as_integer(function, value, outer.magnitude)
}

fn digits(width: Width) -> u32 {
    if width == Width::F32 { 23 } else { 52 }
}

fn shifted(function: &Function, sum: Value) -> Option<Shifted> {
    let width = function[sum].ty.width()?;
    let bias = if width == Width::F32 { 127 } else { 1023 };
    let with = |other, other_sign, number, sign: f64| {
        let magnitude = magnitude(function, number, width)?;
        let signs = (other_sign, function.float_of(number).map(|it| sign * it.signum()));
        (magnitude >> digits(width) == u64::from(bias + digits(width))).then_some(Shifted {
            other,
            magnitude,
            signs,
        })
    };
    match function.parts(sum) {
        (Op::Math(Math::Add, ..), &[a, b]) => with(a, 1.0, b, 1.0).or_else(|| with(b, 1.0, a, 1.0)),
        (Op::Math(Math::Sub, ..), &[a, b]) => {
            with(a, 1.0, b, -1.0).or_else(|| with(b, -1.0, a, 1.0))
        }
        // A product is never the sum that is taken back, so it stands for itself.
        (Op::Math(Math::MulAdd, ..), &[_, _, c]) => with(c, 1.0, c, 1.0),
        _ => None,
    }
}

fn users(function: &Function, value: Value) -> impl Iterator<Item = Value> + '_ {
    let all = function.blocks.values().flat_map(|block| &block.body).copied();
    all.filter(move |&user| function[user].args.contains(&value))
}

/// Looks behind the choice of a lane, `black_box` and a volatile access.
fn unhidden(function: &Function, value: Value) -> Value {
    if function[value].op == Op::ExtractLane {
        return function[value].args[0];
    }
    let (Op::Load(_), &[slot]) = function.parts(value) else {
        return value;
    };
    let mut stores = users(function, slot).filter(|&it| matches!(function[it].op, Op::Store(_)));
    match (&function[slot].op, stores.next(), stores.next()) {
        (Op::Stack { .. }, Some(store), None) => function[store].args[1],
        _ => value,
    }
}

/// Whether the integer in the low bits of `sum` is taken out.
fn is_read_as_integer(function: &Function, sum: Value, magnitude: u64) -> bool {
    let Some(width) = function[sum].ty.width() else { return false };
    let (size, mantissa) = (8 * width.bytes(), (1u64 << digits(width)) - 1);
    let takes_low_bits = |user: Value| {
        let constant = function[user].args.get(1).and_then(|&it| function.bits_of(it));
        match (&function[user].op, constant.map(|it| it as u64)) {
            (Op::Int(IntOp::ShiftLeft, _), Some(by)) => by >= size - u64::from(digits(width)),
            (Op::Int(IntOp::And, _), Some(mask)) => mask <= mantissa >> 1,
            // The bits of the number are subtracted, perhaps with a bias.
            (Op::Int(IntOp::Add, _), Some(addend)) => {
                let left = (addend.wrapping_add(magnitude) << (64 - size)) as i64 >> (64 - size);
                left.unsigned_abs() <= mantissa
            }
            _ => false,
        }
    };
    // The optimiser also cuts a float in halves to move it, and then it takes both.
    let is_cut = |user: Value| matches!(function[user].op, Op::Cast(Cast::Truncate, _));
    let is_cast = |user: &Value| matches!(function[*user].op, Op::Cast(Cast::Bits, _));
    users(function, sum).filter(is_cast).any(|bits| {
        let uses: Vec<Value> = users(function, bits).collect();
        let reads = |&it: &Value| takes_low_bits(it) || is_cut(it);
        function[bits].ty.lane_bits() == size && !uses.is_empty() && uses.iter().all(reads)
    })
}

/// The bits, but for the sign, that every lane of `value` has when read as floats of `width`.
fn magnitude(function: &Function, value: Value, width: Width) -> Option<u64> {
    let (instruction, bits) = (&function[value], 8 * width.bytes());
    let of = |index: usize| magnitude(function, instruction.args[index], width);
    let is_constant =
        |index: usize| matches!(function[instruction.args[index]].op, Op::Constant(_));
    match instruction.op {
        Op::Constant(Constant::Bits(all)) if instruction.ty.lane_bits().is_multiple_of(bits) => {
            let lane = |at: u64| {
                all.checked_shr((at * bits) as u32).unwrap_or(0) as u64 & ((1 << (bits - 1)) - 1)
            };
            (0..instruction.ty.lane_bits() / bits).all(|at| lane(at) == lane(0)).then(|| lane(0))
        }
        // Lanes that nothing reads are lifted as zero.
        Op::Constant(Constant::Lanes(ref lanes)) if instruction.ty.lane_bits() == bits => {
            let mut used =
                lanes.iter().filter(|&&it| it != 0).map(|&it| it as u64 & ((1 << (bits - 1)) - 1));
            let first = used.next()?;
            used.all(|it| it == first).then_some(first)
        }
        Op::Cast(Cast::Bits, _) | Op::Math(Math::CopySign | Math::Neg, ..) | Op::ExtractLane => {
            of(0)
        }
        Op::Math(Math::StraightThrough, ..) => of(1),
        Op::Int(IntOp::And, _) => is_constant(1).then(|| of(1))?.filter(|&mask| mask == 0),
        Op::Int(IntOp::Or, _) => is_constant(1).then(|| Some(of(1)? | of(0)?))?,
        Op::Select if instruction.args[1..].iter().all(|&it| function.bits_of(it).is_some()) => {
            of(1).filter(|&then| Some(then) == of(2))
        }
        _ => None,
    }
}
