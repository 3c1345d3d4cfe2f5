//! Slopes that are representable although a step of the textbook formula is not, or cancels.

use std::hint::black_box;

use autodiff::{grad, jvp};

unsafe extern "C" {
    safe fn j0(x: f64) -> f64;
    safe fn j1(x: f64) -> f64;
    safe fn lgamma(x: f64) -> f64;
    safe fn ldexp(x: f64, exponent: i32) -> f64;
}

fn slope(f: impl Fn(f64) -> f64, x: f64) -> f64 {
    jvp(|x: &f64| f(*x), &black_box(x), &1.0).1
}

#[track_caller]
fn close(got: f64, want: f64, tolerance: f64) {
    assert!((got - want).abs() <= tolerance * want.abs(), "WRONG got {got:e}, expected {want:e}");
}

#[track_caller]
fn both(f: impl Fn(f64) -> f64 + Copy, x: f64, want: f64, tolerance: f64) {
    close(slope(f, x), want, tolerance);
    close(grad(|x: &f64| f(*x), &black_box(x)), want, tolerance);
}

pub fn main() {
    for x in [-300.0, -19.0, -2.6, -2.4, 0.0, 1.0, 8.0, 40.0f64] {
        both(f64::tanh, x, x.cosh().powi(-2), 1e-13);
        close(slope(|x| slope(f64::tanh, x), x), -2.0 * x.tanh() * x.cosh().powi(-2), 1e-13);
    }
    both(|x| (x as f32).tanh().into(), 9.0, 9f64.cosh().powi(-2), 1e-5);

    let sigmoid = |x: f64| 1.0 / (1.0 + (-x).exp());
    both(sigmoid, -400.0, (-400f64).exp(), 1e-13);
    both(sigmoid, -800.0, 0.0, 0.0);
    for x in [1e200, 1e-200] {
        close(grad(|x: &f64| (1.0 / x).ln(), &black_box(x)), -1.0 / x, 1e-13);
    }
    both(|x| (x.exp() + (x + 1.0).exp()).ln(), -715.0, 1.0, 1e-9);
    let share = |x: f64| 3.0 * x.exp() / (3.0 * x.exp() + (-715f64).exp());
    both(share, -715.0, 3.0 / 16.0, 1e-9);
    close(slope(|x| x.exp().atan(), 400.0), (-400f64).exp(), 1e-13);
    both(|x| 1e300 * ldexp(1e300 * x, -1200), 1.0, ldexp(1e300, -1200) * 1e300, 1e-13);

    close(slope(|x| slope(f64::asin, x), 1e-12), 1e-12, 1e-13);
    for x in [0.0, 1e-9] {
        close(slope(|x| slope(|x| slope(|x| j1(x), x), x), x), -0.375, 1e-13);
    }
    for x in [1.9, 2.1] {
        both(|x| j1(x), x, j0(x) - j1(x) / x, 1e-13);
    }
    // The second slope of the digamma function at -1/2 is 16 - 14 ζ(3).
    close(slope(|x| slope(|x| slope(|x| lgamma(x), x), x), -0.5), -0.828796644234320, 1e-9);

    for (n, first, second) in [(0.0, 0.0, 0.0), (1.0, 1.0, 0.0), (2.0, 0.0, 2.0), (2.5, 0.0, 0.0)] {
        let power = |x: f64| x.powf(black_box(n));
        both(power, 0.0, first, 0.0);
        close(slope(|x| slope(power, x), 0.0), second, 0.0);
    }
    assert_eq!(slope(|x| x.powf(black_box(0.5)), 0.0), f64::INFINITY);
}
