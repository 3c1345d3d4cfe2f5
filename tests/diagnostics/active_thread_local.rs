use std::cell::Cell;

use autodiff::autodiff;

thread_local!(static LAST: Cell<f64> = const { Cell::new(0.0) });

#[autodiff(d_remember, Reverse, Active, Active)]
fn remember(x: f64) -> f64 {
    LAST.set(x * x);
    x
}

fn main() {
    d_remember(std::hint::black_box(1.5), 1.0);
    std::hint::black_box(LAST.get());
}
