//! The derivative of a scalar function at many points, checked and timed against its formula.

use std::hint::black_box;

use super::kernel::{f, formula};
use crate::harness::{Work, direction, distance, largest, time};

/// Few enough to stay in the first cache.
const POINTS: usize = 1024;
const PASSES: usize = 100;

#[autodiff::autodiff(reverse, Reverse, Active, ActiveOnly)]
#[autodiff::autodiff(forward, Forward, Dual, DualOnly)]
fn wrapped(x: f64) -> f64 {
    f(x)
}

fn tabulate(points: &[f64], slopes: &mut [f64], slope: impl Fn(f64) -> f64) -> f64 {
    for _ in 0..PASSES {
        for (out, &x) in black_box(&mut *slopes).iter_mut().zip(black_box(points)) {
            *out = slope(x);
        }
    }
    slopes[0]
}

pub fn perform(task: &str, _large: bool) -> Vec<f64> {
    let points = direction(POINTS, 1);
    let works: [Work; 4] = [
        &|out| tabulate(&points, out, formula),
        &|out| tabulate(&points, out, |x| reverse(x, 1.0)),
        &|out| tabulate(&points, out, |x| forward(x, 1.0)),
        &|out| tabulate(&points, out, |x| autodiff::grad(|x: &f64| f(*x), &x)),
    ];
    match task {
        "error" => {
            let [expected, generated @ ..] = works.map(|work| {
                let mut slopes = vec![0.0; POINTS];
                work(&mut slopes);
                slopes
            });
            vec![largest(generated.map(|slopes| distance(&slopes, &expected)))]
        }
        "time" => time(&works, POINTS),
        _ => panic!("unknown task {task}"),
    }
}
