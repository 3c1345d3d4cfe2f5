//! The gradient of a program that has no adjoint, checked against finite differences and timed
//! against the program.

use std::hint::black_box;

use super::kernel::{Data, objective, setup};
use crate::harness::{Work, at_best_step, direction, evaluate, largest, peak, slope_error, time};

#[autodiff::autodiff(gradient, Reverse, Duplicated, Const, Active)]
fn wrapped(x: &[f64], data: &Data) -> f64 {
    objective(x, data)
}

pub fn perform(task: &str, large: bool) -> Vec<f64> {
    let (x, data) = black_box(setup(large));
    let primal: Work = &|_| objective(&x, &data);
    let generated: Work = &|dx| gradient(&x, dx, &data, 1.0);
    match task {
        "error" => {
            let (value, dx) = evaluate(generated, x.len());
            let v = direction(x.len(), 1);
            let error = at_best_step(&x, &v, |ahead, behind, apart| {
                slope_error((objective(ahead, &data) - objective(behind, &data)) / apart, &dx, &v)
            });
            vec![largest([value / primal(&mut []) - 1.0, error])]
        }
        "time" => time(&[primal, generated], x.len()),
        "gradient-peak" => vec![peak(generated, x.len())],
        "objective-peak" => vec![peak(primal, x.len())],
        _ => panic!("unknown task {task}"),
    }
}
