//! Levels 2 and 3 of BLAS. Each function gives `None`, and has done nothing, if an argument is invalid.

#![expect(clippy::too_many_arguments, reason = "they are the routines' own")]

use core::ffi::c_int;

use super::arguments::{Flag, strict_vector};
use super::kernel::kernel;
use super::steps::{multiply, rule, scale};
use crate::Real;
use crate::seam::dense::Product;
use crate::seam::{Kernel, Part, Run, Strided};

type Factor<T> = (Strided<T>, Part);

#[rustfmt::skip]
pub unsafe fn gemv<T: Real>(
    layout: Flag, trans: Flag, m: c_int, n: c_int, alpha: T, a: *const T, lda: c_int,
    x: *const T, incx: c_int, beta: T, y: *mut T, incy: c_int, run: Run,
) -> Option<()> {
    let [m, n] = if trans.is_transposed()? { [n, m] } else { [m, n] };
    let factors = [layout.factor(trans, a, [m, n], lda)?, strict_vector(x, n, incx)?];
    // Unlike `gemm`, it does not scale the result if there is nothing to add.
    let (beta, y) = (if n == 0 { T::ONE } else { beta }, strict_vector(y, m, incy)?);
    // SAFETY: the routine's contract.
    unsafe { multiply(alpha, factors, beta, y, None, run) };
    Some(())
}

#[rustfmt::skip]
pub unsafe fn ger<T: Real>(
    layout: Flag, m: c_int, n: c_int, alpha: T, x: *const T, incx: c_int,
    y: *const T, incy: c_int, a: *mut T, lda: c_int, run: Run,
) -> Option<()> {
    let factors = [strict_vector(x, m, incx)?, strict_vector(y, n, incy)?.transposed()];
    // SAFETY: the routine's contract.
    unsafe { multiply(alpha, factors, T::ONE, layout.matrix(a, [m, n], lda)?, None, run) };
    Some(())
}

#[rustfmt::skip]
pub unsafe fn symv<T: Real>(
    layout: Flag, uplo: Flag, n: c_int, alpha: T, a: *const T, lda: c_int,
    x: *const T, incx: c_int, beta: T, y: *mut T, incy: c_int, run: Run,
) -> Option<()> {
    let (a, b) = (symmetric(layout, uplo, a, n, lda)?, (strict_vector(x, n, incx)?, Part::Whole));
    let c = (strict_vector(y, n, incy)?, Part::Whole);
    // SAFETY: the routine's contract.
    unsafe { rule!(product)(Product { alpha, a, b, beta, c }, None, Some(run)) };
    Some(())
}

#[rustfmt::skip]
pub unsafe fn trsv<T: Real>(
    layout: Flag, uplo: Flag, trans: Flag, diag: Flag, n: c_int, a: *const T, lda: c_int,
    x: *mut T, incx: c_int, run: Run,
) -> Option<()> {
    let a = triangular(layout, [uplo, trans, diag], a, n, lda)?;
    // SAFETY: the routine's contract.
    unsafe { rule!(solve)(a, strict_vector(x, n, incx)?, None, Some(run)) };
    Some(())
}

#[rustfmt::skip]
pub unsafe fn gemm<T: Real>(
    kernel: Kernel<T>, layout: Flag, transa: Flag, transb: Flag, m: c_int, n: c_int, k: c_int,
    alpha: T, a: *const T, lda: c_int, b: *const T, ldb: c_int, beta: T, c: *mut T, ldc: c_int,
    run: Run,
) -> Option<()> {
    let factors = [layout.factor(transa, a, [m, k], lda)?, layout.factor(transb, b, [k, n], ldb)?];
    // SAFETY: the routine's contract.
    unsafe { multiply(alpha, factors, beta, layout.matrix(c, [m, n], ldc)?, kernel, run) };
    Some(())
}

#[rustfmt::skip]
pub unsafe fn symm<T: Real>(
    layout: Flag, side: Flag, uplo: Flag, m: c_int, n: c_int, alpha: T,
    a: *const T, lda: c_int, b: *const T, ldb: c_int, beta: T, c: *mut T, ldc: c_int, run: Run,
) -> Option<()> {
    let is_right = side.is_right()?;
    let a = symmetric(layout, uplo, a, if is_right { n } else { m }, lda)?;
    let b = turned((layout.matrix(b, [m, n], ldb)?, Part::Whole), is_right);
    let c = turned((layout.matrix(c, [m, n], ldc)?, Part::Whole), is_right);
    // SAFETY: the routine's contract.
    unsafe { rule!(product)(Product { alpha, a, b, beta, c }, kernel(), Some(run)) };
    Some(())
}

#[rustfmt::skip]
pub unsafe fn syrk<T: Real>(
    layout: Flag, uplo: Flag, trans: Flag, n: c_int, k: c_int, alpha: T,
    a: *const T, lda: c_int, beta: T, c: *mut T, ldc: c_int, run: Run,
) -> Option<()> {
    let a = (layout.factor(trans, a, [n, k], lda)?, Part::Whole);
    let part = if uplo.is_lower()? { Part::Lower } else { Part::Upper };
    let (b, c) = (turned(a, true), (layout.matrix(c, [n, n], ldc)?, part));
    // SAFETY: the routine's contract.
    unsafe { rule!(product)(Product { alpha, a, b, beta, c }, kernel(), Some(run)) };
    Some(())
}

#[rustfmt::skip]
pub unsafe fn trmm<T: Real>(
    layout: Flag, side: Flag, uplo: Flag, trans: Flag, diag: Flag, m: c_int, n: c_int, alpha: T,
    a: *const T, lda: c_int, b: *mut T, ldb: c_int, run: Run,
) -> Option<()> {
    let [a, b] = from_the_left(layout, side, [uplo, trans, diag], [m, n], (a, lda), (b, ldb))?;
    let product = Product { alpha, a, b, beta: T::ZERO, c: b };
    // SAFETY: the routine's contract.
    unsafe { rule!(product)(product, kernel(), Some(run)) };
    Some(())
}

#[rustfmt::skip]
pub unsafe fn trsm<T: Real>(
    layout: Flag, side: Flag, uplo: Flag, trans: Flag, diag: Flag, m: c_int, n: c_int, alpha: T,
    a: *const T, lda: c_int, b: *mut T, ldb: c_int, run: Run,
) -> Option<()> {
    let [a, (b, _)] = from_the_left(layout, side, [uplo, trans, diag], [m, n], (a, lda), (b, ldb))?;
    // SAFETY: the routine's contract.
    unsafe {
        // Only the derivatives are scaled here. The rule of a solve needs no value but its result.
        scale(alpha, b, &mut || ());
        rule!(solve)(a, b, kernel(), Some(run));
    }
    Some(())
}

#[inline]
fn turned<T>((matrix, part): Factor<T>, is_turned: bool) -> Factor<T> {
    if is_turned { (matrix.transposed(), part.transposed()) } else { (matrix, part) }
}

#[inline]
fn symmetric<T>(layout: Flag, uplo: Flag, a: *const T, n: c_int, lda: c_int) -> Option<Factor<T>> {
    let part = if uplo.is_lower()? { Part::SymmetricLower } else { Part::SymmetricUpper };
    Some((layout.matrix(a, [n, n], lda)?, part))
}

#[inline]
fn triangular<T>(
    layout: Flag,
    [uplo, trans, diag]: [Flag; 3],
    a: *const T,
    n: c_int,
    lda: c_int,
) -> Option<Factor<T>> {
    let stored = (layout.matrix(a, [n, n], lda)?, diag.triangle(uplo.is_lower()?)?);
    Some(turned(stored, trans.is_transposed()?))
}

/// A triangle and the matrix that it acts on, both transposed if it does so from the right.
#[inline]
fn from_the_left<T>(
    layout: Flag,
    side: Flag,
    flags: [Flag; 3],
    [m, n]: [c_int; 2],
    (a, lda): (*const T, c_int),
    (b, ldb): (*mut T, c_int),
) -> Option<[Factor<T>; 2]> {
    let is_right = side.is_right()?;
    let a = triangular(layout, flags, a, if is_right { n } else { m }, lda)?;
    Some([turned(a, is_right), turned((layout.matrix(b, [m, n], ldb)?, Part::Whole), is_right)])
}
