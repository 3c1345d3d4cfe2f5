//! Level 1 of BLAS. No argument is invalid here.

use core::ffi::c_int;

use super::arguments::{entry, vector};
use super::steps::{multiply, rule, scale, unseen};
use crate::seam::{Run, Strided};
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
    // SAFETY: the routine's contract.
    unsafe {
        reduce(vector(x, n, incx), run, |x, norm| {
            // In units of the norm, which is a constant, no square overflows.
            let unit = if norm == 0.0 { 1.0 } else { norm };
            unit * Real::sqrt(sum(x, |entry| (entry / unit) * (entry / unit)))
        })
    }
}

pub unsafe fn asum<T: Real>(n: c_int, x: *const T, incx: c_int, run: Run<T>) -> T {
    // SAFETY: the routine's contract.
    unsafe { reduce(vector(x, n, incx), run, |x, _| sum(x, f64::abs)) }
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
    let (x, y) = match vector(x, n, incx) {
        // Each entry overwrites the one before.
        x if incy == 0 && n > 0 => (vector(entry(x, n as usize - 1, 0), 1, 1), vector(y, 1, 1)),
        x => (x, vector(y, n, incy)),
    };
    // SAFETY: the routine's contract.
    unsafe { rule!(imitate)(x, y, run) }
}

/// The routine's value, with the derivatives of a model that is told that value.
#[inline]
unsafe fn reduce<T: Real>(
    x: Strided<T>,
    run: Run<T>,
    model: impl FnOnce(Strided<T>, f64) -> f64,
) -> T {
    // SAFETY: the routine writes nothing.
    let value = unsafe { unseen(run) };
    // Some libraries give zero without a look at the vector, unless its increment is positive.
    if x.strides[0] <= 0 && value.widen() == 0.0 {
        return value;
    }
    with_slopes(value, T::narrow(model(x, value.widen())))
}

#[inline]
unsafe fn sum<T: Real>(x: Strided<T>, term: impl Fn(f64) -> f64) -> f64 {
    let mut sum = 0.0;
    for row in 0..x.shape[0] {
        // SAFETY: the vector has this entry.
        sum += term(unsafe { *entry(x, row, 0) }.widen());
    }
    sum
}
