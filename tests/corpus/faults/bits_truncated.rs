//! Dropping the low half of a float rounds it, in a register and through memory.
//! tolerance: 1e-4

use std::hint::black_box;

pub const X: &[f64] = &[0.7, 1.1];
pub const GRADIENT: &[f64] = &[1.0, 1.0];

pub fn f(x: &[f64]) -> f64 {
    let high = f64::from_bits(x[0].to_bits() & !0xffff_ffff);
    let halves: Vec<u16> = (0..70_000).map(|_| ((x[1] as f32).to_bits() >> 16) as u16).collect();
    let widen = |&half: &u16| f64::from(f32::from_bits(u32::from(half) << 16));
    (x[0] - high) + 3.0 * high + x[1] + black_box(halves).iter().map(widen).sum::<f64>()
}
