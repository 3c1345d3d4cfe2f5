//! Filters a chirp with a rustfft that has no rules, so the engine follows its planner and its SIMD code.
//! needs: rustfft5 = { package = "rustfft", version = "5.1" }

use rustfft5::{FftPlanner, num_complex::Complex};

pub const X: &[f64] = &[0.3, 1.7, -0.4, 0.9];

pub fn f(x: &[f64]) -> f64 {
    let mut planner = FftPlanner::<f64>::new();
    let mut total = 0.0;
    for n in [64, 37] {
        let mut signal: Vec<_> = (0..n)
            .map(|i| i as f64 / n as f64)
            .map(|t| Complex::new((9.0 * x[0] * t + x[1] * t * t).sin(), x[2] * t))
            .collect();
        planner.plan_fft_forward(n).process(&mut signal);
        for (k, bin) in signal.iter_mut().enumerate() {
            *bin /= n as f64 * (1.0 + x[3] * k.min(n - k) as f64);
        }
        planner.plan_fft_inverse(n).process(&mut signal);
        total += signal[3].re + signal.iter().map(Complex::norm_sqr).sum::<f64>() / 10.0;
    }
    total
}
