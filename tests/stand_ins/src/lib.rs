//! A library of rules for another crate, which a program has only to link.

#![deny(missing_docs)]

use autodiff::{instead_of, rule};

#[instead_of(unsafe other::remote_exp)]
#[rule(exp_forward, Forward, Dual, Dual)]
#[rule(exp_reverse, Reverse, Active, Active)]
fn exp(x: f64) -> f64 {
    original(x)
}

fn exp_forward(_: f64, dx: f64, y: &f64) -> f64 {
    dx * y
}

/// Calls the target, so that a second derivative meets the stand-in again.
fn exp_reverse(x: f64, _: &f64, seed: f64) -> f64 {
    seed * other::remote_exp(x)
}
