//! The vector instructions of WebAssembly that LLVM does not spell in generic IR.
//! cpu: simd128

use std::arch::wasm32::*;

pub const X: &[f64] = &[0.9, 1.7, -0.6, 2.3];

#[target_feature(enable = "simd128")]
fn lanes(x: &[f64]) -> f64 {
    let (a, b) = (f64x2(x[0], x[1]), f64x2(x[2], x[3]));
    let is_less = f64x2_lt(a, b);
    let swap = std::hint::black_box(u8x16(8, 9, 10, 11, 12, 13, 14, 15, 99, 99, 99, 99, 99, 99, 99, 99));
    let vectors = [
        v128_bitselect(f64x2_mul(a, a), f64x2_neg(b), is_less),
        f64x2_min(a, b),
        f64x2_pmax(a, b),
        f64x2_mul(f64x2_nearest(a), f64x2_sqrt(f64x2_abs(b))),
        u8x16_swizzle(a, swap),
        if v128_any_true(is_less) && i64x2_bitmask(b) == 1 { f64x2_div(a, b) } else { a },
    ];
    let weighed = |(at, &it)| (at + 1) as f64 * (f64x2_extract_lane::<0>(it) + 0.3 * f64x2_extract_lane::<1>(it));
    vectors.iter().enumerate().map(weighed).sum()
}

pub fn f(x: &[f64]) -> f64 {
    lanes(x)
}
