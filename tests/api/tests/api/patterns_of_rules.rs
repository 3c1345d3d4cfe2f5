//! Patterns through rules, operations, roots and long loops.

use std::hint::black_box;

use autodiff::{Dense, Pattern, View, checkpoint, hessian_sparsity, implicit, rule, sparsity};
use autodiff_rules::dense::{add_product, solve};
use autodiff_rules::seam::Part;

use crate::patterns::assert_rows;

#[rule(product_reverse, Reverse, Active, Active, Const, Active)]
fn product(a: f32, b: f64, _note: f64) -> f64 {
    f64::from(a) * b
}

fn product_reverse(a: f32, b: f64, _: f64, _: &f64, seed: f64) -> (f32, f64) {
    ((seed * b) as f32, seed * f64::from(a))
}

#[rule(square_forward, Forward, Dual)]
fn square(values: &mut [f64]) {
    values.iter_mut().for_each(|value| *value *= *value);
}

fn square_forward(values: &mut [f64], tangents: &mut [f64]) {
    tangents.iter_mut().zip(values).for_each(|(tangent, value)| *tangent *= 2.0 * *value);
}

#[test]
fn each_output_of_a_rule_depends_on_all_its_inputs() {
    let f = |x: &[f64]| {
        let mut y = vec![product(x[0] as f32, x[1], x[2]), x[3], x[4]];
        square(&mut y[1..]);
        y
    };
    assert_rows(&sparsity(f, &[0.0; 5]), &[&[0, 1], &[3, 4], &[3, 4]]);
    let pattern = hessian_sparsity(|x| f(x).iter().sum(), &[0.0; 5]);
    assert_rows(&pattern, &[&[0, 1], &[0, 1], &[], &[3, 4], &[3, 4]]);
}

#[test]
fn products_and_solves_keep_columns_apart() {
    fn square(entries: &[f64]) -> View<'_, f64> {
        View::by_columns(entries, 2, 2)
    }
    let times = |a: &[f64], b: &[f64]| {
        let c = Dense::zeros(2, 2);
        add_product(
            None,
            (c.view_mut(), Part::Whole),
            1.0,
            (square(a), Part::Whole),
            (square(b), Part::Whole),
        );
        Vec::from_iter((0..4).map(|at| c.view().get(at % 2, at / 2)))
    };
    let constant = black_box([1.0, 0.0, 0.0, 1.0]);
    assert_rows(
        &sparsity(|x| times(&constant, x), &[0.0; 4]),
        &[&[0, 1], &[0, 1], &[2, 3], &[2, 3]],
    );
    let pattern = hessian_sparsity(|x| times(&x[..4], &x[1..])[0], &[0.0; 5]);
    assert_rows(&pattern, &[&[1], &[0], &[2], &[], &[]]);
    let solved = |x: &[f64]| {
        let b = Dense::copy_of(square(x));
        solve(None, (square(&[1.0, x[0], 0.0, 1.0]), Part::UnitLower), b.view_mut());
        Vec::from_iter((0..4).map(|at| b.view().get(at % 2, at / 2)))
    };
    assert_rows(&sparsity(solved, &[0.0; 4]), &[&[0], &[0, 1], &[2], &[0, 2, 3]]);
}

#[test]
fn a_root_is_curved_even_if_its_residual_is_linear_in_the_inputs() {
    let root = |a: f64| implicit(|| a.cbrt(), |y| y.powi(3) - a);
    let pattern = hessian_sparsity(|x| root(x[0] + x[1]) + x[2], &[4.0; 3]);
    assert_rows(&pattern, &[&[0, 1], &[0, 1], &[]]);
}

#[test]
fn a_checkpointed_loop_spreads_dependence_step_by_step() {
    let f = |x: &[f64], steps| {
        let mut state = x.to_vec();
        checkpoint(&mut state, steps, 2, |u, _| (1..u.len()).rev().for_each(|i| u[i] *= u[i - 1]));
        state
    };
    assert_rows(&sparsity(|x| f(x, 2), &[0.0; 4]), &[&[0], &[0, 1], &[0, 1, 2], &[1, 2, 3]]);
    // So many steps that the rows share most of the graph.
    let band = (0..300_usize).flat_map(|i| (i.saturating_sub(150)..=i).map(move |j| (i, j)));
    assert_eq!(sparsity(|x| f(x, 150), &[0.0; 300]), Pattern::from_pairs(300, 300, band));
}

#[test]
fn long_sums_and_long_runs_take_linear_time() {
    let f = |x: &[f64]| {
        let (mut a, mut b) = (x[0], x[1]);
        let mut y = Vec::from_iter(x.iter().map(|_| {
            (a, b) = (a * b + a, a - b);
            a
        }));
        y.push(x.iter().fold(0.0, |sum, x| sum + sum * x + x));
        y
    };
    assert_eq!(sparsity(f, &vec![0.0; 100_000]).nonzeros(), 300_000);
}
