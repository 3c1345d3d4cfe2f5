//! The signature of each routine, from which its stand-ins are written: one for each float and name.
//!
//! A stand-in only reads the arguments that Fortran passes by reference, and hands them on. Each
//! name must also be listed in the file `foreign`.

use core::ffi::{c_char, c_int};

use autodiff::{instead_of, overwrites};

use super::arguments::{BY_COLUMNS, Flag};
use super::{kernel, lapack, matrices, vectors};

/// The type of a kind of argument.
#[rustfmt::skip]
macro_rules! passed {
    ($_:ident, $float:ty, input) => { *const $float };
    ($_:ident, $float:ty, output) => { *mut $float };
    ($_:ident, $float:ty, pivots) => { *mut c_int };
    (fortran, $float:ty, $kind:ident) => { *const passed!(lapacke, $float, $kind) };
    (cblas, $float:ty, flag) => { c_int };
    (lapacke, $float:ty, flag) => { c_char };
    ($_:ident, $float:ty, int) => { c_int };
    ($_:ident, $float:ty, scalar) => { $float };
}

/// What the description of a routine is given for an argument.
#[rustfmt::skip]
macro_rules! read {
    (fortran, flag, $argument:ident) => { Flag::Letter(*$argument as u8) };
    (fortran, int, $argument:ident) => { *$argument };
    (fortran, scalar, $argument:ident) => { *$argument };
    (cblas, flag, $argument:ident) => { Flag::Code($argument) };
    (lapacke, flag, $argument:ident) => { Flag::Letter($argument as u8) };
    ($_:ident, $kind:ident, $argument:ident) => { $argument };
}

/// One stand-in. `layout` and `info` come before and after the listed arguments. The description is
/// given the expressions in brackets, those arguments, and `$run`, which calls the original.
macro_rules! stand_in {
    (
        $name:expr, $style:ident, $float:ty,
        [$($layout:ident)?] ($($argument:ident: $kind:ident),*) [$($info:ident)?] $(-> $result:ty)?,
        $describe:path [$($first:expr),*], |$outcome:ident, $run:ident| $end:expr
    ) => {
        const _: () = {
            #[instead_of(unsafe $name)]
            unsafe extern "C" fn stand_in(
                $($layout: c_int,)?
                $($argument: passed!($style, $float, $kind),)*
                $($info: *mut c_int,)?
            ) $(-> $result)? {
                // SAFETY: the caller keeps the routine's contract.
                unsafe {
                    $(overwrites($info.cast(), size_of::<c_int>());)?
                    let $run = &mut || {
                        original($($layout,)? $($argument,)* $($info,)?) $(; *$info)?
                    };
                    let $outcome = $describe($($first,)* $(read!($style, $kind, $argument),)* $run);
                    $end
                }
            }
        };
    };
}

/// In the stand-in of a `gemm`, the kernel that calls it.
macro_rules! own_kernel {
    ($style:ident) => {
        Some(|alpha, a, b, beta, c| kernel::$style(original, (alpha, a, b, beta, c)))
    };
}

macro_rules! name {
    ($precision:ident $routine:ident) => {
        concat!(stringify!($precision), stringify!($routine))
    };
}

macro_rules! routines {
    ($($family:ident $routine:ident $arguments:tt $(-> $result:ident)?;)*) => {$(
        routines!(@$family $routine $arguments $($result)?, name!(s $routine), f32);
        routines!(@$family $routine $arguments $($result)?, name!(d $routine), f64);
    )*};
    (@vectors $routine:ident $arguments:tt $($result:ident)?, $name:expr, $float:ty) => {
        stand_in!(concat!($name, "_"), fortran, $float, [] $arguments []
            $(-> passed!(cblas, $float, $result))?, vectors::$routine [], |value, run| value);
        stand_in!(concat!("cblas_", $name), cblas, $float, [] $arguments []
            $(-> passed!(cblas, $float, $result))?, vectors::$routine [], |value, run| value);
    };
    (@matrices $routine:ident $arguments:tt, $name:expr, $float:ty) => {
        stand_in!(concat!($name, "_"), fortran, $float, [] $arguments [],
            matrices::$routine [BY_COLUMNS], |done, run| require(done, $name));
        stand_in!(concat!("cblas_", $name), cblas, $float, [layout] $arguments [],
            matrices::$routine [Flag::Code(layout)], |done, run| require(done, $name));
    };
    (@gemm $routine:ident $arguments:tt, $name:expr, $float:ty) => {
        stand_in!(concat!($name, "_"), fortran, $float, [] $arguments [],
            matrices::gemm [own_kernel!(fortran), BY_COLUMNS], |done, run| require(done, $name));
        stand_in!(concat!("cblas_", $name), cblas, $float, [layout] $arguments [],
            matrices::gemm [own_kernel!(cblas), Flag::Code(layout)],
            |done, run| require(done, $name));
    };
    (@lapack $routine:ident $arguments:tt, $name:expr, $float:ty) => {
        stand_in!(concat!($name, "_"), fortran, $float, [] $arguments [info],
            lapack::$routine [BY_COLUMNS], |status, run| _ = lapack::conclude(status, $name, run));
        stand_in!(concat!("LAPACKE_", $name), lapacke, $float, [layout] $arguments [] -> c_int,
            lapack::$routine [Flag::Code(layout)], |info, run| lapack::conclude(info, $name, run));
        stand_in!(concat!("LAPACKE_", $name, "_work"), lapacke, $float,
            [layout] $arguments [] -> c_int,
            lapack::$routine [Flag::Code(layout)], |info, run| lapack::conclude(info, $name, run));
    };
}

routines! {
    vectors dot(n: int, x: input, incx: int, y: input, incy: int) -> scalar;
    vectors nrm2(n: int, x: input, incx: int) -> scalar;
    vectors asum(n: int, x: input, incx: int) -> scalar;
    vectors axpy(n: int, alpha: scalar, x: input, incx: int, y: output, incy: int);
    vectors scal(n: int, alpha: scalar, x: output, incx: int);
    vectors copy(n: int, x: input, incx: int, y: output, incy: int);

    matrices gemv(trans: flag, m: int, n: int, alpha: scalar, a: input, lda: int,
        x: input, incx: int, beta: scalar, y: output, incy: int);
    matrices ger(m: int, n: int, alpha: scalar, x: input, incx: int, y: input, incy: int,
        a: output, lda: int);
    matrices symv(uplo: flag, n: int, alpha: scalar, a: input, lda: int,
        x: input, incx: int, beta: scalar, y: output, incy: int);
    matrices trsv(uplo: flag, trans: flag, diag: flag, n: int, a: input, lda: int,
        x: output, incx: int);
    gemm gemm(transa: flag, transb: flag, m: int, n: int, k: int, alpha: scalar,
        a: input, lda: int, b: input, ldb: int, beta: scalar, c: output, ldc: int);
    matrices symm(side: flag, uplo: flag, m: int, n: int, alpha: scalar,
        a: input, lda: int, b: input, ldb: int, beta: scalar, c: output, ldc: int);
    matrices syrk(uplo: flag, trans: flag, n: int, k: int, alpha: scalar,
        a: input, lda: int, beta: scalar, c: output, ldc: int);
    matrices trmm(side: flag, uplo: flag, trans: flag, diag: flag, m: int, n: int, alpha: scalar,
        a: input, lda: int, b: output, ldb: int);
    matrices trsm(side: flag, uplo: flag, trans: flag, diag: flag, m: int, n: int, alpha: scalar,
        a: input, lda: int, b: output, ldb: int);

    lapack potrf(uplo: flag, n: int, a: output, lda: int);
    lapack potrs(uplo: flag, n: int, nrhs: int, a: input, lda: int, b: output, ldb: int);
    lapack getrf(m: int, n: int, a: output, lda: int, ipiv: pivots);
    lapack getrs(trans: flag, n: int, nrhs: int, a: input, lda: int, ipiv: pivots,
        b: output, ldb: int);
    lapack gesv(n: int, nrhs: int, a: output, lda: int, ipiv: pivots, b: output, ldb: int);
}

/// BLAS does not say whether it has rejected a call, so there is no telling what it did.
fn require(done: Option<()>, name: &str) {
    assert!(done.is_some(), "cannot differentiate a call of `{name}` with an invalid argument");
}
