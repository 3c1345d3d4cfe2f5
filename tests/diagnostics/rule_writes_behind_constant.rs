use std::cell::RefCell;
use std::hint::black_box;

use autodiff::{autodiff, rule};

#[rule(logged_forward, Forward, Const, Dual, Dual)]
fn logged(log: &RefCell<Vec<f64>>, x: f64) -> f64 {
    log.borrow_mut()[0] = 0.0;
    x
}

fn logged_forward(_: &RefCell<Vec<f64>>, _: f64, dx: f64, _: &f64) -> f64 {
    dx
}

#[autodiff(d_total, Forward, Dual, Dual)]
fn total(x: f64) -> f64 {
    let log = RefCell::new(vec![x; black_box(4)]);
    logged(&log, x) + log.borrow().iter().sum::<f64>()
}

fn main() {
    d_total(black_box(1.5), 1.0);
}
