//! Reduces angles with the rounding that adding and subtracting a huge constant does.

pub const X: &[f64] = &[7.3, -9.1, 4.4];
pub const GRADIENT: &[f64] = &[1.0, 2.0, 3.0];

pub fn f(x: &[f64]) -> f64 {
    const WHOLE: f64 = 4503599627370496.0;
    let signed = WHOLE.copysign(x[1]);
    let first = x[0] - 3.0 * ((x[0] / 3.0 + 1.5 * WHOLE) - 1.5 * WHOLE);
    let second = x[1] - ((x[1] + signed) - signed);
    let single = x[2] as f32;
    first + 2.0 * second + 3.0 * f64::from(single - ((single + 8388608.0) - 8388608.0))
}
