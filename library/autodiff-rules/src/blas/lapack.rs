//! LAPACK. Each function gives `info`. It gives `None`, and has done nothing, if an argument is invalid.

#![expect(clippy::too_many_arguments, reason = "they are the routines' own")]

use core::ffi::c_int;
use core::mem::MaybeUninit;

use autodiff::{Dense, overwrites};

use super::arguments::{Flag, entry};
use super::kernel::kernel;
use super::steps::{rule, unseen};
use crate::Real;
use crate::seam::{Part, Run, Strided};

#[rustfmt::skip]
pub unsafe fn potrf<T: Real>(
    layout: Flag, uplo: Flag, n: c_int, a: *mut T, lda: c_int, run: Run<c_int>,
) -> Option<c_int> {
    let (a, mut info) = (lower(layout, uplo, a, n, lda)?, 0);
    // SAFETY: the routine's contract, and `info` is declared.
    unsafe {
        overwrites((&raw mut info).cast(), size_of::<c_int>());
        rule!(cholesky)(a, kernel(), &mut || {
            info = run();
            info == 0
        });
    }
    Some(info)
}

#[rustfmt::skip]
pub unsafe fn potrs<T: Real>(
    layout: Flag, uplo: Flag, n: c_int, nrhs: c_int, a: *const T, lda: c_int,
    b: *mut T, ldb: c_int, run: Run<c_int>,
) -> Option<c_int> {
    let (a, b) = (lower(layout, uplo, a, n, lda)?, layout.matrix(b, [n, nrhs], ldb)?);
    // SAFETY: the routine's contract.
    unsafe {
        let (info, solution) = preview(b, run);
        if info == 0 {
            let triangles = [(a, Part::Lower), (a.transposed(), Part::Upper)];
            substitute(triangles, b, &mut || b.view_mut().copy_from(solution.view()));
        }
        Some(info)
    }
}

#[rustfmt::skip]
pub unsafe fn getrf<T: Real>(
    layout: Flag, m: c_int, n: c_int, a: *mut T, lda: c_int, ipiv: *mut c_int, run: Run<c_int>,
) -> Option<c_int> {
    let (a, mut info) = (layout.matrix(a, [m, n], lda)?, 0);
    let pivots = Pivots { start: ipiv, count: m.min(n) as usize, rows: m as usize };
    // SAFETY: the routine's contract, and what it writes is declared.
    unsafe {
        pivots.declare();
        overwrites((&raw mut info).cast(), size_of::<c_int>());
        rule!(lu)(a, kernel(), &mut |order| {
            info = run();
            // LAPACKE declines a matrix that holds a NaN.
            Pivots { count: if info < 0 { 0 } else { pivots.count }, ..pivots }.describe(order);
        });
    }
    Some(info)
}

#[rustfmt::skip]
pub unsafe fn getrs<T: Real>(
    layout: Flag, trans: Flag, n: c_int, nrhs: c_int, a: *const T, lda: c_int,
    ipiv: *const c_int, b: *mut T, ldb: c_int, run: Run<c_int>,
) -> Option<c_int> {
    let (a, b) = (layout.matrix(a, [n, n], lda)?, layout.matrix(b, [n, nrhs], ldb)?);
    let is_transposed = trans.is_transposed()?;
    let pivots = Pivots { start: ipiv.cast_mut(), count: n as usize, rows: n as usize };
    // SAFETY: the routine's contract.
    unsafe {
        let (info, solution) = preview(b, run);
        if info == 0 {
            solve_with_factors(a, pivots, is_transposed, b, &solution);
        }
        Some(info)
    }
}

#[rustfmt::skip]
pub unsafe fn gesv<T: Real>(
    layout: Flag, n: c_int, nrhs: c_int, a: *mut T, lda: c_int, ipiv: *mut c_int,
    b: *mut T, ldb: c_int, run: Run<c_int>,
) -> Option<c_int> {
    let (a, b) = (layout.matrix(a, [n, n], lda)?, layout.matrix(b, [n, nrhs], ldb)?);
    let pivots = Pivots { start: ipiv, count: n as usize, rows: n as usize };
    // SAFETY: the routine's contract, and what it writes is declared or put back.
    unsafe {
        pivots.declare();
        let factors = Dense::zeros(a.shape[0], a.shape[1]);
        // OpenBLAS does not factorise if there is nothing to solve, and other libraries do.
        let ((info, has_factors), solution) =
            preview(b, &mut || divert(a, &factors, &mut || pivots.are_written_by(run)));
        if has_factors {
            rule!(lu)(a, kernel(), &mut |order| {
                a.view_mut().copy_from(factors.view());
                pivots.describe(order);
            });
            if info == 0 {
                solve_with_factors(a, pivots, false, b, &solution);
            }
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

/// The rows that a factorisation has exchanged, one after another. They count from one.
#[derive(Clone, Copy)]
struct Pivots {
    start: *mut c_int,
    count: usize,
    rows: usize,
}

impl Pivots {
    #[inline]
    unsafe fn declare(self) {
        // SAFETY: there are this many.
        unsafe { overwrites(self.start.cast(), self.count * size_of::<c_int>()) }
    }

    #[inline]
    unsafe fn partner(self, row: usize) -> usize {
        // SAFETY: the caller gives a row below `count`.
        let partner = (unsafe { *self.start.add(row) } as usize).wrapping_sub(1);
        assert!(
            partner < self.rows,
            "cannot differentiate LAPACK unless its pivots are 32-bit rows"
        );
        partner
    }

    /// Notes which row of the matrix each row of the factors is.
    unsafe fn describe(self, order: &mut [usize]) {
        order.iter_mut().enumerate().for_each(|(row, source)| *source = row);
        // SAFETY: the rows are below `count`.
        (0..self.count).for_each(|row| order.swap(row, unsafe { self.partner(row) }));
    }

    /// Exchanges the rows of a matrix as the factorisation did, or takes that back.
    unsafe fn apply<T: Real>(self, matrix: Strided<T>, is_undone: bool) {
        for step in 0..if matrix.shape[1] == 0 { 0 } else { self.count } {
            let row = if is_undone { self.count - 1 - step } else { step };
            // SAFETY: the matrix has as many rows as the one that was factorised.
            unsafe {
                let partner = self.partner(row);
                for column in 0..matrix.shape[1] {
                    let (here, there) =
                        (entry(matrix, row, column), entry(matrix, partner, column));
                    (*here, *there) = (*there, *here);
                }
            }
        }
    }

    /// Runs a routine. Gives its `info`, and whether it has written the pivots.
    unsafe fn are_written_by(self, run: Run<c_int>) -> (c_int, bool) {
        if self.count == 0 {
            return (run(), false);
        }
        // SAFETY: there is a first pivot, which may be uninitialised.
        unsafe {
            let first = self.start.cast::<MaybeUninit<c_int>>();
            let (old, info) = (first.replace(MaybeUninit::new(0)), run());
            let is_written = *self.start != 0;
            if !is_written {
                *first = old;
            }
            (info, is_written)
        }
    }
}

/// A triangle of a square matrix, as the lower one.
#[inline]
fn lower<T>(layout: Flag, uplo: Flag, a: *const T, n: c_int, lda: c_int) -> Option<Strided<T>> {
    let a = layout.matrix(a, [n, n], lda)?;
    Some(if uplo.is_lower()? { a } else { a.transposed() })
}

/// Runs a routine ahead of the steps that describe it. Gives its result, and what it would have left
/// in `output`.
#[inline]
unsafe fn preview<T: Real, R>(output: Strided<T>, run: Run<R>) -> (R, Dense<T>) {
    let new = Dense::zeros(output.shape[0], output.shape[1]);
    // SAFETY: the output ends as it was, and only code outside the derivative touches the copy.
    (unsafe { unseen(&mut || divert(output, &new, run)) }, new)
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

unsafe fn solve_with_factors<T: Real>(
    a: Strided<T>,
    pivots: Pivots,
    is_transposed: bool,
    b: Strided<T>,
    solution: &Dense<T>,
) {
    let triangles = match is_transposed {
        true => [(a.transposed(), Part::Lower), (a.transposed(), Part::UnitUpper)],
        false => [(a, Part::UnitLower), (a, Part::Upper)],
    };
    // SAFETY: the routine's contract.
    unsafe {
        if !is_transposed {
            pivots.apply(b, false);
        }
        substitute(triangles, b, &mut || {
            b.view_mut().copy_from(solution.view());
            if is_transposed {
                pivots.apply(b, false);
            }
        });
        if is_transposed {
            pivots.apply(b, true);
        }
    }
}

/// Solves with one triangle and then with the other. `run` writes the result.
#[inline]
unsafe fn substitute<T: Real>([first, second]: [(Strided<T>, Part); 2], b: Strided<T>, run: Run) {
    // SAFETY: the caller's promise.
    unsafe {
        rule!(solve)(first, b, kernel(), None);
        rule!(solve)(second, b, kernel(), Some(run));
    }
}
