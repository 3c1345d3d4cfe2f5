//! Heat spreads over a square grid with fixed edges, in explicit steps. `x` holds the rate, then the first grid, and
//! the result is the last grid's sum of squares. A gradient needs to keep at most one grid a step.
//!
//! needs: ndarray = "0.17"

use std::mem::swap;

use autodiff::{autodiff, checkpoint};
use ndarray::{Array2, s};

use super::mode::{Case, Style, dot};
use crate::harness::Lcg;

pub const STYLES: &[Style] = &[
    ("baseline", || Case::new(setup(), baseline, d_baseline)),
    ("clone_per_step", || Case::new(setup(), clone_per_step, d_clone_per_step)),
    ("new_vec_per_step", || Case::new(setup(), new_vec_per_step, d_new_vec_per_step)),
    ("push", || Case::new(setup(), push, d_push)),
    ("nested_vecs", || Case::new(setup(), nested_vecs, d_nested_vecs)),
    ("caller_vecs", caller_vecs_case),
    ("solver_method", solver_method_case),
    ("checkpoint_per_step", || Case::new(setup(), checkpoint_per_step, d_checkpoint_per_step)),
    ("ndarray_slices", || Case::new(setup(), ndarray_slices, d_ndarray_slices)),
];

struct Data {
    side: usize,
    steps: usize,
}

fn setup() -> (Vec<f64>, Data) {
    let data = Data { side: 128, steps: 190 };
    let mut x = Lcg(3).vector(1 + data.side * data.side, 0.0, 1.0);
    x[0] = 0.1;
    (x, data)
}

/// Writes the inside of `next`, and leaves its edges alone.
fn step(u: &[f64], next: &mut [f64], n: usize, rate: f64) {
    for i in 1..n - 1 {
        for j in 1..n - 1 {
            let c = i * n + j;
            next[c] = u[c] + rate * (u[c - 1] + u[c + 1] + u[c - n] + u[c + n] - 4.0 * u[c]);
        }
    }
}

/// Two local grids that swap.
#[autodiff(d_baseline, Reverse, Duplicated, Const, Active)]
fn baseline(x: &[f64], data: &Data) -> f64 {
    let (mut u, mut next) = (x[1..].to_vec(), x[1..].to_vec());
    for _ in 0..data.steps {
        step(&u, &mut next, data.side, x[0]);
        swap(&mut u, &mut next);
    }
    dot(&u, &u)
}

/// Each step reads from a clone of the grid.
#[autodiff(d_clone_per_step, Reverse, Duplicated, Const, Active)]
fn clone_per_step(x: &[f64], data: &Data) -> f64 {
    let mut u = x[1..].to_vec();
    for _ in 0..data.steps {
        let old = u.clone();
        step(&old, &mut u, data.side, x[0]);
    }
    dot(&u, &u)
}

/// Each step writes into a new grid of zeros, which makes the edges cold.
#[autodiff(d_new_vec_per_step, Reverse, Duplicated, Const, Active)]
fn new_vec_per_step(x: &[f64], data: &Data) -> f64 {
    let mut u = x[1..].to_vec();
    for _ in 0..data.steps {
        let mut next = vec![0.0; u.len()];
        step(&u, &mut next, data.side, x[0]);
        u = next;
    }
    dot(&u, &u)
}

/// Each step pushes every cell onto a new grid, with a branch for the edges.
#[autodiff(d_push, Reverse, Duplicated, Const, Active)]
fn push(x: &[f64], data: &Data) -> f64 {
    let n = data.side;
    let mut u = x[1..].to_vec();
    for _ in 0..data.steps {
        let mut next = Vec::with_capacity(n * n);
        for i in 0..n {
            for j in 0..n {
                let c = i * n + j;
                next.push(if i == 0 || j == 0 || i == n - 1 || j == n - 1 {
                    u[c]
                } else {
                    u[c] + x[0] * (u[c - 1] + u[c + 1] + u[c - n] + u[c + n] - 4.0 * u[c])
                });
            }
        }
        u = next;
    }
    dot(&u, &u)
}

/// The grids are `Vec<Vec<f64>>`.
#[autodiff(d_nested_vecs, Reverse, Duplicated, Const, Active)]
fn nested_vecs(x: &[f64], data: &Data) -> f64 {
    let n = data.side;
    let mut u: Vec<Vec<f64>> = x[1..].chunks(n).map(<[f64]>::to_vec).collect();
    let mut next = u.clone();
    for _ in 0..data.steps {
        for i in 1..n - 1 {
            for j in 1..n - 1 {
                next[i][j] = u[i][j]
                    + x[0]
                        * (u[i][j - 1] + u[i][j + 1] + u[i - 1][j] + u[i + 1][j] - 4.0 * u[i][j]);
            }
        }
        swap(&mut u, &mut next);
    }
    u.iter().map(|row| dot(row, row)).sum()
}

/// The caller owns the grids, and passes each as a `Const` `&mut Vec<f64>`.
#[autodiff(d_caller_vecs, Reverse, Duplicated, Const, Const, Const, Active)]
fn caller_vecs(x: &[f64], data: &Data, u: &mut Vec<f64>, next: &mut Vec<f64>) -> f64 {
    u.copy_from_slice(&x[1..]);
    next.copy_from_slice(&x[1..]);
    for _ in 0..data.steps {
        step(u, next, data.side, x[0]);
        swap(u, next);
    }
    dot(u, u)
}

fn caller_vecs_case() -> Case {
    let (x, data) = setup();
    let (u, next) = (x[1..].to_vec(), x[1..].to_vec());
    Case::with_state(
        (x, (data, u, next)),
        |x, (data, u, next)| caller_vecs(x, data, u, next),
        |x, dx, (data, u, next), seed| d_caller_vecs(x, dx, data, u, next, seed),
    )
}

struct Solver {
    data: Data,
    u: Vec<f64>,
    next: Vec<f64>,
}

impl Solver {
    /// The grids are fields of a solver, and `&mut self` is `Const`.
    #[autodiff(d_run, Reverse, Const, Duplicated, Active)]
    fn run(&mut self, x: &[f64]) -> f64 {
        self.u.copy_from_slice(&x[1..]);
        self.next.copy_from_slice(&x[1..]);
        for _ in 0..self.data.steps {
            step(&self.u, &mut self.next, self.data.side, x[0]);
            swap(&mut self.u, &mut self.next);
        }
        dot(&self.u, &self.u)
    }
}

fn solver_method_case() -> Case {
    let (x, data) = setup();
    let solver = Solver { data, u: x[1..].to_vec(), next: x[1..].to_vec() };
    Case::with_state(
        (x, solver),
        |x, solver| solver.run(x),
        |x, dx, solver, seed| solver.d_run(x, dx, seed),
    )
}

/// Each step is a step of `checkpoint`, which trades a few more runs of the objective for memory.
#[autodiff(d_checkpoint_per_step, Reverse, Duplicated, Const, Active)]
fn checkpoint_per_step(x: &[f64], data: &Data) -> f64 {
    let mut grids = (x[1..].to_vec(), x[1..].to_vec());
    checkpoint(&mut grids, data.steps, 20, |(u, next), _| {
        step(u, next, data.side, x[0]);
        swap(u, next);
    });
    dot(&grids.0, &grids.0)
}

/// Arithmetic on shifted slices of an ndarray.
#[autodiff(d_ndarray_slices, Reverse, Duplicated, Const, Active)]
#[allow(clippy::reversed_empty_ranges, reason = "in `s!` a negative end counts from the back")]
fn ndarray_slices(x: &[f64], data: &Data) -> f64 {
    let mut u = Array2::from_shape_vec((data.side, data.side), x[1..].to_vec()).unwrap();
    for _ in 0..data.steps {
        let (left, right) = (u.slice(s![1..-1, ..-2]), u.slice(s![1..-1, 2..]));
        let (above, below) = (u.slice(s![..-2, 1..-1]), u.slice(s![2.., 1..-1]));
        let laplacian = &left + &right + above + below - &u.slice(s![1..-1, 1..-1]) * 4.0;
        u.slice_mut(s![1..-1, 1..-1]).scaled_add(x[0], &laplacian);
    }
    u.iter().map(|value| value * value).sum()
}
