//! A logarithm read off the high half of a float.
//! tolerance: 1e-2
//! refused: integer arithmetic on the bits of a float: part of an active value's mantissa

pub const X: &[f64] = &[1.3];

pub fn f(x: &[f64]) -> f64 {
    (x[0].to_bits() >> 32) as f64 / 1048576.0 - 1023.0
}
