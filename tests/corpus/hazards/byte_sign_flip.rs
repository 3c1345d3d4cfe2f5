//! A float's sign is flipped in its last byte.
//! refused: integer arithmetic on the bits of a float: the bits are those of an active value

use std::hint::black_box;

pub const X: &[f64] = &[0.7];

pub fn f(x: &[f64]) -> f64 {
    let mut bytes = black_box(x[0].to_le_bytes());
    black_box(&mut bytes[..])[black_box(7)] ^= 0x80;
    f64::from_le_bytes(black_box(bytes)).sin()
}
