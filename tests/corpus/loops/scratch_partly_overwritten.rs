//! Sums over rows with scratch that is overwritten whole, all but its end, and only sometimes.

use std::hint::black_box;

pub const X: &[f64] = &[0.3, 1.7, -0.4, 0.9, 1.1];

pub fn f(x: &[f64]) -> f64 {
    let n = x.len();
    let (mut whole, mut most, mut stale) = (vec![0.0; n], x.to_vec(), vec![0.5; n]);
    let mut total = 0.0;
    for row in 0..black_box(4) {
        for (slot, value) in whole.iter_mut().zip(x) {
            *slot = (value * f64::from(row)).sin();
        }
        total += whole.iter().map(|v| v * v).sum::<f64>();
    }
    for row in 0..black_box(4) {
        for i in 0..n - 1 {
            most[i] = x[i] * f64::from(row);
        }
        most[n - 1] *= x[0];
        total += most.iter().map(|v| v * v).sum::<f64>();
    }
    for row in 0..black_box(5) {
        if row % 2 == 1 {
            for (slot, value) in stale.iter_mut().zip(x) {
                *slot = value * f64::from(row);
            }
        }
        total += stale.iter().map(|v| v.cos()).sum::<f64>();
    }
    0.25 * total
}
