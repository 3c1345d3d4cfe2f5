//! Derivatives meet a stand-in wherever its target is called, and nothing else does.

use std::cell::Cell;
use std::hint::black_box;

use autodiff::{autodiff, grad, hessian, inactive, instead_of, rule};

use crate::{imitate, slope};

thread_local!(static SNAPS: Cell<u32> = const { Cell::new(0) });

#[instead_of(unsafe other::snap)]
fn snap(x: f64) -> f64 {
    SNAPS.set(SNAPS.get() + 1);
    imitate(original(x), x)
}

/// Its functions have paths that start with the stand-in's.
mod snap {
    pub fn doubled(x: f64) -> f64 {
        2.0 * other::snap(x)
    }
}

#[test]
fn a_call_is_met_here_and_inside_the_other_crate() {
    assert_eq!(slope!(other::snap, 2.5), 1.0);
    assert_eq!(slope!(other::snapped_square, 2.5), 4.0);
    assert_eq!(slope!(snap::doubled, 2.5), 2.0);
}

#[test]
fn a_pointer_leads_to_the_stand_in() {
    assert_eq!(slope!(|x| black_box(other::snap_by_pointer())(x), 2.5), 1.0);
    assert_eq!(slope!(|x| [x, x].into_iter().map(other::snap).sum::<f64>(), 2.5), 2.0);
}

#[test]
fn a_pointer_from_outside_the_derivative_does_too() {
    let pointer = black_box(other::snap_by_pointer());
    assert_eq!(slope!(pointer, 2.5), 1.0);
}

#[test]
fn ordinary_code_is_unchanged() {
    assert_eq!(other::snapped_square(black_box(2.5)), 4.0);
    assert_eq!(SNAPS.get(), 0);
    assert_eq!(grad(|x: &f64| other::snap(*x), &2.5), 1.0);
    assert_eq!(SNAPS.get(), 1);
    assert_eq!(snap(2.5), 2.0);
    assert_eq!(SNAPS.get(), 2);
}

#[inactive]
#[instead_of(unsafe other::reading)]
fn reading(x: f64) -> f64 {
    other::reading(x)
}

#[instead_of(unsafe other::record)]
#[inactive]
fn record(into: &mut Vec<f64>, x: f64) {
    original(into, x);
}

#[test]
fn a_function_is_marked_inactive() {
    assert_eq!(slope!(other::weighted, 3.0), 3.0);
    let recorded = |x: f64| {
        let mut log = Vec::new();
        other::record(&mut log, x);
        x * log[0]
    };
    assert_eq!(slope!(recorded, 3.0), 3.0);
}

#[instead_of(unsafe other::level)]
fn level(x: f64) -> f64 {
    imitate([x].map(|x| other::level(x + 0.0))[0], x)
}

#[test]
fn callers_have_learnt_nothing_from_the_body() {
    assert_eq!(slope!(other::twice_level, 3.0), 2.0);
}

#[instead_of(unsafe other::total)]
fn total(mut x: [f64; 8]) -> f64 {
    for at in 1..black_box(8) {
        x[at] += x[at - 1];
    }
    imitate(x[7], 3.0 * x[7])
}

#[test]
fn a_stand_in_may_change_what_it_takes_by_value() {
    let x = black_box([1.0; 8]);
    assert_eq!(autodiff::value_and_grad(other::total_twice, &x), (16.0, [6.0; 8]));
    assert_eq!(x, [1.0; 8]);
}

#[autodiff(d_growth, Forward, 2, Dual, Dual)]
fn growth(x: f64) -> f64 {
    other::remote_exp(2.0 * x)
}

#[test]
fn a_library_gives_rules_for_every_mode_and_order() {
    assert_eq!(slope!(growth, 0.0), 2.0);
    assert_eq!(d_growth(0.0, 1.0, 3.0), [1.0, 2.0, 6.0]);
    assert_eq!(hessian(|x: &[f64]| growth(x[0]), &[0.0][..])[0][0], 4.0);
}

#[instead_of(unsafe f64::round)]
#[rule(round_forward, Forward, Dual, Dual)]
#[rule(round_reverse, Reverse, Active, Active)]
fn round(x: f64) -> f64 {
    x.round()
}

fn round_forward(_: f64, dx: f64, _: &f64) -> f64 {
    dx
}

fn round_reverse(_: f64, _: &f64, seed: f64) -> f64 {
    seed
}

#[test]
fn a_function_of_std_is_met() {
    assert_eq!(slope!(|x: f64| x * x.round(), 2.25), 4.25);
    assert_eq!(slope!(|x: f32| x * x.round(), 2.25), 2.0);
}
