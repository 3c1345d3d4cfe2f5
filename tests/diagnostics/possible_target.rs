use std::hint::black_box;

use autodiff::autodiff;

unsafe extern "C" {
    fn scalb(x: f64, exponent: f64) -> f64;
}

fn square(x: f64) -> f64 {
    x * x
}

fn scaled(x: f64) -> f64 {
    2.0 * unsafe { scalb(x, 3.0) }
}

#[autodiff(d_apply, Reverse, Const, Active, Active)]
fn apply(f: fn(f64) -> f64, x: f64) -> f64 {
    f(x)
}

fn main() {
    assert_eq!(d_apply(black_box(square), 3.0, 1.0), (9.0, 6.0));
    d_apply(black_box(scaled), 3.0, 1.0);
}
