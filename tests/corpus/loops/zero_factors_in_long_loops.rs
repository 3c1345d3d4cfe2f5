//! Dot products, updates and a stencil long enough to vectorise, where zeros meet infinities.

use std::hint::black_box;

pub const X: &[f64] = &[0.5, 2.0];
pub const GRADIENT: &[f64] = &[45.0, 9.25];

pub fn f(x: &[f64]) -> f64 {
    let n = black_box(20);
    let mut weights = vec![1.0; n];
    weights[7] = f64::INFINITY;
    let mut scaled = vec![0.0; n];
    for (out, weight) in scaled.iter_mut().zip(&weights) {
        *out += x[0] * weight;
    }
    let finite: f64 = scaled.iter().filter(|v| v.is_finite()).sum();

    let mut field = vec![x[1]; n];
    field[3] = f64::INFINITY;
    let mut next = vec![0.0; n];
    for j in 1..n - 1 {
        let (left, here, right) = (field[j - 1], field[j], field[j + 1]);
        next[j] = left * here * right * here * (left - right) + here * left * right;
    }
    let calm: f64 = next[10..13].iter().sum();
    finite + x[0] * calm + 0.5 * x[0] * x[1] + x[0] * x[0] - 9.0 * x[1]
}
