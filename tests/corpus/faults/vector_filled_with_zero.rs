//! `vec![x; n]` takes zeroed memory when `x` is zero. The slope of `x` must reach it all the same.

use std::hint::black_box;

use autodiff::{grad, hvp, jvp};

macro_rules! check {
    ($slope:expr, |$z:ident, $n:ident| $body:expr) => {{
        let f = |$z: &f64| -> f64 {
            let ($z, $n) = (*$z, black_box(3));
            let sum: f64 = $body;
            sum + sum * sum
        };
        let at = black_box(0.0);
        let got = [grad(f, &at), jvp(f, &at, &1.0).1, hvp(f, &at, &1.0)];
        assert_eq!(got, [$slope, $slope, 2.0 * $slope * $slope], "WRONG {}", stringify!($body));
    }};
}

pub fn main() {
    check!(3.0, |z, n| vec![z; n].iter().sum());
    check!(3.0, |z, n| vec![z as f32; n].iter().sum::<f32>().into());
    check!(6.0, |z, n| vec![[z, 0.0, z]; n].iter().flatten().sum());
    check!(3.0, |z, n| vec![(0usize, z); n].iter().map(|pair| pair.1).sum());
    check!(9.0, |z, n| vec![vec![z; n]; n].iter().flatten().sum());
    check!(1.0, |z, n| vec![0.0; n].iter().sum::<f64>() + z);
    assert_eq!(grad(|z: &f64| vec![*z; black_box(3)].iter().sum::<f64>(), &0.0), 3.0, "WRONG");
}
