//! A kernel's slopes in eight directions from one call, checked against its hand-derived adjoint
//! and timed against eight calls.

use std::hint::black_box;

use super::kernel::{Data, by_hand, objective, setup};
use crate::harness::{direction, evaluate, largest, slope_error, time};

#[autodiff::autodiff(single, Forward, Dual, Const, Dual)]
#[autodiff::autodiff(batch, Forward, 8, Dual, Const, Dual)]
fn wrapped(x: &[f64], data: &Data) -> f64 {
    objective(x, data)
}

pub fn perform(task: &str, large: bool) -> Vec<f64> {
    let (x, data) = black_box(setup(large));
    let directions = black_box([1, 2, 3, 4, 5, 6, 7, 8].map(|seed| direction(x.len(), seed)));
    let [a, b, c, d, e, f, g, h] = &directions;
    let together = || batch(&x, a, b, c, d, e, f, g, h, &data);
    let apart = || directions.each_ref().map(|v| single(&x, v, &data));
    match task {
        "error" => {
            let (_, dx) = evaluate(&|dx| by_hand(&x, dx, &data), x.len());
            let [value, slopes @ ..] = together();
            let slopes = slopes.into_iter().chain(apart().map(|(_, slope)| slope));
            let errors = slopes.zip(directions.iter().cycle()).map(|(s, v)| slope_error(s, &dx, v));
            vec![largest(errors.chain([value / objective(&x, &data) - 1.0]))]
        }
        "time" => time(&[&|_| black_box(apart())[0].1, &|_| black_box(together())[1]], 0),
        _ => panic!("unknown task {task}"),
    }
}
