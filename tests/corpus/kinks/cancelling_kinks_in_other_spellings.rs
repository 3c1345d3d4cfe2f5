//! Smooth functions that are built from kinks, at the kink: both modes, and second derivatives.

use std::hint::black_box;

use autodiff::{grad, hvp, jvp};

macro_rules! check {
    ($at:expr, $slope:expr, $curvature:expr, |$z:ident| $body:expr) => {{
        let f = |$z: &f64| -> f64 {
            let $z = *$z;
            $body
        };
        let at = black_box($at);
        let got = [grad(f, &at), jvp(f, &at, &1.0).1, hvp(f, &at, &1.0)];
        let want: [f64; 3] = [$slope, $slope, $curvature];
        let agree = got.iter().zip(want).all(|(got, want)| (got - want).abs() < 1e-12);
        assert!(agree, "WRONG {}: got {got:?}, expected {want:?}", stringify!($body));
    }};
}

pub fn main() {
    let (beta, label, other) = black_box((2.0, -1.0, 1.5));
    check!(0.0, 0.5, 0.25, |z| z.max(0.0) + (-z.abs()).exp().ln_1p());
    check!(-0.0, 0.5, -0.25, |z| z.min(0.0) - (-z.abs()).exp().ln_1p());
    check!(0.0, -0.5, 0.25, |z| (-z).max(0.0) + (-z.abs()).exp().ln_1p());
    check!(0.0, 0.5, 0.25, |z| (z + z.abs()) / 2.0 + (-z.abs()).exp().ln_1p());
    check!(0.0, 0.5, 0.5, |z| z.max(0.0) + (-(beta * z).abs()).exp().ln_1p() / beta);
    check!(0.0, 0.5, 0.25, |z| (-label * z).max(0.0) + (-z.abs()).exp().ln_1p());
    check!(1.5, 0.5, 0.25, |z| z.max(other) + (-(other - z).abs()).exp().ln_1p());
    check!(1.0, 0.5, 0.25, |z| z.max(1.0) + (-(z - 1.0).abs()).exp().ln_1p());
    check!(1.5, 0.5, 0.25, |z| z.max(other) + (z.min(other) - z.max(other)).exp().ln_1p());
    check!(0.0, 0.5, 0.25, |z| (if z > 0.0 { z } else { 0.0 }) + (-z.abs()).exp().ln_1p());
    check!(0.0, 0.0, 1.0, |z| z.abs() + (-2.0 * z.abs()).exp().ln_1p());
    check!(0.0, 0.0, -0.125, |z| {
        let decay = (-z.abs()).exp();
        decay / (1.0 + decay).powi(2)
    });
    check!(0.0, 1.0, 0.0, |z| z.signum() * z.abs());
    check!(-0.0, 1.0, 0.0, |z| z.signum() * z.abs().tanh());
    check!(1.5, -1.0, 0.0, |z| (other - z).signum() * (z - other).abs() );
    check!(1.5, 1.0, 0.0, |z| (z - other).signum() * (other - z).abs() );
    check!(-0.0, 1.0, 0.0, |z| z.abs().sin().copysign(z));
    check!(0.0, 1.0, 0.0, |z| z.asinh());
    check!(0.0, 1.0, 0.0, |z| z.clamp(0.0, 5.0) + z.clamp(-5.0, 0.0));
        check!(1.5, 1.0, 0.0, |z| z.clamp(label, other) + z.clamp(other, beta));
    check!(0.0, 1.0, 0.0, |z| z.max(-5.0).min(0.0) + z.min(5.0).max(0.0));
    check!(0.0, 0.5, 0.25, |z| z.max(0.0) + (-z.clamp(-30.0, 30.0).abs()).exp().ln_1p());
    check!(0.0, 1.0, 0.0, |z| z.clamp(0.0, 5.0) - (-z).max(0.0));

    check!(0.0, 1.0, 1.0, |z| z.max(0.0) + 0.5 * z.max(0.0).powi(2) + z.min(0.0).exp_m1());
    check!(0.0, 1.0, 0.0, |z| (1.0 - 2.0 * (z.to_bits() >> 63) as f64) * z.abs());

    // Alone, each keeps its usual slope, and a branch has that of the path taken.
    check!(0.0, 0.0, 0.0, |z| z.abs());
    check!(0.0, 0.0, 0.0, |z| z.abs() * (other + z));
    check!(0.0, 0.0, 4.0, |z| z.abs() + beta * z.abs() * z.abs());
    check!(0.0, 1.0, 0.0, |z| z.max(0.0));
    check!(0.0, 1.0, 0.0, |z| z.clamp(0.0, 1.0));
    check!(0.0, 0.0, 0.0, |z| {
        assert!(z >= 0.0 && other > 0.0);
        z.abs()
    });
    check!(0.0, 1.0, 0.0, |z| if z < 0.0 { -z } else { z });
    check!(0.0, -1.0, 0.0, |z| if z > 0.0 { z } else { 0.0 - z });
    check!(0.0, 3.0, 0.0, |z| if z.to_bits() == 0 { 3.0 * z } else { z });

    check!(0.0, 1.0, 0.0, |z| z.sqrt().powi(2));
    check!(0.0, 1.0, 0.0, |z| z.powf(0.5).powf(2.0));
    check!(0.0, 0.0, 2.0, |z| {
        let length = z.hypot(0.0);
        0.5 * beta * length * length
    });
    check!(0.0, 0.0, -0.25, |z| (-0.5 * ((z * z).sqrt() / beta).powi(2)).exp());
    assert_eq!(grad(|z: &f64| z.powf(0.5), &black_box(0.0)), f64::INFINITY);
}
