//! Newton's method, whose derivative comes from the equation that it solves.
//!
//! That needs only the solution, so the iterations run once and nothing of them is recorded.

use autodiff::implicit;

const MOST_ITERATIONS: usize = 50;

pub fn anomaly(time: f64, eccentricity: f64) -> f64 {
    let residual = |anomaly: &f64| anomaly - eccentricity * anomaly.sin() - time;
    let solve = || {
        let mut anomaly = std::f64::consts::PI;
        for _ in 0..MOST_ITERATIONS {
            let error = residual(&anomaly);
            anomaly -= error / (1.0 - eccentricity * anomaly.cos());
            if error.abs() < 1e-12 {
                return anomaly;
            }
        }
        panic!("Newton's method did not converge at M = {time}, e = {eccentricity}");
    };
    implicit(solve, residual)
}
