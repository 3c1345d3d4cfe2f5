//! The squared error of a network with one hidden layer, summed over independent records. `x` holds the hidden
//! units' weights, then the output's. No style needs a tape that grows with the work done on all the records.

use std::cell::RefCell;
use std::slice::ChunksExact;

use autodiff::autodiff;

use super::mode::{Case, Style, dot, squash};
use crate::harness::Lcg;

pub const STYLES: &[Style] = &[
    ("baseline", || Case::new(setup(), baseline, d_baseline)),
    ("root_of_sum", || Case::new(setup(), root_of_sum, d_root_of_sum)),
    ("log_of_sum", || Case::new(setup(), log_of_sum, d_log_of_sum)),
    ("out_parameter", out_parameter_case),
    ("early_return", || Case::new(setup(), early_return, d_early_return)),
    ("formatted_error", || Case::new(setup(), formatted_error, d_formatted_error)),
    ("push", || Case::new(setup(), push, d_push)),
    ("clear_and_push", || Case::new(setup(), clear_and_push, d_clear_and_push)),
    ("collect", || Case::new(setup(), collect, d_collect)),
    ("nested_vecs", || Case::new(setup(), nested_vecs, d_nested_vecs)),
    ("refcell_scratch", || Case::new(setup(), refcell_scratch, d_refcell_scratch)),
    ("invariant_load", invariant_load_case),
];

struct Data {
    inputs: usize,
    units: usize,
    rows: Vec<f64>,
    nested_rows: Vec<Vec<f64>>,
    targets: Vec<f64>,
    scratch: RefCell<Vec<f64>>,
}

fn setup() -> (Vec<f64>, Data) {
    let (count, inputs, units) = (20_000, 16, 32);
    let mut random = Lcg(1);
    let rows = random.vector(count * inputs, -1.0, 1.0);
    let nested_rows = rows.chunks(inputs).map(<[f64]>::to_vec).collect();
    let targets = random.vector(count, -1.0, 1.0);
    let data =
        Data { inputs, units, rows, nested_rows, targets, scratch: RefCell::new(vec![0.0; units]) };
    (random.vector(units * inputs + units, -0.5, 0.5), data)
}

impl Data {
    fn records(&self) -> impl Iterator<Item = (&[f64], &f64)> {
        self.rows.chunks_exact(self.inputs).zip(&self.targets)
    }

    /// Splits the parameters into each hidden unit's weights, and the output's.
    fn layers<'x>(&self, x: &'x [f64]) -> (ChunksExact<'x, f64>, &'x [f64]) {
        let (hidden, output) = x.split_at(self.units * self.inputs);
        (hidden.chunks_exact(self.inputs), output)
    }
}

fn predict(x: &[f64], row: &[f64], data: &Data) -> f64 {
    let (units, output) = data.layers(x);
    units.zip(output).map(|(unit, weight)| weight * squash(dot(unit, row))).sum()
}

fn squared_error(x: &[f64], data: &Data) -> f64 {
    data.records().map(|(row, target)| (predict(x, row, data) - target).powi(2)).sum()
}

/// Iterators that return the sum as it is.
#[autodiff(d_baseline, Reverse, Duplicated, Const, Active)]
fn baseline(x: &[f64], data: &Data) -> f64 {
    squared_error(x, data)
}

/// The root of the mean, whose slope is not known until the loop ends.
#[autodiff(d_root_of_sum, Reverse, Duplicated, Const, Active)]
fn root_of_sum(x: &[f64], data: &Data) -> f64 {
    (squared_error(x, data) / data.targets.len() as f64).sqrt()
}

/// The logarithm of the sum.
#[autodiff(d_log_of_sum, Reverse, Duplicated, Const, Active)]
fn log_of_sum(x: &[f64], data: &Data) -> f64 {
    squared_error(x, data).ln()
}

/// The sum leaves through a `&mut` parameter.
#[autodiff(d_out_parameter, Reverse, Duplicated, Const, Duplicated)]
fn out_parameter(x: &[f64], data: &Data, out: &mut f64) {
    *out = squared_error(x, data);
}

fn out_parameter_case() -> Case {
    Case::new(
        setup(),
        |x, data| {
            let mut out = 0.0;
            out_parameter(x, data, &mut out);
            out
        },
        |x, dx, data, mut seed| {
            let mut out = 0.0;
            d_out_parameter(x, dx, data, &mut out, &mut seed);
            out
        },
    )
}

/// The loop has a second exit, which is never taken.
#[autodiff(d_early_return, Reverse, Duplicated, Const, Active)]
fn early_return(x: &[f64], data: &Data) -> f64 {
    let mut total = 0.0;
    for (row, target) in data.records() {
        let prediction = predict(x, row, data);
        if !prediction.is_finite() {
            return f64::INFINITY;
        }
        total += (prediction - target).powi(2);
    }
    total
}

/// The loop may return `Err(format!(…))`, and never does.
#[autodiff(d_formatted_error, Reverse, Duplicated, Const, Active)]
fn formatted_error(x: &[f64], data: &Data) -> f64 {
    checked_error(x, data).unwrap_or(f64::INFINITY)
}

fn checked_error(x: &[f64], data: &Data) -> Result<f64, String> {
    let mut total = 0.0;
    for (index, (row, target)) in data.records().enumerate() {
        let prediction = predict(x, row, data);
        if !prediction.is_finite() {
            return Err(format!("no prediction for record {index}"));
        }
        total += (prediction - target).powi(2);
    }
    Ok(total)
}

/// Each record pushes its hidden values onto a new `Vec`.
#[autodiff(d_push, Reverse, Duplicated, Const, Active)]
fn push(x: &[f64], data: &Data) -> f64 {
    let mut total = 0.0;
    for (row, target) in data.records() {
        let (units, output) = data.layers(x);
        let mut hidden = Vec::new();
        for unit in units {
            hidden.push(squash(dot(unit, row)));
        }
        total += (dot(&hidden, output) - target).powi(2);
    }
    total
}

/// One `Vec` of hidden values is cleared and filled again for each record.
#[autodiff(d_clear_and_push, Reverse, Duplicated, Const, Active)]
fn clear_and_push(x: &[f64], data: &Data) -> f64 {
    let mut hidden = Vec::new();
    let mut total = 0.0;
    for (row, target) in data.records() {
        let (units, output) = data.layers(x);
        hidden.clear();
        for unit in units {
            hidden.push(squash(dot(unit, row)));
        }
        total += (dot(&hidden, output) - target).powi(2);
    }
    total
}

/// All predictions are collected first, and compared in a second loop.
#[autodiff(d_collect, Reverse, Duplicated, Const, Active)]
fn collect(x: &[f64], data: &Data) -> f64 {
    let predictions: Vec<f64> =
        data.rows.chunks_exact(data.inputs).map(|row| predict(x, row, data)).collect();
    predictions
        .iter()
        .zip(&data.targets)
        .map(|(prediction, target)| (prediction - target).powi(2))
        .sum()
}

/// Weights and records are `Vec<Vec<f64>>`, and each record collects its hidden values.
#[autodiff(d_nested_vecs, Reverse, Duplicated, Const, Active)]
fn nested_vecs(x: &[f64], data: &Data) -> f64 {
    let (units, output) = data.layers(x);
    let units: Vec<Vec<f64>> = units.map(<[f64]>::to_vec).collect();
    let loss = |(row, target): (&Vec<f64>, &f64)| {
        let hidden: Vec<f64> = units.iter().map(|unit| squash(dot(unit, row))).collect();
        (dot(&hidden, output) - target).powi(2)
    };
    data.nested_rows.iter().zip(&data.targets).map(loss).sum()
}

/// The hidden values go to a `RefCell<Vec<f64>>` inside the constant data.
#[autodiff(d_refcell_scratch, Reverse, Duplicated, Const, Active)]
fn refcell_scratch(x: &[f64], data: &Data) -> f64 {
    let mut hidden = data.scratch.borrow_mut();
    let mut total = 0.0;
    for (row, target) in data.records() {
        let (units, output) = data.layers(x);
        for (value, unit) in hidden.iter_mut().zip(units) {
            *value = squash(dot(unit, row));
        }
        total += (dot(&hidden, output) - target).powi(2);
    }
    total
}

/// Weights stored by input are spread over the caller's slices, and the inner loop reads `input[i]` every time.
#[autodiff(d_invariant_load, Reverse, Duplicated, Const, Const, Const, Active)]
fn invariant_load(x: &[f64], data: &Data, input: &mut [f64], sums: &mut [f64]) -> f64 {
    let (weights, output) = x.split_at(data.units * data.inputs);
    let mut total = 0.0;
    for (row, target) in data.records() {
        input.copy_from_slice(row);
        sums.fill(0.0);
        for i in 0..data.inputs {
            for j in 0..data.units {
                sums[j] += weights[i * data.units + j] * input[i];
            }
        }
        let prediction: f64 =
            sums.iter().zip(output).map(|(&sum, weight)| weight * squash(sum)).sum();
        total += (prediction - target).powi(2);
    }
    total
}

fn invariant_load_case() -> Case {
    let (x, data) = setup();
    let (input, sums) = (vec![0.0; data.inputs], vec![0.0; data.units]);
    Case::with_state(
        (x, (data, input, sums)),
        |x, (data, input, sums)| invariant_load(x, data, input, sums),
        |x, dx, (data, input, sums), seed| d_invariant_load(x, dx, data, input, sums, seed),
    )
}
