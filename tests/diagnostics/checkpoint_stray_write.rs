use std::cell::Cell;

use autodiff::{autodiff, checkpoint};

#[autodiff(d_total, Reverse, Active, Active)]
fn total(rate: f64) -> f64 {
    let sum = Cell::new(0.0);
    checkpoint(&mut 1.0, 100, 5, |amount: &mut f64, _| {
        *amount *= rate;
        sum.set(sum.get() + *amount);
    });
    sum.get()
}

fn main() {
    d_total(std::hint::black_box(0.5), 1.0);
}
