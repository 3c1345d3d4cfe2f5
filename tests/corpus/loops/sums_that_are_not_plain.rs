//! Sums that lag, decay, are read on the way, or whose input is overwritten afterwards.

use std::hint::black_box;

pub const X: &[f64] = &[0.3, 1.7, -0.4, 0.9, 1.1];

pub fn f(x: &[f64]) -> f64 {
    let (mut lagging, mut running) = (0.0, 0.0);
    for value in x {
        lagging = running;
        running += value * value;
    }
    let decayed = x.iter().fold(0.0, |sum, value| 0.5 * sum + value.sin());
    let alternating = x.iter().fold(x[0], |sum, value| value * value - sum);
    let (mut prefix, mut of_prefixes) = (0.0, 0.0);
    for value in x {
        prefix += value;
        of_prefixes += prefix * value;
    }
    let mut copy = x.to_vec();
    let before: f64 = copy.iter().map(|v| v * v * v).sum();
    copy[black_box(1)] = x[2] * x[3];
    let after: f64 = copy.iter().map(|v| v * v).sum();
    lagging + decayed + alternating + of_prefixes + before / 3.0 - after
}
