//! The calculus: the partial derivatives of each float operation, for both modes.
//!
//! A rule reuses the operation's result where it can, and does not overflow where the operation
//! does not. It may give NaN or infinity at a singular point, since a zero factor wins later.
//!
//! An enclosing derivative differentiates the formula, so a special case holds on an interval and
//! never at one point.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LN_10, LOG2_E, LOG10_E, PI};

use autodiff_ir::codes::Join;
use autodiff_ir::{Builder, Cast, Flags, FloatPredicate, IntOp, Math, Op, Type, Value, Width};

use crate::batch::broadcast;
use crate::job::Mode;

/// How a change in one operand changes the result.
#[derive(Clone, Copy, Debug)]
pub enum Partial {
    Zero,
    /// Also converts between widths.
    One,
    MinusOne,
    /// One, and the product is a constant to an enclosing derivative.
    Detached,
    Times(Value),
    /// Each factor in turn, because their product may be out of range where the result is not.
    InTurn {
        /// A power of two, which comes first.
        scale: Option<Value>,
        first: Value,
        second: Option<Value>,
    },
    /// One where the condition is as given, and zero elsewhere.
    Where(Value, bool),
}

impl Partial {
    pub fn in_turn(first: Value, second: Value) -> Partial {
        Partial::InTurn { scale: None, first, second: Some(second) }
    }

    /// The floats that it multiplies by.
    pub fn factors(self) -> Vec<Value> {
        match self {
            Partial::Times(factor) => vec![factor],
            Partial::InTurn { first, second, .. } => [first].into_iter().chain(second).collect(),
            _ => Vec::new(),
        }
    }

    /// Multiplies a tangent or an adjoint by it, giving a `ty`. A partial is its own transpose.
    pub fn apply(self, builder: &mut Builder, change: Value, ty: Type) -> Value {
        let zero = builder.zero(ty);
        match self {
            Partial::Zero => zero,
            Partial::One => builder.convert(change, ty),
            Partial::Detached => builder.detach(change),
            Partial::MinusOne => builder.relaxed(Math::Neg, &[change]),
            Partial::Times(factor) => {
                let factor = broadcast(builder, factor, ty);
                builder.relaxed(Math::ChainMul, &[change, factor])
            }
            Partial::InTurn { scale, first, second } => {
                let mut product = builder.convert(change, ty);
                let mut multiply = |math, factor, flags| {
                    let factor = builder.convert(factor, builder.ty(factor).with_scalar(ty.scalar));
                    let factor = broadcast(builder, factor, ty);
                    product = builder.push(Op::Math(math, flags, None), &[product, factor], ty);
                };
                // Only the last product is relaxed, so that their order stays.
                scale.into_iter().for_each(|scale| multiply(Math::Mul, scale, Flags::NONE));
                second.into_iter().for_each(|_| multiply(Math::ChainMul, first, Flags::NONE));
                multiply(Math::ChainMul, second.unwrap_or(first), Flags::RELAXED);
                product
            }
            Partial::Where(mut condition, is_taken) => {
                if builder.ty(condition).lanes.is_some() {
                    condition = broadcast(builder, condition, ty);
                }
                let [then, otherwise] = if is_taken { [change, zero] } else { [zero, change] };
                builder.select(condition, then, otherwise)
            }
        }
    }
}

/// Shorthand for writing formulas over one type.
struct Formula<'a, 'f> {
    builder: &'a mut Builder<'f>,
    ty: Type,
}

/// A value or a number in a formula.
trait Term: Copy {
    fn value(self, formula: &mut Formula) -> Value;
}

impl Term for Value {
    fn value(self, _: &mut Formula) -> Value {
        self
    }
}

impl Term for f64 {
    fn value(self, formula: &mut Formula) -> Value {
        formula.builder.float(formula.ty, self)
    }
}

impl Formula<'_, '_> {
    fn of(&mut self, math: Math, x: Value) -> Value {
        self.builder.math(math, &[x])
    }

    fn of_two(&mut self, math: Math, a: impl Term, b: impl Term) -> Value {
        let args = [a.value(self), b.value(self)];
        self.builder.math(math, &args)
    }

    fn add(&mut self, a: impl Term, b: impl Term) -> Value {
        self.of_two(Math::Add, a, b)
    }

    fn sub(&mut self, a: impl Term, b: impl Term) -> Value {
        self.of_two(Math::Sub, a, b)
    }

    fn mul(&mut self, a: impl Term, b: impl Term) -> Value {
        self.of_two(Math::Mul, a, b)
    }

    fn div(&mut self, a: impl Term, b: impl Term) -> Value {
        self.of_two(Math::Div, a, b)
    }

    fn test(&mut self, predicate: FloatPredicate, a: impl Term, b: impl Term) -> Value {
        let (a, b) = (a.value(self), b.value(self));
        self.builder.compare_floats(predicate, a, b)
    }

    fn choose(&mut self, condition: Value, then: impl Term, otherwise: impl Term) -> Value {
        let (then, otherwise) = (then.value(self), otherwise.value(self));
        self.builder.select(condition, then, otherwise)
    }

    /// The sign of `x`, which is zero at zero.
    fn sign(&mut self, x: Value) -> Value {
        let (is_zero, unit) =
            (self.test(FloatPredicate::EQUAL, x, 0.0), self.of_two(Math::CopySign, 1.0, x));
        self.choose(is_zero, 0.0, unit)
    }

    fn is_within(&mut self, x: Value, bound: f64) -> Value {
        let size = self.of(Math::Abs, x);
        self.test(FloatPredicate::LESS, size, bound)
    }

    /// The least normal number.
    fn least(&self) -> f64 {
        if self.ty.width() == Some(Width::F32) {
            f32::MIN_POSITIVE.into()
        } else {
            f64::MIN_POSITIVE
        }
    }

    /// `1 - x²`, without cancellation near one, or in its slope near zero.
    fn one_minus_square(&mut self, x: Value) -> Value {
        let (below, above, square) = (self.sub(1.0, x), self.add(1.0, x), self.mul(x, x));
        let (outer, inner) = (self.mul(below, above), self.sub(1.0, square));
        let is_small = self.is_within(x, 0.5);
        self.choose(is_small, inner, outer)
    }

    /// Divides by `x`, and then multiplies by `factor`.
    fn over(&mut self, x: Value, factor: Option<Value>, mode: Mode) -> Partial {
        // The reciprocal of a subnormal overflows. Its tangent is as small, so scaling both helps;
        // its adjoint is as large as the reciprocal, so nothing would.
        let is_normal = self.builder.function.float_of(x).is_some_and(|x| x.abs() >= self.least());
        let scale = (mode == Mode::Forward && !is_normal).then(|| {
            let is_tiny = self.is_within(x, self.least());
            self.choose(is_tiny, 2f64.powi(52), 1.0)
        });
        let scaled = scale.map_or(x, |scale| self.mul(x, scale));
        Partial::InTurn { scale, first: self.div(1.0, scaled), second: factor }
    }

    /// `1 - y²` near zero. Further out that cancels, and it is `exp(-2|x|) (1 + |y|)²`.
    fn tanh_slope(&mut self, x: Value, y: Value) -> Value {
        let (is_near, square) = (self.is_within(x, 2.5), self.mul(y, y));
        let (size, height) = (self.of(Math::Abs, x), self.of(Math::Abs, y));
        let (exponent, sum) = (self.mul(-2.0, size), self.add(1.0, height));
        let (near, far) = (self.sub(1.0, square), self.mul(sum, sum));
        // The C library returns from `exp(0)` at once, which keeps the common case cheap.
        let (factor, exponent) =
            (self.choose(is_near, near, far), self.choose(is_near, 0.0, exponent));
        let decay = self.of(Math::Exp, exponent);
        self.mul(factor, decay)
    }

    /// `1 / (1 + x²)`, where `x²` may overflow.
    fn atan_partial(&mut self, x: Value) -> Partial {
        let (is_moderate, square) = (self.is_within(x, 1e18), self.mul(x, x));
        let sum = self.add(1.0, square);
        let divisor = self.choose(is_moderate, sum, x);
        let inverse = self.div(1.0, divisor);
        Partial::in_turn(inverse, self.choose(is_moderate, 1.0, inverse))
    }

    /// `J₁(x) / x`. Near zero it is a series, since the slopes of the quotient cancel there.
    fn bessel_ratio(&mut self, x: Value, y: Value) -> Value {
        const TERMS: u32 = 14;
        let (is_near, square) = (self.is_within(x, 2.0), self.mul(x, x));
        let mut series = 0.5.value(self);
        for k in (1..TERMS).rev() {
            let ratio = self.mul(square, -0.25 / f64::from(k * (k + 1)));
            let tail = self.mul(series, ratio);
            series = self.add(0.5, tail);
        }
        let divisor = self.choose(is_near, 1.0, x);
        let quotient = self.div(y, divisor);
        self.choose(is_near, series, quotient)
    }

    /// `n xⁿ⁻¹` for an `i32` exponent.
    fn power_slope(&mut self, x: Value, n: Value) -> Value {
        match self.builder.function.signed_of(n) {
            Some(2) => return self.add(x, x),
            Some(3) => {
                let square = self.mul(x, x);
                return self.mul(3.0, square);
            }
            _ => {}
        }
        let less = match self.builder.function.signed_of(n) {
            Some(n) => self.builder.integer(Type::I32, n - 1),
            None => self.builder.int_by(IntOp::Sub, n, 1),
        };
        let power = self.builder.math(Math::PowI, &[x, less]);
        let factor =
            self.builder.push(Op::Cast(Cast::SignedToFloat, Flags::NONE), &[n], self.ty.lane());
        let factor = self.builder.by_lane(self.ty, |_, _| factor);
        self.of_two(Math::ChainMul, factor, power)
    }

    /// The slope of `ln Γ`: reflect to the right half, step up to where the series is exact.
    fn digamma(&mut self, x: Value) -> Value {
        const STEPS: u32 = 10;
        /// `B₂ₖ / 2k`, from the highest `k` down.
        const SERIES: [f64; 7] = [
            1.0 / 12.0,
            -691.0 / 32760.0,
            1.0 / 132.0,
            -1.0 / 240.0,
            1.0 / 252.0,
            -1.0 / 120.0,
            1.0 / 12.0,
        ];
        let (is_left, mirrored) = (self.test(FloatPredicate::LESS, x, 0.0), self.sub(1.0, x));
        let right = self.choose(is_left, mirrored, x);
        let far = self.add(right, f64::from(STEPS));
        let (inverse, mut sum) = (self.div(1.0, far), self.of(Math::Log, far));
        let inverse_square = self.mul(inverse, inverse);
        let mut tail = 0.0.value(self);
        for coefficient in SERIES {
            let inner = self.add(tail, coefficient);
            tail = self.mul(inner, inverse_square);
        }
        let half = self.mul(0.5, inverse);
        let correction = self.add(half, tail);
        sum = self.sub(sum, correction);
        for step in (0..STEPS).rev() {
            let passed = self.add(right, f64::from(step));
            let term = self.div(1.0, passed);
            sum = self.sub(sum, term);
        }
        let pole = self.of(Math::Round, x);
        let fraction = self.sub(x, pole);
        let angle = self.mul(PI, fraction);
        // The tangent has poles between those of gamma.
        let (cosine, sine) = (self.of(Math::Cos, angle), self.of(Math::Sin, angle));
        let cotangent = self.div(cosine, sine);
        let reflection = self.mul(PI, cotangent);
        let left = self.sub(sum, reflection);
        self.choose(is_left, left, sum)
    }

    /// The slope of an operation in its first operand, as a number.
    fn slope(&mut self, math: Math, args: &[Value], y: Value) -> Value {
        use Math::*;
        let x = args[0];
        macro_rules! formula {
            ($($name:ident = $method:ident($($arg:expr),*);)* => $last:ident($($last_arg:expr),*)) => {{
                $(let $name = self.$method($($arg),*);)*
                self.$last($($last_arg),*)
            }};
        }
        match math {
            Mul | ChainMul | MulAdd => args[1],
            Abs => self.sign(x),
            CopySign => formula!(s = sign(x); t = of_two(CopySign, 1.0, args[1]); => mul(s, t)),
            Sqrt => self.div(0.5, y),
            RecipEstimate => formula!(square = mul(y, y); => of(Neg, square)),
            RsqrtEstimate => formula!(half = mul(-0.5, y); => div(half, x)),
            Cbrt => formula!(square = mul(y, y); => div(1.0 / 3.0, square)),
            // Like `abs`, it has slope zero at the origin.
            Hypot => formula!(origin = test(FloatPredicate::EQUAL, y, 0.0); ratio = div(x, y);
                => choose(origin, 0.0, ratio)),
            Exp => y,
            Exp2 => self.mul(LN_2, y),
            Exp10 => self.mul(LN_10, y),
            // `y + 1` would lose every digit far to the left.
            ExpM1 => self.of(Exp, x),
            Log1P => formula!(sum = add(1.0, x); => div(1.0, sum)),
            Pow => match self.builder.function.float_of(args[1]) {
                Some(2.0) => self.add(x, x),
                _ => formula!(less = sub(args[1], 1.0); power = of_two(Pow, x, less);
                    => of_two(ChainMul, args[1], power)),
            },
            PowI => self.power_slope(x, args[1]),
            Sin => self.of(Cos, x),
            Cos => formula!(sine = of(Sin, x); => of(Neg, sine)),
            Tan => formula!(square = mul(y, y); => add(1.0, square)),
            Asin => formula!(d = one_minus_square(x); root = of(Sqrt, d); => div(1.0, root)),
            Acos => formula!(d = one_minus_square(x); root = of(Sqrt, d); => div(-1.0, root)),
            Atan2 => formula!(r = of_two(Hypot, x, args[1]); c = div(args[1], r); => div(c, r)),
            Sinh => self.of(Cosh, x),
            Cosh => self.of(Sinh, x),
            Tanh => self.tanh_slope(x, y),
            Asinh => formula!(root = of_two(Hypot, x, 1.0); => div(1.0, root)),
            Acosh => formula!(a = sub(x, 1.0); b = add(x, 1.0); c = of(Sqrt, a); d = of(Sqrt, b);
                root = mul(c, d); => div(1.0, root)),
            Atanh => formula!(d = one_minus_square(x); => div(1.0, d)),
            Erf | Erfc => {
                let height = if math == Erf { FRAC_2_SQRT_PI } else { -FRAC_2_SQRT_PI };
                formula!(minus = of(Neg, x); e = mul(minus, x); bell = of(Exp, e); => mul(height, bell))
            }
            Gamma => formula!(psi = digamma(x); => mul(y, psi)),
            LogGamma => self.digamma(x),
            BesselJ0 => formula!(next = of(BesselJ1, x); => of(Neg, next)),
            BesselY0 => formula!(next = of(BesselY1, x); => of(Neg, next)),
            BesselJ1 => {
                formula!(before = of(BesselJ0, x); q = bessel_ratio(x, y); => sub(before, q))
            }
            BesselY1 => formula!(before = of(BesselY0, x); q = div(y, x); => sub(before, q)),
            Add | Sub | Neg | Convert | Rem | Remainder | Min | Max | PositiveDifference
            | NextAfter | Round | StraightThrough | FirstOrder | Div | Log | Log2 | Log10
            | Atan | LdExp => {
                unreachable!("`partial` handles what is not one product")
            }
        }
    }
}

/// The partial of `y = math(args)` in operand `index`.
pub fn partial(
    builder: &mut Builder,
    math: Math,
    args: &[Value],
    y: Value,
    index: usize,
    mode: Mode,
) -> Partial {
    use Math::*;
    let ty = builder.ty(y);
    let f = &mut Formula { builder, ty };
    let x = args[0];
    match (math, index) {
        (Round, _) | (CopySign | NextAfter | PowI | LdExp, 1) => Partial::Zero,
        (Add | Convert, _) | (Sub | Rem | Remainder | NextAfter, 0) | (MulAdd, 2) => Partial::One,
        (StraightThrough, _) => Partial::One,
        (FirstOrder, _) => Partial::Detached,
        (Neg, _) | (Sub, 1) => Partial::MinusOne,
        // Whichever way the operation treats NaN, its result says which operand it took.
        (Min | Max, _) => Partial::Where(f.test(FloatPredicate::EQUAL, y, x), index == 0),
        (PositiveDifference, _) => {
            let is_ahead = f.test(FloatPredicate::GREATER, x, args[1]);
            Partial::Times(f.choose(is_ahead, if index == 0 { 1.0 } else { -1.0 }, 0.0))
        }
        (Div, _) => {
            let factor = (index == 1).then(|| f.of(Neg, y));
            f.over(args[1], factor, mode)
        }
        (Log, _) => f.over(x, None, mode),
        (Log2 | Log10, _) => {
            let factor = if math == Log2 { LOG2_E } else { LOG10_E }.value(f);
            f.over(x, Some(factor), mode)
        }
        (Atan, _) => f.atan_partial(x),
        (LdExp, _) => {
            let half = f.builder.int_by(IntOp::ShiftRightSigned, args[1], 1);
            let rest = f.builder.int(IntOp::Sub, args[1], half);
            Partial::in_turn(f.of_two(LdExp, 1.0, half), f.of_two(LdExp, 1.0, rest))
        }
        (_, 0) => Partial::Times(f.slope(math, args, y)),
        (Mul | ChainMul | MulAdd | Hypot, _) => Partial::Times(f.slope(math, &[args[1], x], y)),
        (Rem | Remainder, _) => {
            let multiple = f.sub(y, x);
            let quotient = f.div(multiple, args[1]);
            Partial::Times(f.of(Round, quotient))
        }
        (Pow, _) => {
            let logarithm = f.of(Log, x);
            Partial::Times(f.of_two(ChainMul, y, logarithm))
        }
        (Atan2, _) => {
            let mirrored = f.slope(Atan2, &[args[1], x], y);
            Partial::Times(f.of(Neg, mirrored))
        }
        _ => unreachable!("{math:?} has no operand {index}"),
    }
}

/// Which second derivatives an operation can have in its first two operands. It is linear in a third.
pub fn curvature(math: Math) -> Join {
    use Math::*;
    match math {
        Add | Sub | Neg | Convert | LdExp | NextAfter | StraightThrough | FirstOrder => Join::Sum,
        // These are linear between their kinks and jumps.
        Abs | CopySign | Min | Max | PositiveDifference | Rem | Remainder | Round => Join::Sum,
        Mul | ChainMul | MulAdd => Join::Product,
        Div => Join::Quotient,
        _ => Join::Curve,
    }
}

/// The partial of `scale` times the integer `bits` in the float of type `ty` that has those bits.
pub fn bits_partial(builder: &mut Builder, bits: Value, ty: Type, scale: f64) -> Partial {
    let digits = if ty.width() == Some(Width::F32) { 23 } else { 52 };
    let power = builder.int_by(IntOp::And, bits, -1 << digits);
    let power = builder.reinterpret(power, ty);
    let f = &mut Formula { builder, ty };
    // Bits without an exponent are those of a small integer.
    let (is_small, inverse) = (f.test(FloatPredicate::EQUAL, power, 0.0), f.div(1.0, power));
    Partial::in_turn(f.choose(is_small, 0.0, inverse), (scale * 2f64.powi(digits)).value(f))
}
