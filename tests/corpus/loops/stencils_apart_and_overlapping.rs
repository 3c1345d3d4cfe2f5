//! One stencil that writes beside what it reads, far from it, and one element on.

use std::hint::black_box;

pub const X: &[f64] = &[0.3, 1.7, -0.4, 0.9, 1.1, -0.6];

pub fn f(x: &[f64]) -> f64 {
    let n = black_box(24);
    let mut cells: Vec<f64> = (0..3 * n).map(|i| 0.3 * x[i % x.len()]).collect();
    let base = cells.as_mut_ptr();
    for (from, to) in black_box([(0, 2 * n), (2 * n, n), (n, n + 1), (2, 0), (n, n), (0, n - 2)]) {
        for j in 1..n - 1 {
            // SAFETY: both runs of `n` lie within the vector.
            unsafe {
                let [left, here, right] = [j - 1, j, j + 1].map(|at| *base.add(from + at));
                *base.add(to + j) = here + 0.2 * (left * left - right * here) * (right - left);
            }
        }
    }
    cells.iter().enumerate().map(|(i, v)| v * v / (1.0 + i as f64)).sum()
}
