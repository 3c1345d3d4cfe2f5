//! Adding a number whose last digit counts one rounds only if it is taken away again, or masked off.
//! tolerance: 1e-3

use std::hint::black_box;

pub const X: &[f64] = &[2.25, 2.25, 2.25, 2.25, 2.25, 2.25, 2.25, 2.25];
pub const GRADIENT: &[f64] = &[1.0, 1.0, -1.0, 0.0, 0.0, 0.0, 0.0, 0.0];

const SINGLE: f32 = 12582912.0;
const DOUBLE: f64 = 6755399441055744.0;

pub fn f(x: &[f64]) -> f64 {
    let offsets = f64::from(x[0] as f32 + SINGLE) + f64::from(x[1] as f32 - SINGLE);
    let twice = f64::from((SINGLE - x[2] as f32) + SINGLE);
    let rounded = ((x[3] + DOUBLE) - DOUBLE) + (black_box(x[4] + DOUBLE) - DOUBLE);
    let fused = x[5].mul_add(1.5, DOUBLE + 1023.0) - (DOUBLE + 1023.0);
    let power = f64::from_bits((x[6] + (DOUBLE + 1023.0)).to_bits() << 52);
    offsets + twice + rounded + fused + power + f64::from((x[7] + DOUBLE).to_bits() as i32)
}
