//! A kernel's gradient, checked and timed against its hand-derived adjoint.

use std::hint::black_box;

use super::kernel::{Data, by_hand, objective, setup};
use crate::harness::measure_kernel;

#[autodiff::autodiff(gradient, Reverse, Duplicated, Const, Active)]
fn wrapped(x: &[f64], data: &Data) -> f64 {
    objective(x, data)
}

pub fn perform(task: &str, large: bool) -> Vec<f64> {
    let (x, data) = black_box(setup(large));
    let (primal, manual) = (|_: &mut _| objective(&x, &data), |dx: &mut _| by_hand(&x, dx, &data));
    measure_kernel(task, x.len(), [&primal, &manual, &|dx| gradient(&x, dx, &data, 1.0)])
}
