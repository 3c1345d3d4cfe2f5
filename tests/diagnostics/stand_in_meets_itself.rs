use autodiff::{grad, instead_of};

unsafe extern "C" {
    safe fn scalb(x: f64, exponent: f64) -> f64;
}

#[instead_of(unsafe "scalb")]
extern "C" fn scaled(x: f64, exponent: f64) -> f64 {
    if exponent == 0.0 { x } else { 2.0 * one_less(x, exponent) }
}

fn one_less(x: f64, exponent: f64) -> f64 {
    scalb(x, exponent - 1.0)
}

fn main() {
    assert_eq!(grad(|x: &f64| scalb(*x, 3.0), &1.5), 8.0);
}
