//! Level 1 of BLAS. No argument is invalid here.

use core::ffi::c_int;

use autodiff::{ViewMut, apply};

use super::arguments::vector;
use super::steps::{multiply, rule, scale, unseen};
use crate::norm::Norm;
use crate::seam::Run;
use crate::{Real, with_slopes};

pub unsafe fn dot<T: Real>(
    n: c_int,
    x: *const T,
    incx: c_int,
    y: *const T,
    incy: c_int,
    run: Run<T>,
) -> T {
    let (factors, mut sum) = ([vector(x, n, incx).transposed(), vector(y, n, incy)], T::ZERO);
    let result = vector(&raw mut sum, 1, 1);
    // SAFETY: the routine's contract, and the result is a local.
    unsafe { multiply(T::ONE, factors, T::ZERO, result, None, &mut || *result.start = run()) };
    sum
}

pub unsafe fn nrm2<T: Real>(n: c_int, x: *const T, incx: c_int, run: Run<T>) -> T {
    let mut norm = [T::ZERO];
    // SAFETY: the routine's contract.
    let x = unsafe { vector(x, n, incx).view() };
    apply(&mut Norm(run), [x], [ViewMut::vector(&mut norm)]);
    norm[0]
}

pub unsafe fn asum<T: Real>(n: c_int, x: *const T, incx: c_int, run: Run<T>) -> T {
    // SAFETY: the routine's contract, by which it writes nothing.
    let (x, value) = unsafe { (vector(x, n, incx).view(), unseen(run)) };
    // Most libraries give zero without a look at the vector, unless its increment is positive.
    if incx <= 0 && value == T::ZERO {
        return value;
    }
    // Written out, each kink is that of `abs`.
    with_slopes(value, (0..x.rows()).fold(T::ZERO, |sum, row| sum + x.get(row, 0).abs()))
}

pub unsafe fn axpy<T: Real>(
    n: c_int,
    alpha: T,
    x: *const T,
    incx: c_int,
    y: *mut T,
    incy: c_int,
    run: Run,
) {
    let (x, one) = (vector(x, n, incx), T::ONE);
    let (factors, y) = match incy == 0 && n > 0 {
        // All terms are added to one entry.
        true => ([x.transposed(), vector(&one, n, 0)], vector(y, 1, 1)),
        false => ([x, vector(&one, 1, 1)], vector(y, n, incy)),
    };
    // SAFETY: the routine's contract.
    unsafe { multiply(alpha, factors, T::ONE, y, None, run) }
}

pub unsafe fn scal<T: Real>(n: c_int, alpha: T, x: *mut T, incx: c_int, run: Run) {
    // SAFETY: the routine's contract, by which it does nothing unless the increment is positive.
    unsafe { scale(alpha, vector(x, if incx > 0 { n } else { 0 }, incx), run) }
}

pub unsafe fn copy<T: Real>(n: c_int, x: *const T, incx: c_int, y: *mut T, incy: c_int, run: Run) {
    let (x, y) = match incy == 0 && n > 0 {
        // Each entry overwrites the one before.
        true => {
            let last = x.wrapping_offset((n - 1) as isize * incx.max(0) as isize);
            (vector(last, 1, 1), vector(y, 1, 1))
        }
        false => (vector(x, n, incx), vector(y, n, incy)),
    };
    // SAFETY: the routine's contract.
    unsafe { rule!(imitate)(x, y, run) }
}
