//! Exponents, signs, indices, hashes and checksums become floats, and have no slope.

use std::hash::{DefaultHasher, Hasher};
use std::hint::black_box;

pub const X: &[f64] = &[0.7, -1.1];
pub const GRADIENT: &[f64] = &[1.0, 1.0];

fn steps(x: f64) -> f64 {
    let (bits, single) = (x.to_bits(), (x as f32).to_bits());
    let exponents = black_box((bits >> 52 & 0x7ff) as i32 - 1023) as f64 + (single >> 23) as f64;
    let short = f64::from(black_box((bits >> 48) as i16 >> 4));
    let mixed = (bits ^ bits >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let noise = (black_box(mixed) >> 11) as f64 + black_box(mixed >> 8) as f64;
    let mut hasher = DefaultHasher::new();
    hasher.write_u64(bits);
    let sum: u32 = black_box(x.to_le_bytes()).iter().map(|&byte| u32::from(byte)).sum();
    let small = (bits >> 63) as f64 + (bits >> 44 & 0xff) as f64 + (bits % 7) as f64;
    exponents + short + small + f64::from(sum) + 1e-19 * (noise + hasher.finish() as f64)
}

pub fn f(x: &[f64]) -> f64 {
    x.iter().map(|&x| x + steps(x)).sum()
}
