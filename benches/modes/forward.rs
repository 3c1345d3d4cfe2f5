//! A kernel's slope in one dense direction, checked against its hand-derived adjoint and timed
//! against its objective.

use std::hint::black_box;

use super::kernel::{Data, by_hand, objective, setup};
use crate::harness::{direction, evaluate, largest, slope_error, time};

#[autodiff::autodiff(tangent, Forward, Dual, Const, Dual)]
fn wrapped(x: &[f64], data: &Data) -> f64 {
    objective(x, data)
}

pub fn perform(task: &str, large: bool) -> Vec<f64> {
    let (x, data) = black_box(setup(large));
    let v = black_box(direction(x.len(), 1));
    match task {
        "error" => {
            let (_, dx) = evaluate(&|dx| by_hand(&x, dx, &data), x.len());
            let (value, slope) = tangent(&x, &v, &data);
            vec![largest([value / objective(&x, &data) - 1.0, slope_error(slope, &dx, &v)])]
        }
        "time" => time(&[&|_| objective(&x, &data), &|_| black_box(tangent(&x, &v, &data)).1], 0),
        _ => panic!("unknown task {task}"),
    }
}
