//! Dual numbers that also bound how far a correct computation may stray from them.

use super::{Invalid, Outcome, require};
use crate::ast::{Binary, CAPACITY, Unary, Width};

/// How many times its noise a value must keep from a jump or a kink.
const MARGIN: f64 = 100.0;
const LARGEST: f64 = 1e4;

#[derive(Clone, Copy, Default)]
pub struct Dual {
    pub value: f64,
    pub partials: [f64; 2 * CAPACITY],
    /// Bounds the error of `value`. It is zero if Rust defines every bit.
    pub noise: f64,
    /// What the partials would add up to if nothing cancelled.
    magnitude: f64,
    /// Bounds the error of each partial, in whichever order the chain rule is applied.
    pub error: f64,
}

/// An operand, the slope in it, and a bound on that slope's error.
type Term<'a> = (&'a Dual, f64, f64);

/// A product in which a zero factor wins.
fn chain(left: f64, right: f64) -> f64 {
    if left == 0.0 || right == 0.0 { 0.0 } else { left * right }
}

fn epsilon(width: Width) -> f64 {
    if width == Width::Single { f32::EPSILON.into() } else { f64::EPSILON }
}

fn sign(value: f64) -> f64 {
    if value == 0.0 { 0.0 } else { value.signum() }
}

fn combine(value: f64, width: Width, is_exact: bool, terms: &[Term]) -> Dual {
    // Nothing is claimed of what follows from a NaN or an infinity, so it can only be dropped.
    if terms.iter().any(|(operand, ..)| !operand.value.is_finite()) || value.abs() > LARGEST {
        return Dual::constant(f64::NAN);
    }
    let mut out =
        Dual::constant(if width == Width::Single { f64::from(value as f32) } else { value });
    for &(operand, slope, doubt) in terms {
        for (sum, partial) in out.partials.iter_mut().zip(operand.partials) {
            *sum += chain(slope, partial);
        }
        let slope = slope.abs();
        out.noise += chain(slope + doubt, operand.noise);
        out.magnitude += chain(slope, operand.magnitude);
        out.error += chain(slope + doubt, operand.error)
            + chain(doubt + epsilon(width) * slope, operand.magnitude);
    }
    if !is_exact || out.noise != 0.0 {
        out.noise += 4.0 * epsilon(width) * value.abs();
    }
    out
}

fn value_and_slope(operation: Unary, x: f64) -> (f64, f64) {
    match operation {
        Unary::Neg => (-x, -1.0),
        Unary::Abs => (x.abs(), sign(x)),
        Unary::Floor => (x.floor(), 0.0),
        Unary::Sqrt => (x.sqrt(), 0.5 / x.sqrt()),
        Unary::Recip => (1.0 / x, -1.0 / (x * x)),
        Unary::Sin => (x.sin(), x.cos()),
        Unary::Cos => (x.cos(), -x.sin()),
        Unary::Tanh => (x.tanh(), x.cosh().powi(-2)),
        Unary::Atan => (x.atan(), 1.0 / (1.0 + x * x)),
        Unary::Exp => (x.exp(), x.exp()),
        Unary::Ln => (x.ln(), 1.0 / x),
        Unary::Square => (x * x, 2.0 * x),
        Unary::Cube => (x * x * x, 3.0 * x * x),
        Unary::Power => (x.powf(1.5), 1.5 * x.sqrt()),
    }
}

impl Dual {
    pub fn constant(value: f64) -> Dual {
        Dual { value, ..Dual::default() }
    }

    pub fn input(value: f64, index: usize) -> Dual {
        let mut input = Dual { value, magnitude: 1.0, ..Dual::default() };
        input.partials[index] = 1.0;
        input
    }

    pub fn to(self, width: Width) -> Dual {
        match width {
            Width::Double => self,
            Width::Single => combine(self.value, width, true, &[(&self, 1.0, 0.0)]),
        }
    }

    /// Orders two values, if every correct computation orders them the same way.
    pub fn compare(&self, other: &Dual) -> Outcome<std::cmp::Ordering> {
        let (noise, gap) = (self.noise + other.noise, (self.value - other.value).abs());
        require(gap.is_finite() && (noise == 0.0 || gap > MARGIN * noise))?;
        self.value.partial_cmp(&other.value).ok_or(Invalid)
    }

    pub fn unary(self, operation: Unary, width: Width) -> Outcome<Dual> {
        use Unary::{Abs, Floor, Neg, Recip, Sqrt};
        match operation {
            Abs => _ = self.compare(&Dual::constant(0.0))?,
            Floor => _ = self.compare(&Dual::constant(self.value.round()))?,
            _ => {}
        }
        let (value, slope) = value_and_slope(operation, self.value);
        let doubt = if matches!(operation, Neg | Abs | Floor) {
            0.0
        } else if self.noise == 0.0 {
            // A slope such as `1 - tanh²` is only accurate in absolute terms.
            epsilon(width)
        } else {
            let shift = |by: f64| (value_and_slope(operation, self.value + by).1 - slope).abs();
            epsilon(width) + shift(self.noise) + shift(-self.noise)
        };
        let is_exact = matches!(operation, Neg | Abs | Floor | Sqrt | Recip);
        Ok(combine(value, width, is_exact, &[(&self, slope, doubt)]))
    }

    pub fn binary(self, operation: Binary, other: Dual, width: Width) -> Outcome<Dual> {
        let (x, y) = (self.value, other.value);
        let (value, slopes, doubts) = match operation {
            Binary::Add => (x + y, [1.0, 1.0], [0.0; 2]),
            Binary::Sub => (x - y, [1.0, -1.0], [0.0; 2]),
            Binary::Mul => (x * y, [y, x], [other.noise, self.noise]),
            Binary::Div => {
                other.compare(&Dual::constant(0.0))?;
                let in_x = other.noise / (y * y);
                let in_y = self.noise / (y * y) + 2.0 * (x / y).abs() * in_x;
                (x / y, [1.0 / y, -x / (y * y)], [in_x, in_y])
            }
            Binary::Hypot => {
                let length = x.hypot(y);
                require(length > 1e-3)?;
                (length, [x / length, y / length], [2.0 * (self.noise + other.noise) / length; 2])
            }
            Binary::CopySign => {
                let zero = Dual::constant(0.0);
                require(self.compare(&zero)?.is_ne() && other.compare(&zero)?.is_ne())?;
                (x.copysign(y), [sign(x) * sign(y), 0.0], [0.0; 2])
            }
            Binary::Min | Binary::Max => {
                // A tie may go to either operand, which is harmless only if they are the same.
                if x.to_bits() == y.to_bits() && self.partials == other.partials {
                    let (noise, error) = (self.noise + other.noise, self.error + other.error);
                    let magnitude = self.magnitude + other.magnitude;
                    return Ok(Dual { noise, error, magnitude, ..self });
                }
                let order = self.compare(&other)?;
                require(order.is_ne())?;
                return Ok(if order.is_lt() == (operation == Binary::Min) { self } else { other });
            }
        };
        let terms = [(&self, slopes[0], doubts[0]), (&other, slopes[1], doubts[1])];
        Ok(combine(value, width, operation != Binary::Hypot, &terms))
    }
}
