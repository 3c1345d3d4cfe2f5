//! Functions that the tests differentiate from another crate.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

use autodiff::{autodiff, inactive, rule};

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

/// Rounds down, with the slope of the identity: a straight-through estimator.
#[rule(quantise_forward, Forward, Dual, Dual)]
#[rule(quantise_reverse, Reverse, Active, Active)]
pub fn quantise(x: f64) -> f64 {
    x.floor()
}

fn quantise_forward(_: f64, dx: f64, _: &f64) -> f64 {
    dx
}

fn quantise_reverse(_: f64, _: &f64, seed: f64) -> f64 {
    seed
}

/// Twice `x`, as a constant.
#[inactive]
pub fn constant_double(x: f64) -> f64 {
    2.0 * x
}
