//! `asinh` at zero keeps its second derivatives when the optimiser moves it out of a loop.

use std::hint::black_box;

fn recurrence(x: &[f64], shape: impl Fn(f64) -> f64) -> f64 {
    (0..x.len()).fold(1.0, |c: f64, _| ((0.5 * c + shape(x[0])).powi(2) + 0.5).ln())
}

pub fn main() {
    let (x, v) = black_box((vec![0.0, 1.0], vec![1.0, 0.0]));
    // To second order, `asinh` is the identity there.
    let want = autodiff::hvp(|x: &[f64]| recurrence(x, |z| z), &x[..], &v[..]);
    let got = autodiff::hvp(|x: &[f64]| recurrence(x, f64::asinh), &x[..], &v[..]);
    assert!((got[0] - want[0]).abs() < 1e-12, "WRONG: got {got:?}, expected {want:?}");
}
