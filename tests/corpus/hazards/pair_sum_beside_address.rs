//! A sum doubles an `f32` in a word that could also have held an address.
//! tolerance: 1e-3
//! refused: integer arithmetic on the bits of a float: the bits are those of an active value

use std::hint::black_box;
use std::ptr;

pub const X: &[f64] = &[1.3];

pub fn f(x: &[f64]) -> f64 {
    let pair = u64::from(2f32.to_bits()) << 32 | u64::from((x[0] as f32).to_bits());
    let words = black_box(vec![pair, ptr::from_ref(&x[0]).expose_provenance() as u64]);
    let doubled = black_box(words[black_box(0)] + (1 << 23));
    // SAFETY: the second word is the address of the input.
    f64::from(f32::from_bits(doubled as u32)) + unsafe { *ptr::with_exposed_provenance::<f64>(words[1] as usize) }
}
