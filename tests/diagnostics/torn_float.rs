use std::hint::black_box;

use autodiff::autodiff;

#[autodiff(d_splice, Reverse, Active, Active, Active)]
fn splice(x: f64, y: f64) -> f64 {
    let mut bytes = black_box(x.to_le_bytes());
    bytes[..4].copy_from_slice(&y.to_le_bytes()[..4]);
    f64::from_le_bytes(black_box(bytes))
}

fn main() {
    d_splice(1.5, 2.5, 1.0);
}
