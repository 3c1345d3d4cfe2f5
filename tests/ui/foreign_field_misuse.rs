use std::ops::Range;

use autodiff::Differentiable;

#[derive(Differentiable)]
struct Twice(#[differentiable(fields(start, start))] Range<f64>);

#[derive(Differentiable)]
struct Unvouched(#[differentiable(as [f64; 2])] Range<f64>);

#[derive(Differentiable)]
struct Both(#[differentiable(skip, fields(start))] Range<f64>);

fn main() {}
