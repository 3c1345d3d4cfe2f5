//! Loops whose iterations each run an inner reduction, at every length around a whole group.

use std::hint::black_box;

pub const X: &[f64] = &[0.3, -0.7, 0.4, 0.9, -0.15, 0.6, 0.25, -0.8, 0.55, 0.1, -0.35, 0.45];

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn horner(coefficients: &[f64], t: f64) -> f64 {
    coefficients.iter().fold(0.0, |sum, c| sum * t + c)
}

#[inline(never)]
fn logistic_loss(weights: &[f64], rows: &[f64]) -> f64 {
    rows.chunks_exact(weights.len()).map(|row| dot(row, weights).exp().ln_1p()).sum()
}

/// The point moves on by a recurrence that waits for no polynomial.
#[inline(never)]
fn along_a_path(x: &[f64], steps: usize) -> f64 {
    let (mut t, mut total) = (x[0], 0.0);
    for _ in 0..steps {
        total = 0.5 * total + horner(x, t);
        t = 0.25 - t * t;
    }
    total + t
}

/// Each polynomial waits for the one before.
#[inline(never)]
fn iterated(x: &[f64], steps: usize) -> f64 {
    (0..steps).fold(x[1], |t, _| horner(x, t).sin())
}

/// The inner loop grows.
#[inline(never)]
fn prefixes(x: &[f64]) -> f64 {
    (1..x.len()).map(|length| horner(&x[..length], 0.5).powi(2)).sum()
}

pub fn f(x: &[f64]) -> f64 {
    let mut total = prefixes(x);
    for count in 0..black_box(11) {
        let rows = &x[..count + 1];
        total += logistic_loss(&x[..black_box(1)], rows) + logistic_loss(&x[..black_box(2)], rows);
        total += along_a_path(x, count) + iterated(x, count);
    }
    total
}
