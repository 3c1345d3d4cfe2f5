//! Every activity of forward mode.

use autodiff::{autodiff, autodiff_forward};

#[autodiff(dual, Forward, Dual, Dual, Dual)]
#[autodiff(dual_only, Forward, DualOnly, Const, DualOnly)]
#[autodiff(constant_result, Forward, Dual, Const, Const)]
#[autodiff_forward(named_mode, 1, Const, Dual, Dual)]
fn monomial(x: f64, y: f64) -> f64 {
    x * x * y
}

#[test]
fn results() {
    assert_eq!(dual(3.0, 1.0, 5.0, 2.0), (45.0, 48.0));
    assert_eq!(dual_only(3.0, 1.0, 5.0), 30.0);
    assert_eq!(constant_result(3.0, 1.0, 5.0), 45.0);
    assert_eq!(named_mode(3.0, 5.0, 1.0), (45.0, 9.0));
}

#[autodiff(d_squares, Forward, Dual, Dual)]
#[autodiff(d_squares_only, Forward, Dual, DualOnly)]
fn squares(x: &[f32], out: &mut [f32]) {
    for (out, x) in out.iter_mut().zip(x) {
        *out += x * x;
    }
}

#[test]
fn references() {
    let (mut out, mut dout) = ([1.0, 1.0], [100.0, 200.0]);
    d_squares(&[3.0, 4.0], &[1.0, 2.0], &mut out, &mut dout);
    assert_eq!((out, dout), ([10.0, 17.0], [106.0, 216.0]));

    d_squares_only(&[3.0, 4.0], &[1.0, 2.0], &mut out, &mut dout);
    assert_eq!(dout, [112.0, 232.0]);
}

#[test]
fn value_may_be_its_own_tangent() {
    let (x, mut dout) = ([3.0], [0.0]);
    d_squares(&x, &x, &mut [0.0], &mut dout);
    assert_eq!(dout, [18.0]);
}

#[autodiff(d_through_scratch, Forward, Dual, Const, Dual)]
fn through_scratch(x: f64, scratch: &mut [f64; 2]) -> f64 {
    scratch[0] = x * scratch[1];
    scratch.iter().map(|v| v * v).sum()
}

#[test]
fn active_values_pass_through_constant_scratch() {
    assert_eq!(d_through_scratch(3.0, 1.0, &mut [0.0, 2.0]), (40.0, 24.0));
}

#[autodiff(d_raw, Forward, Dual, Dual)]
unsafe fn raw(from: *const f32, to: *mut f32) {
    unsafe { *to = *from * *from.add(1) };
}

#[test]
fn raw_pointers() {
    let (mut y, mut dy) = (0.0, 9.0);
    unsafe { d_raw([3.0, 4.0].as_ptr(), [1.0, 2.0].as_ptr(), &raw mut y, &raw mut dy) };
    assert_eq!((y, dy), (12.0, 10.0));
}
