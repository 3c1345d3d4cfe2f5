//! Calls as programs make them: with constants, with garbage where it is allowed, and with failures.

use std::panic::catch_unwind;

use autodiff::{check_gradient, grad, hvp, inactive, jvp, rule, value_and_grad};
use cblas_sys::CBLAS_LAYOUT::CblasRowMajor;
use cblas_sys::CBLAS_TRANSPOSE::{CblasNoTrans, CblasTrans};
use cblas_sys::{cblas_dgemm, cblas_dnrm2};
use lapack_sys::{dgesv_, dpotrf_};

#[test]
fn an_output_may_start_uninitialised() {
    let trace = |a: &[f64]| {
        let mut c = Vec::<f64>::with_capacity(4);
        let (a, to) = (a.as_ptr(), c.as_mut_ptr());
        // SAFETY: all matrices have four entries, and the call writes those of `c`.
        unsafe {
            to.write(f64::NAN);
            cblas_dgemm(
                CblasRowMajor,
                CblasNoTrans,
                CblasTrans,
                2,
                2,
                2,
                1.0,
                a,
                2,
                a,
                2,
                0.0,
                to,
                2,
            );
            c.set_len(4);
        }
        c[0] + c[3]
    };
    assert_eq!(value_and_grad(trace, &[1.0, 2.0, 3.0, 4.0]), (30.0, vec![2.0, 4.0, 6.0, 8.0]));
}

#[test]
fn a_norm_has_slopes_at_any_scale_and_none_at_zero() {
    // SAFETY: there are two entries.
    let gradient = |x: [f64; 2]| grad(|x: &[f64; 2]| unsafe { cblas_dnrm2(2, x.as_ptr(), 1) }, &x);
    for scale in [1e-200, 1.0, 1e200] {
        let [dx, dy] = gradient([3.0 * scale, -4.0 * scale]);
        assert!((dx - 0.6).abs() + (dy + 0.8).abs() < 1e-14, "{dx} and {dy} at {scale}");
    }
    assert_eq!(gradient([0.0; 2]), [0.0; 2]);
}

#[test]
fn a_norm_is_refused_at_zero_to_second_order() {
    // SAFETY: there are two entries.
    let square = |x: &[f64; 2]| unsafe { cblas_dnrm2(2, x.as_ptr(), 1) }.powi(2);
    let curvature = |x: [f64; 2]| hvp(square, &x, &[1.0, 0.0]);
    assert_eq!(curvature([0.0, 1.0]), [2.0, 0.0]);
    let panic = catch_unwind(|| curvature([0.0; 2])).unwrap_err();
    assert!(panic.downcast_ref::<String>().unwrap().contains("the norm of a zero vector twice"));
}

/// The last entry of the factor, and `info`. The upper triangle is not part of the matrix.
fn factorise(x: &[f64], leading: i32) -> (f64, i32) {
    let (mut a, mut info) = ([x[0], x[1], f64::NAN, x[2]], 0);
    // SAFETY: the matrix has four entries.
    unsafe { dpotrf_(c"L".as_ptr(), &2, a.as_mut_ptr(), &leading, &mut info) };
    (a[3], info)
}

#[test]
fn a_failed_factorisation_is_refused_only_if_it_is_used() {
    let gradient = |x: &[f64], leading: i32, is_careful: bool| {
        let f = |x: &[f64]| match factorise(x, leading) {
            (_, info) if is_careful && info != 0 => f64::from(info) * x[0],
            (last, _) => last,
        };
        grad(f, x)
    };
    assert_eq!(gradient(&[1.0, 2.0, 8.0], 2, true), [1.0, -1.0, 0.25]);
    assert_eq!(gradient(&[1.0, 2.0, 3.0], 2, true), [2.0, 0.0, 0.0]);
    // The library reports the fourth argument, and changes nothing.
    assert_eq!(gradient(&[1.0, 2.0, 8.0], 1, true), [-4.0, 0.0, 0.0]);
    assert_eq!(gradient(&[1.0, 2.0, 8.0], 1, false), [0.0, 0.0, 1.0]);
    let panic = catch_unwind(|| gradient(&[1.0, 2.0, 3.0], 2, false)).unwrap_err();
    assert!(panic.downcast_ref::<String>().unwrap().contains("failed Cholesky factorisation"));
}

#[test]
fn a_singular_system_keeps_its_right_side() {
    let solve = |x: &[f64]| {
        let (mut a, mut b, mut pivots, mut info) = ([x[0], 2.0, 2.0, 4.0], [x[1], 1.0], [0; 2], 0);
        let (a, pivots) = (a.as_mut_ptr(), pivots.as_mut_ptr());
        // SAFETY: the system has two rows.
        unsafe { dgesv_(&2, &1, a, &2, pivots, b.as_mut_ptr(), &2, &mut info) };
        b[0] * f64::from(1 + info)
    };
    assert_eq!(value_and_grad(solve, &[1.0, 5.0]), (15.0, vec![0.0, 3.0]));
    check_gradient(solve, &[3.0, 5.0][..]).unwrap();
}

#[test]
fn a_users_attribute_wins() {
    #[rule(sevens, Reverse, Const, Duplicated, Const, Active)]
    unsafe extern "C" {
        safe fn cblas_dasum(n: i32, x: &[f64; 2], incx: i32) -> f64;
    }
    fn sevens(_: i32, _: &[f64; 2], dx: &mut [f64; 2], _: i32, _: &f64, seed: f64) {
        *dx = dx.map(|it| it + 7.0 * seed);
    }
    #[inactive]
    unsafe extern "C" {
        safe fn cblas_ddot(n: i32, x: &[f64; 2], incx: i32, y: &[f64; 2], incy: i32) -> f64;
    }

    let f = |x: &[f64; 2]| cblas_dasum(2, x, 1) + cblas_ddot(2, x, 1, x, 1);
    assert_eq!(value_and_grad(f, &[1.0, -2.0]), (8.0, [7.0, 7.0]));
    // The mode without a rule has the built-in one.
    assert_eq!(jvp(f, &[1.0, -2.0], &[3.0, 1.0]), (8.0, 2.0));
}
