//! A kernel's Hessian times a vector, checked against finite differences of its hand-derived
//! adjoint and timed against its gradient.
//! tolerance: 1e-6

use std::hint::black_box;

use autodiff::{grad, hvp};

use super::kernel::{by_hand, objective, setup};
use crate::harness::{at_best_step, direction, distance, evaluate, largest, time};

pub fn perform(task: &str, large: bool) -> Vec<f64> {
    let (x, data) = black_box(setup(large));
    let v = black_box(direction(x.len(), 1));
    let gradient = || grad(|x: &[f64]| objective(x, &data), &x[..]);
    let product = || hvp(|x: &[f64]| objective(x, &data), &x[..], &v[..]);
    match task {
        "error" => {
            let adjoint = |x: &[f64]| evaluate(&|dx| by_hand(x, dx, &data), x.len()).1;
            let actual = product();
            let error = at_best_step(&x, &v, |ahead, behind, apart| {
                let pairs = adjoint(ahead).into_iter().zip(adjoint(behind));
                distance(&actual, &pairs.map(|(a, b)| (a - b) / apart).collect::<Vec<_>>())
            });
            vec![largest([distance(&gradient(), &adjoint(&x)), error])]
        }
        "time" => time(&[&|_| black_box(gradient())[0], &|_| black_box(product())[0]], 0),
        _ => panic!("unknown task {task}"),
    }
}
