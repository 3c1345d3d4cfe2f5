//! Derivatives of derivatives.

use autodiff::{autodiff, grad, hessian, hvp, jvp};

#[autodiff(reverse_cube, Reverse, Active, ActiveOnly)]
#[autodiff(forward_cube, Forward, Dual, DualOnly)]
fn cube(x: f64) -> f64 {
    x * x * x
}

#[test]
fn forward_over_forward() {
    assert_eq!(jvp(|x: &f64| forward_cube(*x, 1.0), &2.0, &1.0), (12.0, 12.0));
}

#[test]
fn reverse_over_forward() {
    assert_eq!(grad(|x: &f64| forward_cube(*x, 1.0), &3.0), 18.0);
}

#[test]
fn forward_over_reverse() {
    assert_eq!(jvp(|x: &f64| reverse_cube(*x, 1.0), &3.0, &1.0), (27.0, 18.0));
}

#[test]
fn reverse_over_reverse() {
    assert_eq!(grad(|x: &f64| reverse_cube(*x, 1.0), &3.0), 18.0);
}

#[test]
fn levels_are_not_confused() {
    // The inner derivative is `x`, although it sees `x` as a constant.
    assert_eq!(grad(|x: &f64| x * jvp(|y: &f64| x * y, x, &1.0).1, &3.0), 6.0);
    assert_eq!(grad(|x: &f64| x * jvp(|y: &f64| x + y, x, &1.0).1, &3.0), 1.0);
}

fn rosenbrock(x: &[f64]) -> f64 {
    let residuals: Vec<f64> = x.windows(2).map(|w| w[1] - w[0] * w[0]).collect();
    residuals.iter().zip(x).map(|(r, x)| 100.0 * r * r + (1.0 - x).powi(2)).sum()
}

#[test]
fn hessian_and_its_product() {
    let x = [1.0, 2.0, 3.0];
    let expected = [[402.0, -400.0, 0.0], [-400.0, 3802.0, -800.0], [0.0, -800.0, 200.0]];
    assert_eq!(hessian(rosenbrock, &x).as_slice(), expected.as_flattened());
    assert_eq!(hvp(rosenbrock, &x[..], &[1.0, 0.0, 2.0]), [402.0, -2000.0, 400.0]);
}

#[test]
fn product_for_a_structured_input() {
    let f = |(a, b): &(f64, Vec<f64>)| a * a * b[0];
    assert_eq!(hvp(f, &(2.0, vec![3.0]), &(1.0, vec![10.0])), (46.0, vec![4.0]));
}

#[test]
fn slope_of_zero_still_has_a_derivative() {
    let f = |x: &f64| x * x + x.cos() + x * (1.0 + x).sqrt();
    let x = std::hint::black_box(0.0);
    let forward = |x: &f64| jvp(f, x, &1.0).1;
    let reverse = |x: &f64| grad(f, x);
    assert_eq!([jvp(forward, &x, &1.0).1, jvp(reverse, &x, &1.0).1], [2.0; 2]);
    assert_eq!([grad(forward, &x), grad(reverse, &x)], [2.0; 2]);
}

#[test]
fn stop_gradient_holds_at_every_level() {
    let f = |x: &f64| x * x * autodiff::stop_gradient(*x);
    assert_eq!(hvp(f, &3.0, &1.0), 6.0);
    assert_eq!(jvp(|x: &f64| grad(f, x), &3.0, &1.0), (18.0, 6.0));
}
