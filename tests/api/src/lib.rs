//! Functions that the tests differentiate from another crate.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

use autodiff::autodiff;

/// The square of the Euclidean norm.
#[autodiff(d_norm_squared, Reverse, Duplicated, Active)]
pub fn norm_squared(x: &[f64]) -> f64 {
    x.iter().map(|v| v * v).sum()
}

/// The product of all entries.
#[autodiff(d_product, Forward, Dual, Dual)]
pub fn product<const N: usize>(x: [f64; N]) -> f64 {
    x.iter().product()
}
