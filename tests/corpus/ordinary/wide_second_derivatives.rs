//! Second derivatives and batches through the `wide` crate, also where the first slope is zero.
//! needs: wide = "1"

use std::hint::black_box;

use autodiff::{hessian, hvp, jvp};
use wide::f64x2;

fn f(x: &[f64]) -> f64 {
    let v = f64x2::from([x[0] * x[0] + 1.0, x[1]]);
    (v.ln() * f64x2::from([1.0, 0.0]) + v.sin() + v.exp() + v.atan()).reduce_add()
}

fn plain(x: &[f64]) -> f64 {
    let rest = |v: f64| v.sin() + v.exp() + v.atan();
    (x[0] * x[0] + 1.0).ln() + rest(x[0] * x[0] + 1.0) + rest(x[1])
}

pub fn main() {
    for x in black_box([[0.0, 0.4], [0.8, 2.0]]) {
        let (want, whole) = (hessian(plain, &x[..]), hessian(f, &x[..]));
        for (at, direction) in [[1.0, 0.0], [0.0, 1.0]].into_iter().enumerate() {
            let slope = |x: &[f64]| jvp(f, x, &direction.to_vec()).1;
            let twice = jvp(slope, &x[..], &direction.to_vec()).1;
            for got in [whole[at][at], hvp(f, &x[..], &direction.to_vec())[at], twice] {
                let want = want[at][at];
                assert!((got - want).abs() < 1e-9, "WRONG at {x:?}: got {got}, expected {want}");
            }
        }
    }
}
