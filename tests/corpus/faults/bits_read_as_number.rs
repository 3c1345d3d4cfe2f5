//! Integers that rise with a float's mantissa are converted to floats.
//! tolerance: 1e-3

use std::hint::black_box;

pub const X: &[f64] = &[1.3, 0.7, -2.9, 5.1, 0.3];

fn decode(x: f64) -> (u64, i32) {
    let bits = x.to_bits();
    (bits & ((1 << 52) - 1) | 1 << 52, (bits >> 52 & 0x7ff) as i32 - 1075)
}

pub fn f(x: &[f64]) -> f64 {
    let logarithm = ((x[0] as f32).to_bits() as i32 - (127 << 23)) as f32 / 8388608.0;
    let fraction = (x[1].to_bits() & ((1 << 52) - 1)) as f64 / 2f64.powi(52);
    let negative = ((x[2].to_bits() << 12) >> 32) as f64 / 2f64.powi(32);
    let (mantissa, exponent) = black_box(decode(x[3]));
    let wider = f64::from((x[4] as f32).to_bits()) / 8388608.0;
    f64::from(logarithm) + fraction + negative + mantissa as f64 * 2f64.powi(exponent) + wider
}
