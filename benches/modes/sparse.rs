//! The sparse Jacobian of diffusion with a kernel's reaction on a square grid, checked against its
//! formula. It and the search for its pattern are timed against the residual.

use std::hint::black_box;

use autodiff::{Pattern, sparse_jacobian, sparsity};

use super::kernel::{reaction, slope};
use crate::harness::{Work, direction, largest, peak, time};

fn residual(u: &[f64], side: usize) -> Vec<f64> {
    let area = ((side + 1) as f64).powi(-2);
    let mut r = vec![0.0; side * side];
    for i in 0..side {
        for j in 0..side {
            let at = i * side + j;
            let north = if i > 0 { u[at - side] } else { 0.0 };
            let south = if i + 1 < side { u[at + side] } else { 0.0 };
            let west = if j > 0 { u[at - 1] } else { 0.0 };
            let east = if j + 1 < side { u[at + 1] } else { 0.0 };
            r[at] = north + south + west + east - 4.0 * u[at] + area * reaction(u[at]);
        }
    }
    r
}

pub fn perform(task: &str, large: bool) -> Vec<f64> {
    let (task, factor) = task.strip_suffix("-tenfold").map_or((task, 1.0), |task| (task, 10.0));
    let unknowns: f64 = factor * if large { 360_000.0 } else { 90_000.0 };
    let side = black_box(unknowns.sqrt().round() as usize);
    let u = direction(side * side, 1);
    let f = |u: &[f64]| residual(u, side);
    // A pattern is coloured when it is first used.
    let find = || {
        let pattern = sparsity(f, &u);
        (pattern.colours() as f64, pattern)
    };
    let fill = |pattern: &Pattern| sparse_jacobian(f, &u, pattern);
    match task {
        "error" => {
            let (matrix, area) = (fill(&find().1), ((side + 1) as f64).powi(-2));
            assert_eq!(matrix.nonzeros(), 5 * side * side - 4 * side);
            let expected = |i: usize, j: usize| match (i / side).abs_diff(j / side)
                + (i % side).abs_diff(j % side)
            {
                0 => area * slope(u[i]) - 4.0,
                1 => 1.0,
                _ => f64::NAN,
            };
            vec![largest(matrix.triplets().map(|(i, j, value)| value - expected(i, j)))]
        }
        "time" => {
            let (colours, pattern) = find();
            let works: [Work; 3] =
                [&|_| black_box(f(&u))[0], &|_| black_box(fill(&pattern)).values()[0], &|_| {
                    find().0
                }];
            // Each is timed by itself, as a solver would repeat it.
            [colours].into_iter().chain(works.map(|work| time(&[work], 0)[0])).collect()
        }
        "peak" => vec![peak(&|_| fill(&find().1).values()[0], 0)],
        _ => panic!("unknown task {task}"),
    }
}
