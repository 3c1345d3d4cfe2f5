use std::cell::Cell;

use autodiff::{autodiff, checkpoint};

#[autodiff(d_walk, Reverse, Active, Active)]
fn walk(spread: f64) -> f64 {
    let (mut position, seed) = (0.0, Cell::new(1_u32));
    checkpoint(&mut position, 100, 5, |position, _| {
        seed.set(seed.get() * 7 % 31);
        *position += spread * f64::from(seed.get());
    });
    position
}

fn main() {
    d_walk(std::hint::black_box(0.5), 1.0);
}
