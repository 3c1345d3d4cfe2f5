//! The float operations on one lane.

use autodiff_ir::{Math, Type};

use crate::lanes::{from_float, signed, to_float};

/// `math` of as many operands as it takes, in `f64`. An integer exponent is given as a float.
pub fn evaluate(math: Math, operands: &[f64]) -> f64 {
    use Math::*;
    let [x, y, z] = [0, 1, 2].map(|index| operands.get(index).copied().unwrap_or(0.0));
    match math {
        Add => x + y,
        Sub => x - y,
        ChainMul if x == 0.0 || y == 0.0 => 0.0,
        Mul | ChainMul => x * y,
        Div => x / y,
        Neg => -x,
        Convert | FirstOrder => x,
        StraightThrough => y,
        Rem => x % y,
        Remainder => libm::remainder(x, y),
        MulAdd => libm::fma(x, y, z),
        Abs => x.abs(),
        CopySign => x.copysign(y),
        Min => libm::fmin(x, y),
        Max => libm::fmax(x, y),
        PositiveDifference => libm::fdim(x, y),
        NextAfter => libm::nextafter(x, y),
        Round => x.round(),
        Sqrt => x.sqrt(),
        RecipEstimate => 1.0 / x,
        RsqrtEstimate => 1.0 / x.sqrt(),
        Cbrt => libm::cbrt(x),
        Hypot => libm::hypot(x, y),
        Exp => libm::exp(x),
        Exp2 => libm::exp2(x),
        Exp10 => libm::exp10(x),
        ExpM1 => libm::expm1(x),
        Log => libm::log(x),
        Log2 => libm::log2(x),
        Log10 => libm::log10(x),
        Log1P => libm::log1p(x),
        Pow | PowI => libm::pow(x, y),
        LdExp => libm::ldexp(x, y as i32),
        Sin => libm::sin(x),
        Cos => libm::cos(x),
        Tan => libm::tan(x),
        Asin => libm::asin(x),
        Acos => libm::acos(x),
        Atan => libm::atan(x),
        Atan2 => libm::atan2(x, y),
        Sinh => libm::sinh(x),
        Cosh => libm::cosh(x),
        Tanh => libm::tanh(x),
        Asinh => libm::asinh(x),
        Acosh => libm::acosh(x),
        Atanh => libm::atanh(x),
        Erf => libm::erf(x),
        Erfc => libm::erfc(x),
        Gamma => libm::tgamma(x),
        LogGamma => libm::lgamma(x),
        BesselJ0 => libm::j0(x),
        BesselJ1 => libm::j1(x),
        BesselY0 => libm::y0(x),
        BesselY1 => libm::y1(x),
    }
}

/// One lane of a `ty`. An `f32` is computed in `f64` and rounded, which is exact for arithmetic.
/// The description of a rounding's template says which one it is.
pub fn lane(math: Math, description: &str, operands: &[(u128, Type)], ty: Type) -> u128 {
    let mut numbers = [0.0; 3];
    for (number, &(bits, ty)) in numbers.iter_mut().zip(operands) {
        *number =
            if ty.is_int() { signed(bits, ty.lane_bits()) as f64 } else { to_float(bits, ty) };
    }
    let ([x, y, _], sign) = (numbers, 1 << (ty.lane_bits() - 1));
    let number = match (math, description) {
        // These keep every other bit, also of a NaN.
        (Math::Neg, _) => return operands[0].0 ^ sign,
        (Math::Abs, _) => return operands[0].0 & !sign,
        (Math::CopySign, _) => return operands[0].0 & !sign | operands[1].0 & sign,
        (Math::NextAfter, _) if ty.lane() == Type::F32 => {
            libm::nextafterf(x as f32, y as f32).into()
        }
        (Math::Round, "floor") => x.floor(),
        (Math::Round, "ceil") => x.ceil(),
        (Math::Round, "trunc") => x.trunc(),
        (Math::Round, "rint") => x.round_ties_even(),
        _ => evaluate(math, &numbers),
    };
    from_float(number, ty)
}
