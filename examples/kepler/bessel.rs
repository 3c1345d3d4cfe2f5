//! Bessel's series. Its terms come from C, whose code the compiler cannot see, so they need rules.

use autodiff::rule;

/// Enough for double precision up to an eccentricity of a half.
const TERMS: i32 = 80;

unsafe extern "C" {
    /// The Bessel function of the first kind, from C's maths library.
    safe fn jn(order: i32, x: f64) -> f64;
}

#[rule(j_forward, Forward, Const, Dual, Dual)]
#[rule(j_reverse, Reverse, Const, Active, Active)]
fn j(order: i32, x: f64) -> f64 {
    jn(order, x)
}

fn slope(order: i32, x: f64) -> f64 {
    (j(order - 1, x) - j(order + 1, x)) / 2.0
}

fn j_forward(order: i32, x: f64, dx: f64, _y: &f64) -> f64 {
    slope(order, x) * dx
}

fn j_reverse(order: i32, x: f64, _y: &f64, seed: f64) -> f64 {
    slope(order, x) * seed
}

pub fn anomaly(time: f64, eccentricity: f64) -> f64 {
    let term = |order: i32| {
        let n = f64::from(order);
        2.0 / n * j(order, n * eccentricity) * (n * time).sin()
    };
    time + (1..=TERMS).map(term).sum::<f64>()
}
