//! Derivatives through C and C++ that the build script compiles.

use std::ffi::{c_int, c_void};

use autodiff::{grad, instead_of, jvp};

#[repr(C)]
struct Pair<F>(F, F);

type Integrand = extern "C" fn(f64, *mut c_void) -> f64;

unsafe extern "C" {
    safe fn damped(x: f64) -> f64;
    safe fn calls_so_far() -> c_int;
    safe fn turn(point: Pair<f32>) -> Pair<f32>;
    safe fn square(z: Pair<f64>) -> Pair<f64>;
    safe fn apply(f: extern "C" fn(Pair<f32>) -> f32, x: f32) -> f32;
    safe fn replaced(x: f64) -> f64;
    fn integrate(f: Integrand, data: *mut c_void, steps: c_int) -> f64;
    fn total_area(sides: *const f64, count: c_int) -> f64;
}

#[instead_of(unsafe "replaced")]
extern "C" fn tripled(x: f64) -> f64 {
    3.0 * x
}

extern "C" fn line(t: f64, slope: *mut c_void) -> f64 {
    // SAFETY: `main` passes a float.
    t * unsafe { *slope.cast::<f64>() }.powi(2)
}

extern "C" fn product(point: Pair<f32>) -> f32 {
    point.0 * point.1
}

fn main() {
    // The derivative and ordinary code count in the same static.
    assert_eq!(damped(0.0), 1.0);
    assert_eq!(grad(|x: &f64| damped(*x), &0.0), -2.0);
    assert_eq!(calls_so_far(), 2);

    assert_eq!(grad(|x: &f64| turn(Pair(*x as f32, 5.0)).0, &2.0), 5.0);
    assert_eq!(jvp(|x: &f64| square(Pair(*x, 3.0)).1, &2.0, &1.0), (12.0, 6.0));
    assert_eq!(grad(|x: &f64| apply(product, *x as f32), &2.0), 12.0);
    assert_eq!(grad(|x: &f64| replaced(*x), &2.0), 3.0);

    // SAFETY: `line` reads one float.
    let area = |x: &f64| unsafe { integrate(line, (&raw const *x).cast_mut().cast(), 8) };
    assert_eq!(grad(area, &3.0), 3.0);
    // SAFETY: the slice has that many floats.
    let squares = |x: &[f64]| unsafe { total_area(x.as_ptr(), x.len() as c_int) };
    assert_eq!(grad(squares, &[1.0, 2.0, 4.0][..]), [2.0, 4.0, 8.0]);
}
