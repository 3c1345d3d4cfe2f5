//! Elimination in place, with pivots that are loaded, overwritten, and only then used.

use std::hint::black_box;

pub const X: &[f64] = &[0.3, 1.7, -0.4, 0.9, 1.1];

pub fn f(x: &[f64]) -> f64 {
    let n = black_box(6);
    let entry = |at: usize| x[at % x.len()] * 0.2 + if at / n == at % n { 2.0 } else { 0.0 };
    let mut matrix: Vec<f64> = (0..n * n).map(entry).collect();
    for k in 0..n {
        let pivot = matrix[k * n + k];
        matrix[k * n + k] = pivot.sqrt();
        for i in k + 1..n {
            let ratio = matrix[i * n + k];
            let mut dot = 0.0;
            for j in 0..n {
                dot += matrix[i * n + j] * matrix[k * n + j];
            }
            matrix[i * n + k] = 0.1 * dot;
            if dot > 0.2 {
                matrix[i * n + i] += ratio * ratio / pivot * matrix[i * n + k];
            }
        }
    }
    matrix.iter().map(|v| v * v).sum::<f64>().sqrt()
}
