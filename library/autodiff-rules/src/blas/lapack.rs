//! LAPACK. Each function gives `info`, or `None` if an argument is invalid and it has done nothing.
//!
//! What a routine does shows only once it has run. So it runs first, and the derivatives follow. The
//! rules of the factorisations allow that, as they need no values but the factors.

#![expect(clippy::too_many_arguments, reason = "they are the routines' own")]

use core::ffi::c_int;

use autodiff::{Dense, overwrites_numbers};

use super::arguments::Flag;
use super::kernel::kernel;
use super::pivots;
use super::steps::{ahead, rule, unseen};
use super::system::{solve_whole, substitute};
use crate::Real;
use crate::dense::solve;
use crate::seam::{Part, Run, Strided};

#[rustfmt::skip]
pub unsafe fn potrf<T: Real>(
    layout: Flag, uplo: Flag, n: c_int, a: *mut T, lda: c_int, run: Run<c_int>,
) -> Option<c_int> {
    let a = lower(layout, uplo, a, n, lda)?;
    // SAFETY: the routine's contract.
    unsafe {
        let info = ahead(a, run);
        // LAPACKE declines a matrix that holds a NaN.
        if info >= 0 {
            rule!(cholesky)(a, kernel(), &mut || info == 0);
        }
        Some(info)
    }
}

#[rustfmt::skip]
pub unsafe fn potrs<T: Real>(
    layout: Flag, uplo: Flag, n: c_int, nrhs: c_int, a: *const T, lda: c_int,
    b: *mut T, ldb: c_int, run: Run<c_int>,
) -> Option<c_int> {
    let (a, b) = (lower(layout, uplo, a, n, lda)?, layout.matrix(b, [n, nrhs], ldb)?);
    // SAFETY: the routine's contract.
    unsafe {
        Some(follow(b, run, || {
            solve(kernel(), (a.view(), Part::Lower), b.view_mut());
            solve(kernel(), (a.view().transposed(), Part::Upper), b.view_mut());
        }))
    }
}

#[rustfmt::skip]
pub unsafe fn getrf<T: Real>(
    layout: Flag, m: c_int, n: c_int, a: *mut T, lda: c_int, ipiv: *mut c_int, run: Run<c_int>,
) -> Option<c_int> {
    let a = layout.matrix(a, [m, n], lda)?;
    // SAFETY: the routine's contract.
    unsafe {
        overwrites_numbers(ipiv.cast(), m.min(n) as usize * size_of::<c_int>());
        let info = ahead(a, run);
        if info >= 0 {
            factorise(a, &pivots::read(ipiv, m.min(n) as usize, m as usize));
        }
        Some(info)
    }
}

#[rustfmt::skip]
pub unsafe fn getrs<T: Real>(
    layout: Flag, trans: Flag, n: c_int, nrhs: c_int, a: *const T, lda: c_int,
    ipiv: *const c_int, b: *mut T, ldb: c_int, run: Run<c_int>,
) -> Option<c_int> {
    let (a, b) = (layout.matrix(a, [n, n], lda)?, layout.matrix(b, [n, nrhs], ldb)?);
    let (is_transposed, n) = (trans.is_transposed()?, n as usize);
    // SAFETY: the routine's contract.
    unsafe {
        Some(follow(b, run, || {
            substitute(a.view(), &pivots::read(ipiv, n, n), is_transposed, b.view_mut());
        }))
    }
}

#[rustfmt::skip]
pub unsafe fn gesv<T: Real>(
    layout: Flag, n: c_int, nrhs: c_int, a: *mut T, lda: c_int, ipiv: *mut c_int,
    b: *mut T, ldb: c_int, run: Run<c_int>,
) -> Option<c_int> {
    let (a, b) = (layout.matrix(a, [n, n], lda)?, layout.matrix(b, [n, nrhs], ldb)?);
    let n = n as usize;
    // SAFETY: the routine's contract.
    unsafe {
        overwrites_numbers(ipiv.cast(), n * size_of::<c_int>());
        // OpenBLAS does not factorise if there is nothing to solve, and other libraries do.
        let mut watched = || if n > 0 { pivots::watch(ipiv, run) } else { (run(), false) };
        let solution = Dense::zeros(n, nrhs as usize);
        let (info, has_factors) = ahead(a, &mut || divert(b, &solution, &mut watched));
        if has_factors {
            let partners = &pivots::read(ipiv, n, n);
            if info == 0 {
                solve_whole(a, partners, b, &mut || b.view_mut().copy_from(solution.view()));
            }
            factorise(a, partners);
        }
        Some(info)
    }
}

/// The `info` of a call. If its description has done nothing, the library reports the argument.
#[inline]
pub unsafe fn conclude(info: Option<c_int>, name: &str, run: Run<c_int>) -> c_int {
    info.unwrap_or_else(|| {
        // SAFETY: a routine that reports an argument has written no float.
        let info = unsafe { unseen(run) };
        assert!(info < 0, "cannot differentiate a call of `{name}` with an invalid argument");
        info
    })
}

/// A triangle of a square matrix, as the lower one.
#[inline]
fn lower<T>(layout: Flag, uplo: Flag, a: *const T, n: c_int, lda: c_int) -> Option<Strided<T>> {
    let a = layout.matrix(a, [n, n], lda)?;
    Some(if uplo.is_lower()? { a } else { a.transposed() })
}

/// Gives LU factors their derivatives.
#[inline]
unsafe fn factorise<T: Real>(factors: Strided<T>, partners: &[usize]) {
    let mut describe = |order: &mut [usize]| {
        order.iter_mut().enumerate().for_each(|(row, source)| *source = row);
        partners.iter().enumerate().for_each(|(row, &partner)| order.swap(row, partner));
    };
    // SAFETY: the caller gives an output of the routine.
    unsafe { rule!(lu)(factors, kernel(), &mut describe) }
}

/// Runs a routine that writes `output`. If it succeeds, that gets the derivatives of a model, which
/// works in place too.
#[inline]
unsafe fn follow<T: Real>(output: Strided<T>, run: Run<c_int>, model: impl FnOnce()) -> c_int {
    let new = Dense::zeros(output.shape[0], output.shape[1]);
    // SAFETY: the routine's contract. Only code outside the derivative touches the copy.
    unsafe {
        let info = unseen(&mut || divert(output, &new, run));
        if info == 0 {
            model();
            ahead(output, &mut || output.view_mut().copy_from(new.view()));
        }
        info
    }
}

/// Runs a routine so that what it writes to `output` ends up in `new` instead.
unsafe fn divert<T: Real, R>(output: Strided<T>, new: &Dense<T>, run: Run<R>) -> R {
    // SAFETY: the routine's contract.
    let output = unsafe { output.view_mut() };
    let (old, result) = (Dense::copy_of(*output), run());
    new.view_mut().copy_from(*output);
    output.copy_from(old.view());
    result
}
