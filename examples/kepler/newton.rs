//! Newton's method, with rules from the implicit function theorem.
//!
//! Differentiating `M = E - e sin E` gives `dM = (1 - e cos E) dE - sin E de`. That needs only the
//! solution, so the iterations run once and nothing of them is recorded.

use autodiff::rule;

const MOST_ITERATIONS: usize = 50;

#[rule(anomaly_forward, Forward, Dual, Dual, Dual)]
#[rule(anomaly_reverse, Reverse, Active, Active, Active)]
pub fn anomaly(time: f64, eccentricity: f64) -> f64 {
    let mut anomaly = std::f64::consts::PI;
    for _ in 0..MOST_ITERATIONS {
        let residual = anomaly - eccentricity * anomaly.sin() - time;
        anomaly -= residual / slope(anomaly, eccentricity);
        if residual.abs() < 1e-12 {
            return anomaly;
        }
    }
    panic!("Newton's method did not converge at M = {time}, e = {eccentricity}");
}

/// The derivative of the time by the anomaly.
fn slope(anomaly: f64, eccentricity: f64) -> f64 {
    1.0 - eccentricity * anomaly.cos()
}

fn anomaly_forward(
    _time: f64,
    d_time: f64,
    eccentricity: f64,
    d_eccentricity: f64,
    anomaly: &f64,
) -> f64 {
    (d_time + anomaly.sin() * d_eccentricity) / slope(*anomaly, eccentricity)
}

fn anomaly_reverse(_time: f64, eccentricity: f64, anomaly: &f64, seed: f64) -> (f64, f64) {
    let by_time = seed / slope(*anomaly, eccentricity);
    (by_time, by_time * anomaly.sin())
}
