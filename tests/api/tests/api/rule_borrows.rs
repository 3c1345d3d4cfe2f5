//! A reverse rule borrows a `Const` slice that lasts, and gets a copy of any other.

// Some tests need memory that is freed.
#![allow(clippy::useless_vec)]

use std::cell::{Cell, RefCell};
use std::hint::black_box;

use autodiff::{checkpoint, grad, hvp, rule, vjp};

thread_local!(static SEEN_AT: Cell<*const f64> = const { Cell::new(std::ptr::null()) });

#[rule(scaled_reverse, Reverse, Const, Active, Active)]
fn scaled(factors: &[f64], x: f64) -> f64 {
    factors[0] * x
}

fn scaled_reverse(factors: &[f64], _: f64, _: &f64, seed: f64) -> f64 {
    factors[0] * seed
}

#[rule(located_reverse, Reverse, Const, Const, Active, Active)]
#[allow(clippy::ptr_arg)]
fn located(_slice: &[f64], _vector: &Vec<f64>, x: f64) -> f64 {
    x
}

/// The slope counts the arguments that are still at the address that they have in `SEEN_AT`.
#[allow(clippy::ptr_arg)]
fn located_reverse(slice: &[f64], vector: &Vec<f64>, _: f64, _: &f64, seed: f64) -> f64 {
    let is_borrowed = |it: &&*const f64| **it == SEEN_AT.get();
    seed * [slice.as_ptr(), vector.as_ptr()].iter().filter(is_borrowed).count() as f64
}

#[test]
fn what_lasts_is_borrowed() {
    let factors = black_box(vec![3.0; 100]);
    SEEN_AT.set(factors.as_ptr());
    assert_eq!(grad(|x: &f64| located(&factors, &factors, *x), &2.0), 2.0);
    assert_eq!(hvp(|x: &f64| x * scaled(&factors, *x), &2.0, &1.0), 6.0);
}

#[test]
fn what_is_overwritten_or_freed_keeps_its_values() {
    let overwritten = |x: &f64| {
        let (mut factors, mut y) = (black_box(vec![2.0]), *x);
        for _ in 0..black_box(3) {
            y = scaled(&factors, y);
            factors[0] += 1.0;
        }
        y
    };
    assert_eq!(grad(overwritten, &1.0), 24.0);
    let freed = |x: &f64| (2..black_box(5)).fold(*x, |y, n| scaled(&vec![f64::from(n); 9], y));
    assert_eq!(grad(freed, &1.0), 24.0);
    let local = |x: &f64| (2..black_box(5)).fold(*x, |y, n| scaled(&[f64::from(n)], y));
    assert_eq!(grad(local, &1.0), 24.0);
}

#[test]
fn a_step_that_runs_again_keeps_its_values() {
    let f = |x: &f64| {
        let mut y = *x;
        checkpoint(&mut y, 3, 2, |y, step| *y = scaled(&vec![step as f64 + 2.0; 9], *y));
        y
    };
    assert_eq!(grad(f, &1.0), 24.0);
}

#[test]
fn a_pullback_does_not_depend_on_the_callers_memory() {
    let factors = RefCell::new(vec![3.0]);
    let (_, pullback) = vjp(|x: &f64| scaled(&factors.borrow(), *x), &1.0);
    factors.borrow_mut()[0] = 5.0;
    assert_eq!(pullback(&1.0), 3.0);
}

#[rule(spoil_reverse, Reverse, Const, Active, Active)]
fn spoil(factors: &'static RefCell<Vec<f64>>, x: f64) -> f64 {
    factors.borrow_mut()[0] = 5.0;
    x
}

fn spoil_reverse(_: &'static RefCell<Vec<f64>>, _: f64, _: &f64, seed: f64) -> f64 {
    seed
}

#[test]
fn what_a_function_with_a_rule_overwrites_keeps_its_values() {
    let factors: &'static _ = black_box(Box::leak(Box::new(RefCell::new(vec![3.0]))));
    let f = |x: &f64| {
        let y = scaled(&factors.borrow(), *x);
        spoil(factors, y)
    };
    assert_eq!(grad(f, &1.0), 3.0);
}
