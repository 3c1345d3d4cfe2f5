//! A kernel's gradient, checked and timed against its hand-derived adjoint.

use std::hint::black_box;

use super::kernel::{Data, by_hand, objective, setup};
use crate::harness::{Work, distance, evaluate, largest, peak, time};

#[autodiff::autodiff(gradient, Reverse, Duplicated, Const, Active)]
fn wrapped(x: &[f64], data: &Data) -> f64 {
    objective(x, data)
}

pub fn perform(task: &str, large: bool) -> Vec<f64> {
    let (x, data) = black_box(setup(large));
    let primal: Work = &|_| objective(&x, &data);
    let manual: Work = &|dx| by_hand(&x, dx, &data);
    let generated: Work = &|dx| gradient(&x, dx, &data, 1.0);
    match task {
        "error" => {
            let (value, actual) = evaluate(generated, x.len());
            let (manual_value, expected) = evaluate(manual, x.len());
            let values = distance(&[value, manual_value], &[primal(&mut []); 2]);
            vec![largest([values, distance(&actual, &expected)])]
        }
        "results" => {
            let (value, dx) = evaluate(generated, x.len());
            [vec![value], dx].concat()
        }
        "time" => time(&[primal, manual, generated], x.len()),
        "gradient-peak" => vec![peak(generated, x.len())],
        "objective-peak" => vec![peak(primal, x.len())],
        _ => panic!("unknown task {task}"),
    }
}
