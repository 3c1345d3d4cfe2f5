//! The gradient of a program that has no adjoint, checked against finite differences and timed
//! against the program.

use std::hint::black_box;

use super::kernel::{Data, objective, setup};
use crate::harness::measure_program;

#[autodiff::autodiff(gradient, Reverse, Duplicated, Const, Active)]
fn wrapped(x: &[f64], data: &Data) -> f64 {
    objective(x, data)
}

pub fn perform(task: &str, large: bool) -> Vec<f64> {
    let (x, data) = black_box(setup(large));
    measure_program(task, &x, &|x| objective(x, &data), &|dx| gradient(&x, dx, &data, 1.0))
}
