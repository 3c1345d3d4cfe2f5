//! Where the library picks the mode, a rule for either will do.

use autodiff::{grad, hessian, hvp, jacobian, jvp, rule, stop_gradient};

use crate::assert_close;

/// Scales `x` by the root of `a` and returns its weighted sum. Only a rule knows a slope.
fn opaque(x: &mut [f64], a: f32, weights: &[f64]) -> f64 {
    let root = f64::from(stop_gradient(a)).sqrt();
    x.iter_mut().for_each(|x| *x = stop_gradient(*x) * root);
    x.iter().zip(weights).map(|(x, w)| x * w).sum()
}

#[rule(scale_reverse, Reverse, Duplicated, Active, Const, Active)]
fn only_reverse(x: &mut [f64], a: f32, weights: &[f64]) -> f64 {
    opaque(x, a, weights)
}

fn scale_reverse(x: &mut [f64], dx: &mut [f64], a: f32, w: &[f64], y: &f64, seed: f64) -> f32 {
    let a = f64::from(a);
    let by_x: f64 = x.iter().zip(&*dx).map(|(x, dx)| x * dx).sum();
    dx.iter_mut().zip(w).for_each(|(dx, w)| *dx = (*dx + w * seed) * a.sqrt());
    (by_x / (2.0 * a.sqrt()) + seed * y / (2.0 * a)) as f32
}

#[rule(scale_forward, Forward, Dual, Dual, Const, Dual)]
fn only_forward(x: &mut [f64], a: f32, weights: &[f64]) -> f64 {
    opaque(x, a, weights)
}

fn scale_forward(x: &mut [f64], dx: &mut [f64], a: f32, da: f32, w: &[f64], y: &f64) -> f64 {
    let (a, da) = (f64::from(a), f64::from(da));
    let by_x: f64 = dx.iter().zip(w).map(|(dx, w)| dx * w).sum();
    dx.iter_mut().zip(x).for_each(|(dx, x)| *dx = *dx * a.sqrt() + *x * da / (2.0 * a.sqrt()));
    by_x * a.sqrt() + y * da / (2.0 * a)
}

fn agrees_with_the_formula(scale: impl Fn(&mut [f64], f32, &[f64]) -> f64) {
    let f = |p: &[f64]| {
        let (mut x, weights) = (p[..2].to_vec(), p[..2].iter().map(|_| 2.0).collect::<Vec<_>>());
        let sum = scale(&mut x, p[2] as f32, &weights);
        vec![x[0], sum]
    };
    let rows = [2.0, 0.0, 0.25, 4.0, 4.0, 2.0];
    let p = [1.0, 3.0, 4.0];
    assert_close(jacobian(f, &p).as_slice(), &rows);
    assert_close(jacobian(|p| f(p).repeat(2), &p).as_slice(), &rows.repeat(2));
    let curvatures = [0.0, 0.0, 0.5, 0.0, 0.0, 0.5, 0.5, 0.5, -0.25];
    assert_close(hessian(|p| f(p)[1], &p).as_slice(), &curvatures);
}

#[test]
fn a_reverse_rule_serves_every_shape_and_order() {
    agrees_with_the_formula(only_reverse);
}

#[test]
fn a_forward_rule_serves_every_shape_and_order() {
    agrees_with_the_formula(only_forward);
}

#[test]
fn a_mode_that_is_asked_for_differentiates_the_body() {
    assert_eq!(jvp(|x: &f64| only_reverse(&mut [*x], 4.0, &[1.0]), &1.0, &1.0).1, 0.0);
    assert_eq!(grad(|x: &f64| only_forward(&mut [*x], 4.0, &[1.0]), &1.0), 0.0);
}

#[test]
fn a_function_without_a_body_needs_only_one_rule() {
    #[rule(scalb_reverse, Reverse, Active, Const, Active)]
    unsafe extern "C" {
        safe fn scalb(x: f64, exponent: f64) -> f64;
    }

    fn scalb_reverse(_: f64, exponent: f64, _: &f64, seed: f64) -> f64 {
        scalb(seed, exponent)
    }

    assert_eq!(jacobian(|x| vec![scalb(x[0], 3.0); 2], &[1.5]).as_slice(), [8.0; 2]);
    assert_eq!(hvp(|x: &f64| scalb(*x, 3.0).powi(2), &0.0, &1.0), 128.0);
}
