use std::panic::{catch_unwind, resume_unwind};

use autodiff::autodiff;

#[inline(never)]
fn checked_root(x: f64) -> f64 {
    if x < 0.0 {
        resume_unwind(Box::new("negative"));
    }
    x.sqrt()
}

#[autodiff(d_root, Reverse, Active, Active)]
fn root(x: f64) -> f64 {
    catch_unwind(|| checked_root(x)).unwrap_or(x)
}

fn main() {
    assert_eq!(d_root(std::hint::black_box(4.0), 1.0), (2.0, 0.25));
    d_root(std::hint::black_box(-4.0), 1.0);
}
