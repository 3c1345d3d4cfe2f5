//! The high half of one float and the low half of another.
//! refused: a float that was put together from pieces of others

use std::hint::black_box;

pub const X: &[f64] = &[0.7, 1.1];
pub const GRADIENT: &[f64] = &[0.0, 0.0];

pub fn f(x: &[f64]) -> f64 {
    let (a, b) = (x[0] * x[1], x[0] + x[1]);
    let mut bytes = black_box(a.to_le_bytes());
    bytes[..4].copy_from_slice(&b.to_le_bytes()[..4]);
    f64::from_le_bytes(black_box(bytes)).sin()
}
