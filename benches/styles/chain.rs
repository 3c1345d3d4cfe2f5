//! A vector is multiplied by the square matrix `x` and squashed, again and again. The result is its overlap with the
//! starting vector. A gradient needs to keep a few vectors a step, and nothing as large as the matrix.
//!
//! needs: ndarray = "0.17"

use std::mem::swap;
use std::ops::{Index, IndexMut, Mul};

use autodiff::autodiff;
use ndarray::{Array1, ArrayView1, ArrayView2};

use super::mode::{Case, Style, dot, squash};
use crate::harness::Lcg;

const STEPS: usize = 240;
/// For the styles whose objective uses vector instructions, and would otherwise be too short to time well.
const MORE_STEPS: usize = 480;

pub const STYLES: &[Style] = &[
    ("baseline", || Case::new(setup(STEPS), baseline, d_baseline)),
    ("collect", || Case::new(setup(STEPS), collect, d_collect)),
    ("push", || Case::new(setup(STEPS), push, d_push)),
    ("history", || Case::new(setup(STEPS), history, d_history)),
    ("nested_vecs", || Case::new(setup(STEPS), nested_vecs, d_nested_vecs)),
    ("matrix_struct", || Case::new(setup(STEPS), matrix_struct, d_matrix_struct)),
    ("eight_lanes", || Case::new(setup(MORE_STEPS), eight_lanes, d_eight_lanes)),
    ("invariant_load", invariant_load_case),
    ("ndarray_dot", || Case::new(setup(MORE_STEPS), ndarray_dot, d_ndarray_dot)),
];

struct Data {
    size: usize,
    steps: usize,
    start: Vec<f64>,
}

fn setup(steps: usize) -> (Vec<f64>, Data) {
    let size = 128;
    let mut random = Lcg(2);
    let mut x = random.vector(size * size, -0.03, 0.03);
    x.iter_mut().step_by(size + 1).for_each(|diagonal| *diagonal += 0.9);
    (x, Data { size, steps, start: random.vector(size, -1.0, 1.0) })
}

/// Index loops over two local vectors that swap.
#[autodiff(d_baseline, Reverse, Duplicated, Const, Active)]
fn baseline(x: &[f64], data: &Data) -> f64 {
    let n = data.size;
    let (mut state, mut next) = (data.start.clone(), vec![0.0; n]);
    for _ in 0..data.steps {
        for i in 0..n {
            let mut sum = 0.0;
            for j in 0..n {
                sum += x[i * n + j] * state[j];
            }
            next[i] = squash(sum);
        }
        swap(&mut state, &mut next);
    }
    dot(&state, &data.start)
}

/// Each step collects a new vector.
#[autodiff(d_collect, Reverse, Duplicated, Const, Active)]
fn collect(x: &[f64], data: &Data) -> f64 {
    let mut state = data.start.clone();
    for _ in 0..data.steps {
        state = x.chunks_exact(data.size).map(|row| squash(dot(row, &state))).collect();
    }
    dot(&state, &data.start)
}

/// Each step pushes onto a new vector.
#[autodiff(d_push, Reverse, Duplicated, Const, Active)]
fn push(x: &[f64], data: &Data) -> f64 {
    let mut state = data.start.clone();
    for _ in 0..data.steps {
        let mut next = Vec::new();
        for row in x.chunks_exact(data.size) {
            next.push(squash(dot(row, &state)));
        }
        state = next;
    }
    dot(&state, &data.start)
}

/// Every state is kept in a `Vec<Vec<f64>>`, so nothing is overwritten.
#[autodiff(d_history, Reverse, Duplicated, Const, Active)]
fn history(x: &[f64], data: &Data) -> f64 {
    let mut states = vec![data.start.clone()];
    for _ in 0..data.steps {
        let last = states.last().unwrap();
        let next = x.chunks_exact(data.size).map(|row| squash(dot(row, last))).collect();
        states.push(next);
    }
    dot(states.last().unwrap(), &data.start)
}

/// The matrix is a `Vec<Vec<f64>>`, and the sums are made in memory.
#[autodiff(d_nested_vecs, Reverse, Duplicated, Const, Active)]
fn nested_vecs(x: &[f64], data: &Data) -> f64 {
    let n = data.size;
    let matrix: Vec<Vec<f64>> = x.chunks(n).map(<[f64]>::to_vec).collect();
    let mut state = data.start.clone();
    for _ in 0..data.steps {
        let mut next = vec![0.0; n];
        for i in 0..n {
            for j in 0..n {
                next[i] += matrix[i][j] * state[j];
            }
            next[i] = squash(next[i]);
        }
        state = next;
    }
    dot(&state, &data.start)
}

/// A matrix type with `Index` and `Mul`, whose vectors are matrices of one column.
#[autodiff(d_matrix_struct, Reverse, Duplicated, Const, Active)]
fn matrix_struct(x: &[f64], data: &Data) -> f64 {
    let matrix = Matrix { rows: data.size, columns: data.size, entries: x.to_vec() };
    let mut state = Matrix { rows: data.size, columns: 1, entries: data.start.clone() };
    for _ in 0..data.steps {
        state = &matrix * &state;
        state.entries.iter_mut().for_each(|entry| *entry = squash(*entry));
    }
    dot(&state.entries, &data.start)
}

struct Matrix {
    rows: usize,
    columns: usize,
    entries: Vec<f64>,
}

impl Index<(usize, usize)> for Matrix {
    type Output = f64;

    fn index(&self, (i, j): (usize, usize)) -> &f64 {
        &self.entries[i * self.columns + j]
    }
}

impl IndexMut<(usize, usize)> for Matrix {
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut f64 {
        &mut self.entries[i * self.columns + j]
    }
}

impl Mul for &Matrix {
    type Output = Matrix;

    fn mul(self, other: &Matrix) -> Matrix {
        let (rows, columns) = (self.rows, other.columns);
        let mut product = Matrix { rows, columns, entries: vec![0.0; rows * columns] };
        for i in 0..rows {
            for j in 0..columns {
                for k in 0..self.columns {
                    product[(i, j)] += self[(i, k)] * other[(k, j)];
                }
            }
        }
        product
    }
}

/// The dot product keeps eight partial sums, so that it vectorises.
#[autodiff(d_eight_lanes, Reverse, Duplicated, Const, Active)]
fn eight_lanes(x: &[f64], data: &Data) -> f64 {
    let (mut state, mut next) = (data.start.clone(), vec![0.0; data.size]);
    for _ in 0..data.steps {
        for (entry, row) in next.iter_mut().zip(x.chunks_exact(data.size)) {
            *entry = squash(dot_in_lanes(row, &state));
        }
        swap(&mut state, &mut next);
    }
    dot(&state, &data.start)
}

/// The length must be a multiple of eight.
fn dot_in_lanes(a: &[f64], b: &[f64]) -> f64 {
    let mut sums = [0.0; 8];
    for (a, b) in a.chunks_exact(8).zip(b.chunks_exact(8)) {
        for lane in 0..8 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum()
}

/// A matrix stored by columns is spread over the caller's slices, and the inner loop reads `state[i]` every time.
#[autodiff(d_invariant_load, Reverse, Duplicated, Const, Const, Const, Active)]
#[allow(clippy::needless_range_loop, reason = "the indexing is the style")]
fn invariant_load(x: &[f64], data: &Data, state: &mut [f64], sums: &mut [f64]) -> f64 {
    state.copy_from_slice(&data.start);
    for _ in 0..data.steps {
        sums.fill(0.0);
        let mut k = 0;
        for i in 0..data.size {
            for j in 0..data.size {
                sums[j] += x[k] * state[i];
                k += 1;
            }
        }
        for (entry, &sum) in state.iter_mut().zip(&*sums) {
            *entry = squash(sum);
        }
    }
    dot(state, &data.start)
}

fn invariant_load_case() -> Case {
    let (x, data) = setup(MORE_STEPS);
    let (state, sums) = (vec![0.0; data.size], vec![0.0; data.size]);
    Case::with_state(
        (x, (data, state, sums)),
        |x, (data, state, sums)| invariant_load(x, data, state, sums),
        |x, dx, (data, state, sums), seed| d_invariant_load(x, dx, data, state, sums, seed),
    )
}

/// The matrix-vector `dot` of ndarray.
#[autodiff(d_ndarray_dot, Reverse, Duplicated, Const, Active)]
fn ndarray_dot(x: &[f64], data: &Data) -> f64 {
    let matrix = ArrayView2::from_shape((data.size, data.size), x).unwrap();
    let mut state = Array1::from(data.start.clone());
    for _ in 0..data.steps {
        state = matrix.dot(&state).mapv(squash);
    }
    state.dot(&ArrayView1::from(&data.start))
}
