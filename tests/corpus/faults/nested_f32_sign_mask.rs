//! A second derivative through the sign flip of an `f32` by a run-time mask.

use std::hint::black_box;

fn f(x: &[f64]) -> f64 {
    let t = x[0] as f32;
    f32::from_bits((t * t).to_bits() ^ black_box(1u32 << 31)) as f64
}

pub fn main() {
    assert_eq!(autodiff::hvp(f, &[0.5][..], &[1.0]), [-2.0]);
    let slope = |x: &[f64]| autodiff::jvp(f, x, &[1.0]).1;
    assert_eq!(autodiff::grad(slope, &[0.5][..]), [-2.0]);
}
