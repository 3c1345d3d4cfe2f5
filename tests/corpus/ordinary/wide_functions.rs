//! The functions of the `wide` crate, which work on the bits of floats, at zero and away from it.
//! needs: wide = "1"
//! needs: wide7 = { package = "wide", version = "0.7" }

use std::hint::black_box;

use autodiff::{grad, jvp};

/// Compares each method's slopes with those of a function on `f64`.
macro_rules! check {
    ($wrong:ident, $vector:ty, $float:ty, $tolerance:expr, $($points:expr => [$($method:ident $(($($arg:expr),*))?)*])*) => {$($({
        let f = |x: &f64| {
            let lanes: [$float; size_of::<$vector>() / size_of::<$float>()] = std::array::from_fn(|lane| if lane == 1 { *x as $float } else { 0.3 });
            f64::from(<$vector>::from(lanes).$method($($($arg),*)?).to_array()[1])
        };
        for x in black_box($points) {
            let plain = |x: f64| x.$method($($($arg),*)?);
            let want = (plain(x + 1e-6) - plain(x - 1e-6)) / 2e-6;
            for got in [grad(f, &x), jvp(f, &x, &1.0).1] {
                if !((got - want).abs() <= $tolerance * want.abs().max(1.0)) {
                    let name = concat!(stringify!($vector), " ", stringify!($method));
                    $wrong.push(format!("{name}({x}): got {got}, expected {want}"));
                }
            }
        }
    })*)*};
}

const ANY: [f64; 7] = [0.0, -0.0, 0.4, -0.9, 1.0, 2.7, -5.2];
const POSITIVE: [f64; 4] = [0.4, 1.0, 2.0, 37.5];
const INSIDE: [f64; 4] = [0.0, 0.3, -0.8, 0.9];
const BETWEEN: [f64; 3] = [0.4, -0.9, 2.7];

macro_rules! check_common {
    ($wrong:ident, $vector:ty, $float:ty, $tolerance:expr) => {
        check!($wrong, $vector, $float, $tolerance,
            ANY => [exp sin cos tan atan]
            POSITIVE => [ln log2 sqrt]
            INSIDE => [asin acos]
            BETWEEN => [abs round floor]);
    };
}

pub fn main() {
    let mut wrong: Vec<String> = Vec::new();
    check_common!(wrong, wide::f64x4, f64, 1e-6);
    check_common!(wrong, wide::f32x4, f32, 1e-3);
    check_common!(wrong, wide7::f64x2, f64, 1e-6);
    check_common!(wrong, wide7::f32x8, f32, 1e-3);
    check!(wrong, wide::f64x2, f64, 1e-6,
        ANY => [exp2 exp_m1 sinh cosh tanh]
        INSIDE => [ln_1p]
        BETWEEN => [cbrt trunc fract signum round_ties_even]);
    check!(wrong, wide7::f64x4, f64, 1e-6, POSITIVE => [powf(1.7)]);
    check!(wrong, wide7::f32x4, f32, 1e-3, POSITIVE => [powf(1.7)]);
    check!(wrong, wide::f32x8, f32, 1e-3, ANY => [exp2 sinh tanh] BETWEEN => [cbrt fract]);
    assert!(wrong.is_empty(), "WRONG {}", wrong.join("; "));
}
