//! A blend by `or`, of which one side is computed only if it is wanted, as vector libraries do.

use std::hint::black_box;

pub const X: &[f64] = &[0.3, 0.8];

fn piece(x: f64) -> f64 {
    let is_large = x > 0.5;
    let large = if black_box(is_large) { x.sqrt().to_bits() } else { 0 };
    let small = if black_box(is_large) { 0 } else { x.sin().to_bits() };
    f64::from_bits(large | small)
}

pub fn f(x: &[f64]) -> f64 {
    piece(x[0]) * piece(x[1])
}
