//! Interval arithmetic, just precise enough to tell where a float can be zero or not finite.

use autodiff_ir::{Math, Width};

/// The numbers from `low` to `high`, and perhaps NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    low: f64,
    high: f64,
    has_nan: bool,
}

/// The library's `exp` stays finite up to here, at both widths.
const TAME_EXPONENT: f64 = 80.0;

impl Range {
    pub const ANY: Range = Range { low: f64::NEG_INFINITY, high: f64::INFINITY, has_nan: true };
    pub const NAN: Range = Range { low: f64::INFINITY, high: f64::NEG_INFINITY, has_nan: true };

    /// From one number to the other, in either order.
    pub fn between(a: f64, b: f64) -> Range {
        Range::spanning(&[a, b], false)
    }

    fn spanning(ends: &[f64], has_nan: bool) -> Range {
        ends.iter().fold(Range { has_nan, ..Range::NAN }, |range, &end| Range {
            low: range.low.min(end),
            high: range.high.max(end),
            has_nan: range.has_nan || end.is_nan(),
        })
    }

    fn is_nan(self) -> bool {
        self.low > self.high
    }

    fn has_zero(self) -> bool {
        self.low <= 0.0 && 0.0 <= self.high
    }

    fn has_infinity(self) -> bool {
        !self.is_nan() && (self.low.is_infinite() || self.high.is_infinite())
    }

    fn is_finite(self) -> bool {
        !self.has_nan && !self.has_infinity()
    }

    /// Whether a plain product could be NaN where a zero factor should win.
    pub fn clashes_with(self, other: Range) -> bool {
        self.has_zero() && !other.is_finite() || other.has_zero() && !self.is_finite()
    }

    /// Ranges that together hold every float. `cuts` are magnitudes from zero to infinity.
    pub fn stretches(cuts: &[f64], width: Width) -> impl Iterator<Item = Range> + '_ {
        let finite = move |cut: f64| cut.min(limits(width).1);
        let positive = cuts.windows(2).map(move |ends| [ends[0], finite(ends[1])]);
        let positive = positive.chain([[f64::INFINITY; 2]]);
        positive
            .flat_map(|[a, b]| [Range::between(a, b), Range::between(-a, -b)])
            .chain([Range::NAN])
    }

    /// Whether [`Range::of`] can know anything about an operation.
    pub fn follows(math: Math) -> bool {
        use Math::*;
        matches!(math, Add | Sub | Mul | ChainMul | Div | Neg | Sin | Cos | Exp)
    }

    /// What an operation can give. A product of the chain rule counts as guarded.
    pub fn of(math: Math, operands: &[Range], width: Width) -> Range {
        let exact = match (math, operands) {
            (Math::ChainMul, &[a, b]) if a.clashes_with(b) => Range::ANY,
            (Math::ChainMul | Math::Mul | Math::Add | Math::Sub | Math::Div, &[a, b])
                if a.is_nan() || b.is_nan() =>
            {
                Range::NAN
            }
            (Math::Neg | Math::Sin | Math::Cos | Math::Exp, &[a]) if a.is_nan() => Range::NAN,
            (Math::Mul | Math::ChainMul, &[a, b]) if !a.clashes_with(b) => a.by(b, |a, b| a * b),
            (Math::Div, &[a, b]) if !b.has_zero() && a.is_finite() => a.by(b, |a, b| a / b),
            (Math::Add, &[a, b]) => a.by(b, |a, b| a + b),
            (Math::Sub, &[a, b]) => a.by(b, |a, b| a - b),
            (Math::Neg, &[a]) => Range { low: -a.high, high: -a.low, ..a },
            (Math::Sin | Math::Cos, &[a]) if a.low == a.high && a.has_infinity() => Range::NAN,
            (Math::Sin | Math::Cos, &[a]) => Range::spanning(&[-1.0, 1.0], !a.is_finite()),
            (Math::Exp, &[a]) if -TAME_EXPONENT <= a.low && a.high <= TAME_EXPONENT => {
                Range::spanning(&[a.low.exp(), a.high.exp()], a.has_nan)
            }
            _ => Range::ANY,
        };
        exact.rounded(width)
    }

    /// For an operation that is monotonic in each operand.
    fn by(self, other: Range, operation: fn(f64, f64) -> f64) -> Range {
        let corners =
            [self.low, self.high].map(|a| [other.low, other.high].map(|b| operation(a, b)));
        let range = Range::spanning(corners.as_flattened(), self.has_nan || other.has_nan);
        // Beside `inf - inf` lie sums of any size.
        let cancels = corners.as_flattened().iter().any(|it| it.is_nan());
        if cancels { Range::ANY } else { range }
    }

    /// Leaves room for rounding in any order, for overflow, and for flushing to zero.
    fn rounded(self, width: Width) -> Range {
        let (least, most) = limits(width);
        let above = |end: f64| match end * if end > 0.0 { 1.001 } else { 0.999 } {
            end if end > most => f64::INFINITY,
            end if end > 0.0 => end.max(least),
            end if end > -least => 0.0,
            end => end.max(-most),
        };
        if self.is_nan() {
            self
        } else {
            Range { low: -above(-self.low), high: above(self.high), ..self }
        }
    }
}

/// The least and the largest normal number.
fn limits(width: Width) -> (f64, f64) {
    match width {
        Width::F32 => (f32::MIN_POSITIVE.into(), f32::MAX.into()),
        Width::F64 => (f64::MIN_POSITIVE, f64::MAX),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLES: [f64; 9] = [0.0, 5e-324, 1e-200, 0.5, 1.0, 79.0, 1e200, f64::MAX, f64::INFINITY];

    fn holds(range: Range, number: f64) -> bool {
        if number.is_nan() { range.has_nan } else { range.low <= number && number <= range.high }
    }

    #[test]
    fn a_result_lies_in_the_range_of_its_operation() {
        type Operation = fn(f64, f64) -> f64;
        let numbers: Vec<f64> =
            SAMPLES.iter().flat_map(|&it| [it, -it]).chain([f64::NAN]).collect();
        let pairs = numbers.iter().flat_map(|&a| numbers.iter().map(move |&b| (a, b)));
        let ranges: Vec<Range> = pairs.map(|(a, b)| Range::between(a, b)).collect();
        let operations: [(Math, usize, Operation); 9] = [
            (Math::Add, 2, |a, b| a + b),
            (Math::Sub, 2, |a, b| a - b),
            (Math::Mul, 2, |a, b| a * b),
            (Math::Div, 2, |a, b| a / b),
            (Math::ChainMul, 2, |a, b| if a == 0.0 || b == 0.0 { 0.0 } else { a * b }),
            (Math::Neg, 1, |a, _| -a),
            (Math::Sin, 1, |a, _| a.sin()),
            (Math::Cos, 1, |a, _| a.cos()),
            (Math::Exp, 1, |a, _| a.exp()),
        ];
        let within = |range| numbers.iter().copied().filter(move |&it| holds(range, it));
        for (math, count, operation) in operations {
            for (at, &left) in ranges.iter().enumerate() {
                for &right in ranges.iter().skip(at % 7).step_by(7) {
                    let result = Range::of(math, &[left, right][..count], Width::F64);
                    for (a, b) in within(left).flat_map(|a| within(right).map(move |b| (a, b))) {
                        assert!(
                            holds(result, operation(a, b)),
                            "{math:?} of {a:e}, {b:e}: {result:?}"
                        );
                    }
                }
            }
        }
    }
}
