//! The series and special functions from which patches build their smooth models.

use core::f64::consts::FRAC_2_SQRT_PI;
use core::ffi::c_int;

use crate::seam::smooth::Rules;
use crate::{Real, with_slopes};
use autodiff::{Float, rule, stop_gradient};

// The engine knows the derivatives of these.
unsafe extern "C" {
    safe fn exp(x: f64) -> f64;
    safe fn erf(x: f64) -> f64;
    safe fn erfc(x: f64) -> f64;
    safe fn tgamma(x: f64) -> f64;
    safe fn lgamma_r(x: f64, sign: &mut c_int) -> f64;
}

stand_behind!("smooth");

const fn rules<T: Real>() -> Rules<T> {
    Rules {
        with_slopes: |value, model| {
            if model.is_finite() { with_slopes(value, model) } else { value }
        },
        cos_sinc,
        angle_ratio,
        acos_squared,
        as_root,
        slerp_weight,
        erf: |value, x| special(value, x, |x| erf(x)),
        erfc: |value, x| special(value, x, |x| erfc(x)),
        erf_inv: |value, x| inverse(value, x.widen()),
        // `erfc_inv(x)` is `erf_inv(1 - x)`, whose rule does not need the rounded difference.
        erfc_inv: |value, x| inverse(value, 1.0 - x.widen()),
        gamma: |value, x| if is_moderate(x) { value } else { special(value, x, |x| tgamma(x)) },
        ln_gamma: |value, x| {
            if x > T::ZERO { value } else { special(value, x, |x| lgamma_r(x, &mut 0)) }
        },
    }
}

/// Lanczos's formula has slopes with 13 digits, at a third of the cost of the digamma function. They
/// lose some in the reflection of a negative argument, and overflow before gamma does.
fn is_moderate<T: Float>(x: T) -> bool {
    x.widen() > 0.0 && x.widen() < 140.0
}

/// The crate's fit has accurate slopes, and cheaper ones, except next to zero and far in the tails.
#[inline]
fn inverse<T: Float>(value: T, x: f64) -> T {
    if (0.01..10.0).contains(&value.widen().abs()) {
        return value;
    }
    T::narrow(erf_inv(stop_gradient(value.widen()), x))
}

/// The value, with the derivatives of `function` at `x`.
#[inline]
fn special<T: Float>(value: T, x: T, function: impl Fn(f64) -> f64) -> T {
    let x = x.widen();
    let model = match function(x) {
        model if model.is_finite() => model,
        // At a pole or an overflow, a root of zero carries the infinite slope.
        _ if x.is_finite() => Real::sqrt(x - stop_gradient(x)),
        _ => 0.0,
    };
    T::narrow(with_slopes(value.widen(), model))
}

/// Whether a squared angle is so small that closed formulas lose digits of their second derivatives.
/// A [`series`] loses none there.
fn is_small<T>(square: f64) -> bool {
    square.abs() < if size_of::<T>() == size_of::<f32>() { 5e-2 } else { 1e-3 }
}

/// The power series that starts with 1, and whose term `k` is `ratio(k) * x` times the one before.
#[inline(always)]
fn series(x: f64, ratio: impl Fn(f64) -> f64) -> f64 {
    let from = |k, rest| 1.0 + ratio(k) * x * rest;
    from(1.0, from(2.0, from(3.0, from(4.0, from(5.0, 1.0)))))
}

fn cos_sinc<T: Float>(square: T) -> Option<[T; 2]> {
    let square = square.widen();
    is_small::<T>(square).then(|| {
        let cos = series(square, |k| -0.5 / (k * (2.0 * k - 1.0)));
        let sinc = series(square, |k| -0.5 / (k * (2.0 * k + 1.0)));
        [T::narrow(cos), T::narrow(sinc)]
    })
}

fn angle_ratio<T: Float>(y_squared: T, x: T) -> Option<T> {
    let x = x.widen();
    let square = y_squared.widen() / (x * x);
    (x > 0.0 && is_small::<T>(square))
        .then(|| T::narrow(series(square, |k| (1.0 - 2.0 * k) / (1.0 + 2.0 * k)) / x))
}

fn acos_squared<T: Float>(cos: T) -> Option<T> {
    let gap = 1.0 - cos.widen();
    is_small::<T>(gap)
        .then(|| T::narrow(2.0 * gap * series(gap, |k| k * k / ((2.0 * k + 1.0) * (k + 1.0)))))
}

/// The root of a rounded square is the number itself, unless the square underflows.
fn as_root<T: Real>(angle: T, model: Option<T>) -> T {
    let square = angle * angle;
    model.map_or(square, |model| with_slopes(square, model)).sqrt()
}

/// The weight is `t ₂F₁(1 - t, 1 + t; 3/2; (1 - cos θ) / 2)`.
fn slerp_weight<T: Float>(cos: T, t: T) -> Option<[T; 2]> {
    let (gap, t) = (1.0 - cos.widen(), t.widen());
    is_small::<T>(gap * (1.0 + t * t)).then(|| {
        let weight = series(gap, |k| (k * k - t * t) / (k * (2.0 * k + 1.0)));
        let slope = series(gap, |k| ((k + 1.0) * (k + 1.0) - t * t) / (k * (2.0 * k + 3.0)));
        [T::narrow(t * weight), T::narrow(t * (t * t - 1.0) / 3.0 * slope)]
    })
}

/// `value` is the result, which the crate has computed.
#[rule(erf_inv_forward, Forward, Const, Dual, Dual)]
#[rule(erf_inv_reverse, Reverse, Const, Active, Active)]
fn erf_inv(value: f64, _x: f64) -> f64 {
    value
}

fn erf_inv_forward(value: f64, x: f64, dx: f64, y: &f64) -> f64 {
    erf_inv_reverse(value, x, y, dx)
}

fn erf_inv_reverse(_value: f64, _x: f64, y: &f64, seed: f64) -> f64 {
    // The slope is infinite at the ends, where a zero must still win.
    let slope = exp(y * y) / FRAC_2_SQRT_PI;
    if seed == 0.0 && !slope.is_finite() { 0.0 } else { seed * slope }
}
