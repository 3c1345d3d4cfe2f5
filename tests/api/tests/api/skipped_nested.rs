//! Second derivatives of a function with a rule that computes with an active skipped field.

use std::cell::Cell;

use autodiff::{Differentiable, grad, hessian, jvp, rule};

use crate::panic_message;

#[derive(Clone, Differentiable)]
struct Scaled {
    amount: f64,
    #[differentiable(skip)]
    rate: f64,
}

#[rule(product_forward, Forward, Dual, Dual)]
#[rule(product_reverse, Reverse, Active, Active)]
fn product(it: Scaled) -> f64 {
    it.amount * it.amount * it.rate
}

fn product_forward(it: Scaled, tangent: Scaled, _: &f64) -> f64 {
    2.0 * it.amount * it.rate * tangent.amount
}

fn product_reverse(it: Scaled, _: &f64, seed: f64) -> Scaled {
    Scaled { amount: 2.0 * it.amount * it.rate * seed, ..it }
}

#[test]
fn the_mixed_terms_are_there() {
    let f = |x: &[f64]| product(Scaled { amount: x[0], rate: x[1] });
    assert_eq!(hessian(f, &[3.0, 5.0]).as_slice(), [10.0, 6.0, 6.0, 0.0]);
}

#[test]
fn the_result_has_its_slope_in_the_field() {
    let f = |x: &[f64]| product(Scaled { amount: x[0], rate: x[1] }).powi(2);
    assert_eq!(hessian(f, &[3.0, 5.0]).as_slice(), [2700.0, 1080.0, 1080.0, 162.0]);
}

#[test]
fn so_it_has_in_reverse_over_forward_mode() {
    let f = |x: &[f64]| product(Scaled { amount: x[0], rate: x[1] }).powi(2);
    assert_eq!(grad(|x: &[f64]| jvp(f, x, &[1.0, 1.0]).1, &[3.0, 5.0][..]), [3780.0, 1242.0]);
}

/// Gives its old amount back, as a constant.
#[rule(scale_forward, Forward, Dual, Const)]
#[rule(scale_reverse, Reverse, Duplicated, Const)]
fn scale(it: &mut Scaled) -> String {
    let before = it.amount.to_string();
    it.amount *= it.rate;
    before
}

fn scale_forward(it: &mut Scaled, shadow: &mut Scaled, _: &String) {
    shadow.amount *= it.rate;
}

use scale_forward as scale_reverse;

#[test]
fn so_has_a_mutable_argument() {
    let f = |x: &[f64]| {
        let mut it = Scaled { amount: x[0], rate: x[1] };
        assert_eq!(scale(&mut it), "3");
        it.amount * it.amount
    };
    assert_eq!(hessian(f, &[3.0, 5.0]).as_slice(), [50.0, 60.0, 60.0, 18.0]);
}

#[test]
fn a_function_that_does_not_repeat_is_refused() {
    thread_local!(static CALLS: Cell<f64> = const { Cell::new(0.0) });

    #[rule(product_reverse, Reverse, Active, Active)]
    fn drifting(it: Scaled) -> f64 {
        CALLS.set(CALLS.get() + 1.0);
        it.amount * it.amount * it.rate + CALLS.get()
    }

    let f = |x: &[f64]| drifting(Scaled { amount: x[0], rate: x[1] });
    assert_eq!((grad(f, &[3.0, 5.0][..]), CALLS.get()), (vec![30.0, 9.0], 1.0));
    let message = panic_message(|| hessian(f, &[3.0, 5.0]));
    assert!(message.starts_with("cannot differentiate a function with a rule twice"), "{message}");
    assert!(message.contains("whose rule is `"), "{message}");
}
