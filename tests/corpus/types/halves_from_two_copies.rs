//! Joins the halves of a float that reach the join by different routes, as an enum's payload may.

use std::hint::black_box;

pub const X: &[f64] = &[0.717, 0.415, 0.261];

pub fn f(x: &[f64]) -> f64 {
    let (mut low, mut high) = (1u64, black_box(0u64));
    for value in x {
        if *value > 0.3 {
            low = value.to_bits();
            high = low & 0xffff_ffff_0000_0000;
        }
    }
    f64::from_bits(high | low & 0xffff_ffff) * x[2]
}
