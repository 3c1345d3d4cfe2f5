//! What a rule receives, and what becomes of its answer.

use std::cell::Cell;
use std::hint::black_box;
use std::rc::Rc;

use autodiff::{
    Differentiable, autodiff, check_gradient, grad, hessian, hvp, jacobian, jvp, rule,
    value_and_grad,
};

thread_local! {
    /// How often this test has run `cube`, and how often one of its rules.
    static CALLS: Cell<[u32; 2]> = const { Cell::new([0; 2]) };
}

fn count(which: usize) {
    let mut calls = CALLS.get();
    calls[which] += 1;
    CALLS.set(calls);
}

/// Its body has no slope, so every derivative below comes from the rules.
#[autodiff(cube_forward_3, Forward, 3, Dual, Dual)]
#[rule(cube_forward, Forward, Dual, Dual)]
#[rule(cube_reverse, Reverse, Active, Active)]
#[autodiff(cube_reverse_3, Reverse, 3, Active, Active)]
fn cube(x: f64) -> f64 {
    count(0);
    f64::from((x as i32).pow(3))
}

fn cube_forward(x: f64, dx: f64, _: &f64) -> f64 {
    count(1);
    3.0 * x * x * dx
}

fn cube_reverse(x: f64, _: &f64, seed: f64) -> f64 {
    count(1);
    3.0 * x * x * seed
}

#[test]
fn function_and_rule_run_once() {
    assert_eq!((cube(2.0), CALLS.take()), (8.0, [1, 0]));
    let f = |x: &f64| x * cube(x + 1.0);
    assert_eq!((value_and_grad(f, &2.0), CALLS.take()), ((54.0, 81.0), [1, 1]));
    assert_eq!((jvp(f, &2.0, &1.0), CALLS.take()), ((54.0, 81.0), [1, 1]));
}

#[test]
fn batch_calls_the_rule_for_each_direction_that_is_not_zero() {
    assert_eq!(cube_forward_3(2.0, 1.0, 0.0, 3.0), [8.0, 12.0, 0.0, 36.0]);
    assert_eq!(CALLS.take(), [1, 2]);
    assert_eq!(cube_reverse_3(2.0, [0.0, 0.0, 2.0]), (8.0, [0.0, 0.0, 24.0]));
    assert_eq!(CALLS.take(), [1, 1]);
}

#[test]
fn rule_in_a_loop() {
    let f = |x: &[f64]| x.iter().fold(0.0, |sum, v| 2.0 * sum + cube(*v));
    assert_eq!(grad(f, &[1.0, 2.0, 3.0][..]), [12.0, 24.0, 27.0]);
    assert_eq!(jvp(f, &[1.0, 2.0, 3.0][..], &[1.0; 3]), (47.0, 63.0));
}

/// The second derivative by each of the four nestings.
fn curvatures(f: impl Fn(&f64) -> f64, x: f64) -> [f64; 4] {
    let forward = |x: &f64| jvp(&f, x, &1.0).1;
    let reverse = |x: &f64| grad(&f, x);
    [jvp(forward, &x, &1.0).1, jvp(reverse, &x, &1.0).1, grad(forward, &x), grad(reverse, &x)]
}

#[test]
fn all_four_nestings() {
    // At 0 the tangent that enters the first `cube` is zero, and so is the seed of the second.
    let f = |x: &f64| cube(x * x + 1.0) + x * cube(x + 2.0);
    assert_eq!(curvatures(f, black_box(0.0)), [30.0; 4]);
    assert_eq!(CALLS.take()[0], 8);
    assert_eq!(curvatures(f, 1.0), [72.0 + 72.0; 4]);
}

#[test]
fn hessian_and_its_product() {
    let f = |x: &[f64]| cube(x[0]) * x[1];
    assert_eq!(hessian(f, &[2.0, 5.0]).as_slice(), [60.0, 12.0, 12.0, 0.0]);
    assert_eq!(hvp(f, &[2.0, 5.0][..], &[1.0, 2.0]), [84.0, 12.0]);
}

#[rule(root_forward, Forward, Dual, Dual)]
#[rule(root_reverse, Reverse, Active, Active)]
fn root(x: f64) -> f64 {
    autodiff::stop_gradient(x).sqrt()
}

fn root_forward(_: f64, dx: f64, y: &f64) -> f64 {
    dx / (2.0 * y)
}

fn root_reverse(_: f64, y: &f64, seed: f64) -> f64 {
    seed / (2.0 * y)
}

#[test]
fn enclosing_derivative_differentiates_the_result_that_the_rule_uses() {
    assert_eq!(curvatures(|x| root(*x), 4.0), [-1.0 / 32.0; 4]);
}

#[test]
fn zero_wins_over_a_rule_that_gives_nan() {
    let f = |x: &f64| root(x * black_box(0.0)) * black_box(0.0) + x;
    assert_eq!((grad(f, &1.0), jvp(f, &1.0, &1.0).1), (1.0, 1.0));
    assert_eq!(jvp(|x: &f64| grad(f, x), &1.0, &1.0).0, 1.0);
}

#[rule(weigh_forward, Forward, Dual, Const, Dual, Dual)]
#[rule(weigh_reverse, Reverse, Duplicated, Const, Active, Active)]
fn weigh(x: &[f64], weights: &[f64], scale: f32) -> Vec<f64> {
    x.iter().zip(weights).map(|(x, w)| x * w * f64::from(scale)).collect()
}

fn weigh_forward(_: &[f64], dx: &[f64], w: &[f64], s: f32, ds: f32, y: &Vec<f64>) -> Vec<f64> {
    weigh(dx, w, s).iter().zip(y).map(|(dy, y)| dy + y * f64::from(ds / s)).collect()
}

#[expect(clippy::ptr_arg)]
fn weigh_reverse(_: &[f64], dx: &mut [f64], w: &[f64], s: f32, y: &Vec<f64>, dy: Vec<f64>) -> f32 {
    dx.iter_mut().zip(weigh(&dy, w, s)).for_each(|(dx, term)| *dx += term);
    y.iter().zip(dy).map(|(y, dy)| y * dy).sum::<f64>() as f32 / s
}

#[test]
fn slices_that_are_gone_before_the_reverse_sweep() {
    let f = |x: &[f64]| {
        let (mut part, mut weights) = (x[..2].to_vec(), vec![3.0, 5.0]);
        let mut y = weigh(&part, &weights, x[2] as f32);
        part.fill(f64::NAN);
        weights.fill(f64::NAN);
        black_box((part, weights));
        y[1] *= x[0];
        y
    };
    let x = [1.0, 2.0, 4.0];
    assert_eq!(jacobian(f, &x).as_slice(), [12.0, 0.0, 3.0, 40.0, 20.0, 10.0]);
    assert_eq!(jvp(f, &x[..], &[1.0, 2.0, 3.0]), (vec![12.0, 40.0], vec![21.0, 110.0]));
}

#[rule(lookup_reverse, Reverse, Const, Active, Active)]
fn lookup(table: Rc<Vec<f64>>, x: f64) -> f64 {
    table[1] * x
}

fn lookup_reverse(table: Rc<Vec<f64>>, _: f64, _: &f64, seed: f64) -> f64 {
    table[1] * seed
}

#[test]
fn shared_constant_that_the_derivative_made_and_only_the_rule_still_holds() {
    let f = |x: &f64| {
        let table = Rc::new(vec![*x, x + 1.0]);
        table[0] * lookup(Rc::clone(&table), *x)
    };
    assert_eq!(value_and_grad(f, &2.0), (12.0, 12.0));
}

#[rule(square_all_forward, Forward, Dual, Const)]
#[rule(square_all_reverse, Reverse, Duplicated, Const)]
fn square_all(rows: &mut [Vec<f64>]) -> usize {
    rows.iter_mut().flatten().map(|v| *v *= *v).count()
}

fn square_all_forward(rows: &mut [Vec<f64>], shadow: &mut [Vec<f64>], count: &usize) {
    assert_eq!(*count, 2);
    for (v, dv) in rows.iter_mut().flatten().zip(shadow.iter_mut().flatten()) {
        *dv *= 2.0 * *v;
        *v = f64::NAN;
    }
}

use square_all_forward as square_all_reverse;

#[test]
fn mutable_argument_arrives_as_a_scratch_copy_of_its_initial_value() {
    let f = |x: &[f64]| {
        let mut rows = [vec![x[0]], vec![x[1]]];
        let count = square_all(&mut rows) + square_all(&mut rows);
        vec![rows[0][0] * rows[1][0], rows[1][0] * count as f64]
    };
    assert_eq!(jacobian(f, &[1.0, 2.0]).as_slice(), [64.0, 32.0, 0.0, 128.0]);
    assert_eq!(jacobian(f, &[1.0, 2.0, 0.0]).as_slice(), [64.0, 32.0, 0.0, 0.0, 128.0, 0.0]);
}

#[autodiff(d_scale, Reverse, Duplicated, Active)]
#[rule(scale_reverse, Reverse, Duplicated, Active)]
#[autodiff(scale_along, Forward, Dual, Dual)]
fn scale(x: &mut [f32], by: f32) {
    x.iter_mut().for_each(|v| *v *= by);
}

/// Ten times too large for `by`, to tell it from the body.
fn scale_reverse(x: &mut [f32], dx: &mut [f32], by: f32) -> f32 {
    let gradient = x.iter().zip(&*dx).map(|(x, dx)| 10.0 * x * dx).sum();
    scale(dx, by);
    gradient
}

#[test]
fn mode_without_a_rule_differentiates_the_body() {
    let (mut x, mut dx) = ([1.0, 2.0], [3.0, 4.0]);
    assert_eq!(d_scale(&mut x, &mut dx, 2.0), 110.0);
    assert_eq!([x, dx], [[2.0, 4.0], [6.0, 8.0]]);
    scale_along(&mut x, &mut dx, 2.0, 1.0);
    assert_eq!([x, dx], [[4.0, 8.0], [14.0, 20.0]]);
}

#[derive(Debug, PartialEq, Differentiable)]
struct Series {
    terms: Vec<f64>,
    ratio: f32,
}

#[autodiff(d_extend, Forward, Dual)]
#[rule(extend_forward, Forward, Dual)]
fn extend(series: &mut Series) {
    series.terms.push(series.terms[0] * f64::from(series.ratio));
}

fn extend_forward(series: &mut Series, tangent: &mut Series) {
    let by_term = tangent.terms[0] * f64::from(series.ratio);
    tangent.terms.push(by_term + series.terms[0] * f64::from(tangent.ratio));
}

#[test]
fn forward_rule_follows_a_change_of_shape() {
    let mut series = Series { terms: vec![2.0], ratio: 3.0 };
    let mut tangent = Series { terms: vec![1.0], ratio: 10.0 };
    d_extend(&mut series, &mut tangent);
    assert_eq!(series, Series { terms: vec![2.0, 6.0], ratio: 3.0 });
    assert_eq!(tangent, Series { terms: vec![1.0, 23.0], ratio: 10.0 });
}

#[rule(wrong_reverse, Reverse, Active, Active)]
fn sine(x: f64) -> f64 {
    x.sin()
}

fn wrong_reverse(x: f64, _: &f64, seed: f64) -> f64 {
    -x.cos() * seed
}

#[test]
fn check_catches_a_wrong_rule() {
    assert_eq!(check_gradient(|x: &f64| root(*x), &2.0), Ok(()));
    let worst = check_gradient(|x: &f64| sine(*x), &0.0).unwrap_err();
    assert_eq!((worst.reverse, worst.forward), (-1.0, 1.0));
}
