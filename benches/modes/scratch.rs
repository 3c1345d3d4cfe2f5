//! As `reverse`, but the caller owns the kernel's scratch buffers.

use std::cell::RefCell;
use std::hint::black_box;

use super::kernel::{Data, Scratch, by_hand, objective_in, setup};
use crate::harness::{Work, measure_kernel};

#[autodiff::autodiff(gradient, Reverse, Duplicated, Const, Const, Active)]
fn wrapped(x: &[f64], data: &Data, scratch: &mut Scratch) -> f64 {
    objective_in(x, data, scratch)
}

pub fn perform(task: &str, large: bool) -> Vec<f64> {
    let (x, data) = black_box(setup(large));
    let scratch = RefCell::new(black_box(Scratch::new(&data)));
    let primal: Work = &|_| objective_in(&x, &data, &mut scratch.borrow_mut());
    let generated: Work = &|dx| gradient(&x, dx, &data, &mut scratch.borrow_mut(), 1.0);
    measure_kernel(task, x.len(), [primal, &|dx| by_hand(&x, dx, &data), generated])
}
