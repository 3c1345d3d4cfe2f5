//! Dual numbers of the second order that also bound how far a correct computation may stray from them.

use super::outcome::{Invalid, Outcome, require};
use crate::ast::{Binary, CAPACITY, DIRECTION, Unary, Width};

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
    pub second: Second,
}

/// The Hessian times `DIRECTION`, with bounds like those of the partials.
#[derive(Clone, Copy, Default)]
pub struct Second {
    pub product: [f64; CAPACITY],
    magnitude: f64,
    /// NaN after an infinite slope, where no second derivative is specified.
    pub error: f64,
}

/// The second derivatives of an operation in its operands, and a bound on their errors.
type Curvature = ([[f64; 2]; 2], f64);

const FLAT: Curvature = ([[0.0; 2]; 2], 0.0);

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

fn second(width: Width, terms: &[Term], (curvatures, vagueness): Curvature) -> Second {
    let mut out = Second::default();
    for (&(operand, slope, doubt), row) in terms.iter().zip(curvatures) {
        let own = &operand.second;
        if operand.magnitude + own.magnitude + own.error == 0.0 {
            continue;
        }
        for (sum, entry) in out.product.iter_mut().zip(own.product) {
            *sum += slope * entry;
        }
        let slope = slope.abs();
        out.magnitude += slope * own.magnitude;
        out.error += (slope + doubt) * own.error + (doubt + epsilon(width) * slope) * own.magnitude;
        for (&(other, ..), curvature) in terms.iter().zip(row) {
            let along: f64 = other.partials.iter().zip(DIRECTION).map(|(d, v)| d * v).sum();
            for (sum, partial) in out.product.iter_mut().zip(operand.partials) {
                *sum += curvature * along * partial;
            }
            let (curvature, both) = (curvature.abs(), operand.magnitude * other.magnitude);
            let crossed = operand.error * other.magnitude + operand.magnitude * other.error;
            out.magnitude += curvature * both;
            out.error += curvature * crossed + (vagueness + epsilon(width) * curvature) * both;
        }
    }
    out
}

fn combine(value: f64, width: Width, is_exact: bool, terms: &[Term], bend: Curvature) -> Dual {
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
    out.second = second(width, terms, bend);
    if !is_exact || out.noise != 0.0 {
        out.noise += 4.0 * epsilon(width) * value.abs();
    }
    out
}

/// The value, the slope and the curvature.
fn derivatives(operation: Unary, x: f64) -> [f64; 3] {
    let logistic = || 1.0 / (1.0 + (-x).exp());
    let bell = || 0.25 * (0.5 * x).cosh().powi(-2);
    let (square, size, root) = (1.0 + x * x, 1.0 + x.abs(), (x + 0.0).sqrt());
    match operation {
        Unary::Neg | Unary::Flip => [-x, -1.0, 0.0],
        Unary::Abs | Unary::LoneAbs => [x.abs(), sign(x), 0.0],
        Unary::Floor => [x.floor(), 0.0, 0.0],
        Unary::Sqrt => [x.sqrt(), 0.5 / root, -0.25 / (x.abs() * root)],
        Unary::Recip => [1.0 / x, -1.0 / (x * x), 2.0 / (x * x * x)],
        Unary::Sin => [x.sin(), x.cos(), -x.sin()],
        Unary::Cos => [x.cos(), -x.sin(), -x.cos()],
        Unary::Tanh => [x.tanh(), x.cosh().powi(-2), -2.0 * x.tanh() * x.cosh().powi(-2)],
        Unary::Atan => [x.atan(), 1.0 / square, -2.0 * x / (square * square)],
        Unary::Exp => [x.exp(); 3],
        Unary::Ln => [x.ln(), 1.0 / x, -1.0 / (x * x)],
        Unary::Square => [x * x, 2.0 * x, 2.0],
        Unary::Cube => [x * x * x, 3.0 * x * x, 6.0 * x],
        Unary::Power => [x.powf(1.5), 1.5 * root, 0.75 / root],
        Unary::Asinh => [x.asinh(), square.powf(-0.5), -x * square.powf(-1.5)],
        Unary::Softplus => [x.exp().ln_1p(), logistic(), bell()],
        Unary::Sigmoid => [logistic(), bell(), -bell() * (0.5 * x).tanh()],
        Unary::SoftSign => [x / size, size.powi(-2), -2.0 * x.signum() * size.powi(-3)],
        Unary::Rejoin => [x, 1.0, 0.0],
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
            Width::Single => combine(self.value, width, true, &[(&self, 1.0, 0.0)], FLAT),
        }
    }

    /// Orders two values, if every correct computation orders them the same way.
    pub fn compare(&self, other: &Dual) -> Outcome<std::cmp::Ordering> {
        let (noise, gap) = (self.noise + other.noise, (self.value - other.value).abs());
        require(gap.is_finite() && (noise == 0.0 || gap > MARGIN * noise))?;
        self.value.partial_cmp(&other.value).ok_or(Invalid)
    }

    /// What `key` gives, if it gives the same in every correct computation.
    pub fn classify<T: PartialEq>(&self, key: impl Fn(f64) -> T) -> Outcome<T> {
        let agrees = |by: f64| key(self.value + by * MARGIN * self.noise) == key(self.value);
        require(self.value.is_finite() && (self.noise == 0.0 || agrees(1.0) && agrees(-1.0)))?;
        Ok(key(self.value))
    }

    pub fn is_same(&self, other: &Dual) -> bool {
        self.value.to_bits() == other.value.to_bits()
            && self.partials == other.partials
            && self.second.product == other.second.product
    }

    pub fn unary(self, operation: Unary, width: Width) -> Outcome<Dual> {
        use Unary::{Abs, Asinh, Flip, Floor, LoneAbs, Neg, Recip, Rejoin, Sqrt, Square};
        let is_zero = self.value == 0.0;
        match operation {
            Abs | LoneAbs => _ = self.compare(&Dual::constant(0.0))?,
            Floor => _ = self.compare(&Dual::constant(self.value.round()))?,
            // The standard library's formula takes a reciprocal, whose slopes overflow.
            Asinh => require(self.value.abs() > 1e-3 || is_zero && self.noise == 0.0)?,
            // The square of a root has the slope of what is under it, where the engine sees that.
            Square => require(self.magnitude.is_finite())?,
            _ => {}
        }
        let at = |by: f64| derivatives(operation, self.value + by);
        // Adding zero would lose the sign of a zero, and with it the path that a sign test takes.
        let [value, slope, curvature] = derivatives(operation, self.value);
        let is_linear = matches!(operation, Neg | Flip | Abs | LoneAbs | Floor);
        let doubt = |order: usize, exact: f64| {
            if is_linear {
                return 0.0;
            }
            let shift = |by: f64| if by == 0.0 { 0.0 } else { (at(by)[order] - exact).abs() };
            // A slope such as `1 - tanh²` is only accurate in absolute terms.
            epsilon(width) + shift(self.noise) + shift(-self.noise)
        };
        // An `abs` at zero may take a side, for the sake of another kink of the same quantity.
        let slope_doubt = if operation == Abs && is_zero { 1.0 } else { doubt(1, slope) };
        let bend = ([[curvature, 0.0], [0.0; 2]], doubt(2, curvature));
        let is_exact = is_linear || matches!(operation, Sqrt | Recip);
        let mut out = combine(value, width, is_exact, &[(&self, slope, slope_doubt)], bend);
        match operation {
            LoneAbs if is_zero => out.second.error = f64::NAN,
            // `min` and `max` leave the sign of a zero open.
            Rejoin if is_zero => out.noise += f64::MIN_POSITIVE,
            _ => {}
        }
        Ok(out)
    }

    /// `min` or `max`.
    fn extreme(self, other: Dual, wants_less: bool) -> Outcome<Dual> {
        if self.value.to_bits() != other.value.to_bits() {
            let order = self.compare(&other)?;
            require(order.is_ne())?;
            return Ok(if order.is_lt() == wants_less { self } else { other });
        }
        // A tie may go to either operand. That is harmless only if it comes to nothing.
        let doubt = if self.is_same(&other) { 0.0 } else { 1.0 };
        let mut out = self;
        out.noise += other.noise;
        out.magnitude += other.magnitude;
        out.error += other.error + chain(doubt, out.magnitude);
        out.second.magnitude += other.second.magnitude;
        out.second.error += other.second.error + doubt * out.second.magnitude;
        Ok(out)
    }

    pub fn binary(self, operation: Binary, other: Dual, width: Width) -> Outcome<Dual> {
        let (x, y, noise) = (self.value, other.value, self.noise + other.noise);
        let mut bend = FLAT;
        let (value, slopes, doubts) = match operation {
            Binary::Add => (x + y, [1.0, 1.0], [0.0; 2]),
            Binary::Sub => (x - y, [1.0, -1.0], [0.0; 2]),
            Binary::Mul => {
                // As for a square.
                require(self.magnitude.is_finite() || other.magnitude.is_finite())?;
                bend.0 = [[0.0, 1.0], [1.0, 0.0]];
                (x * y, [y, x], [other.noise, self.noise])
            }
            Binary::Div => {
                other.compare(&Dual::constant(0.0))?;
                let in_x = other.noise / (y * y);
                let in_y = self.noise / (y * y) + 2.0 * (x / y).abs() * in_x;
                let (mixed, cube) = (-1.0 / (y * y), y * y * y);
                let vagueness = 6.0 * noise * (1.0 + (x / y).abs()) / cube.abs();
                bend = ([[0.0, mixed], [mixed, 2.0 * x / cube]], vagueness);
                (x / y, [1.0 / y, -x / (y * y)], [in_x, in_y])
            }
            Binary::Hypot => {
                let length = x.hypot(y);
                require(length > 1e-3)?;
                let rows = [[y * y, -x * y], [-x * y, x * x]];
                let vagueness = (6.0 * noise / length + epsilon(width)) / length;
                bend = (rows.map(|row| row.map(|entry| entry / length.powi(3))), vagueness);
                (length, [x / length, y / length], [2.0 * noise / length; 2])
            }
            Binary::CopySign => {
                let zero = Dual::constant(0.0);
                require(self.compare(&zero)?.is_ne() && other.compare(&zero)?.is_ne())?;
                (x.copysign(y), [sign(x) * sign(y), 0.0], [0.0; 2])
            }
            Binary::Min | Binary::Max => return self.extreme(other, operation == Binary::Min),
            Binary::LogAddExp => {
                let gap = self.binary(Binary::Sub, other, width)?;
                return gap.unary(Unary::Softplus, width)?.binary(Binary::Add, other, width);
            }
        };
        let terms = [(&self, slopes[0], doubts[0]), (&other, slopes[1], doubts[1])];
        Ok(combine(value, width, operation != Binary::Hypot, &terms, bend))
    }
}
