//! `vjp`: the function runs once, and its pullback owns all that it needs.

use std::cell::{Cell, RefCell};

use autodiff::{Differentiable, grad, jvp, vjp};

use crate::{assert_close, panic_message};

fn running_products(x: &[f64]) -> Vec<f64> {
    let mut products = vec![1.0];
    x.iter().for_each(|factor| products.push(products[products.len() - 1] * factor));
    products
}

#[test]
fn the_function_runs_once_for_any_number_of_seeds() {
    let calls = Cell::new(0);
    let f = |x: &[f64]| {
        calls.set(calls.get() + 1);
        running_products(x)
    };
    let (y, pullback) = vjp(f, &[2.0, 3.0, 4.0][..]);
    assert_eq!(y, [1.0, 2.0, 6.0, 24.0]);
    assert_eq!(pullback(&vec![0.0, 0.0, 0.0, 1.0]), [12.0, 8.0, 6.0]);
    assert_eq!(pullback(&vec![5.0, 1.0, 1.0, 0.0]), [4.0, 2.0, 0.0]);
    assert_eq!(calls.get(), 1);
}

#[test]
fn pullbacks_run_in_any_order_or_never() {
    let pullbacks = [2.0, 3.0, 4.0].map(|x| vjp(|x: &[f64]| running_products(x)[3], &[x; 3][..]).1);
    assert_eq!(grad(|x: &f64| (0..50).fold(*x, |y, _| y * x), &1.0), 51.0);
    assert_eq!(pullbacks[0](&1.0), [4.0; 3]);
    assert_eq!(pullbacks[2](&1.0), [16.0; 3]);
}

#[test]
fn later_changes_do_not_reach_the_pullback() {
    let weights = RefCell::new(vec![2.0, 3.0]);
    let mut x = vec![1.0, 5.0];
    let f = |x: &Vec<f64>| -> Vec<f64> {
        x.iter().zip(&*weights.borrow()).map(|(x, w)| (w * x * x).sqrt().powi(2)).collect()
    };
    let (mut y, pullback) = vjp(f, &x);
    (*weights.borrow_mut(), x[0], y[0]) = (vec![f64::NAN; 100], f64::NAN, f64::NAN);
    drop((x, y));
    assert_close(&pullback(&vec![1.0, 1.0]), &[4.0, 30.0]);
}

#[test]
fn structs_go_in_and_out() {
    #[derive(Debug, Differentiable, PartialEq)]
    struct Mixed {
        scale: f32,
        items: Vec<Option<f64>>,
    }
    let f = |m: &Mixed| Mixed {
        scale: m.scale * m.scale,
        items: m.items.iter().flatten().map(|item| Some(item * f64::from(m.scale))).collect(),
    };
    let (y, pullback) = vjp(f, &Mixed { scale: 3.0, items: vec![None, Some(2.0)] });
    assert_eq!(y, Mixed { scale: 9.0, items: vec![Some(6.0)] });
    for _ in 0..2 {
        let gradient = pullback(&Mixed { scale: 1.0, items: vec![Some(1.0)] });
        assert_eq!(gradient, Mixed { scale: 8.0, items: vec![None, Some(3.0)] });
    }
}

#[test]
fn a_seed_of_the_wrong_shape_panics_and_harms_nothing() {
    let (_, pullback) = vjp(running_products, &[2.0][..]);
    assert_eq!(
        panic_message(|| _ = pullback(&vec![1.0])),
        "`vjp`: the seed of `result` has the wrong shape: `result` has length 2, but its seed has length 1"
    );
    assert_eq!(pullback(&vec![1.0, 3.0]), [3.0]);
}

#[test]
fn a_panic_in_the_function_unwinds() {
    let message = panic_message(|| _ = vjp(|x: &[f64]| running_products(x)[5], &[2.0][..]));
    assert!(message.starts_with("index out of bounds"), "{message}");
}

#[test]
fn an_enclosing_derivative_sees_through_both_calls() {
    let slope = |x: &f64| vjp(|x: &f64| running_products(&[*x; 3])[3], x).1(x);
    assert_eq!(jvp(slope, &2.0, &1.0), (24.0, 36.0));
    assert_eq!(grad(slope, &2.0), 36.0);
}
