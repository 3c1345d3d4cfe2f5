use std::cell::Cell;
use std::hint::black_box;

use autodiff::{autodiff, rule};

#[rule(logged_forward, Forward, Const, Dual, Dual)]
fn logged(last: &Cell<f64>, x: f64) -> f64 {
    last.set(0.0);
    x
}

fn logged_forward(_: &Cell<f64>, _: f64, dx: f64, _: &f64) -> f64 {
    dx
}

#[autodiff(d_total, Forward, Const, Dual, Dual)]
fn total(last: &Cell<f64>, x: f64) -> f64 {
    last.set(x);
    logged(last, x) + last.get()
}

fn main() {
    d_total(black_box(&Cell::new(0.0)), black_box(1.5), 1.0);
}
