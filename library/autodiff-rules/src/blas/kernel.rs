//! Has the program's own `gemm` compute the large products that derivatives need.
//!
//! No rule may name a routine that the program does not, or it might not link. So the rule of `gemm`
//! calls its original, and the others look for one among the shared libraries that are loaded.

use core::ffi::{c_char, c_int};

use autodiff::{Dense, View};

use crate::seam::{Kernel, Part, Strided};
use crate::{Real, dense};

/// `alpha`, `a`, `b`, `beta` and `c`, as a [`Kernel`] is given them.
pub type Operands<T> = (T, Strided<T>, Strided<T>, T, Strided<T>);

/// The type of a Fortran `gemm`, with these hidden arguments.
#[rustfmt::skip]
macro_rules! fortran {
    ($($length:ty),*) => {
        unsafe extern "C" fn(
            *const c_char, *const c_char, *const c_int, *const c_int, *const c_int, *const T,
            *const T, *const c_int, *const T, *const c_int, *const T, *mut T, *const c_int,
            $($length),*
        )
    };
}

type Fortran<T> = fortran!();
type WithLengths<T> = fortran!(usize, usize);
#[rustfmt::skip]
type Cblas<T> = unsafe extern "C" fn(
    c_int, c_int, c_int, c_int, c_int, c_int, T, *const T, c_int, *const T, c_int, T, *mut T, c_int,
);

/// A product as `gemm` takes it, by columns.
struct Arguments<T> {
    is_transposed: [bool; 2],
    /// `m`, `n`, `k`, `lda`, `ldb` and `ldc`.
    sizes: [c_int; 6],
    alpha: T,
    a: *const T,
    b: *const T,
    beta: T,
    c: *mut T,
}

/// Calls a Fortran `gemm`.
macro_rules! call {
    ($gemm:ident, $it:ident $(, $length:expr)*) => {{
        let Arguments { alpha, a, b, beta, c, .. } = $it;
        let [transa, transb] = $it.is_transposed.map(|it| if it { c"T" } else { c"N" }.as_ptr());
        // A library whose integers have 64 bits reads the zero too.
        let sizes = $it.sizes.map(|it| [it, 0]);
        let [m, n, k, lda, ldb, ldc] = sizes.each_ref().map(|it| it.as_ptr());
        $gemm(transa, transb, m, n, k, &alpha, a, lda, b, ldb, &beta, c, ldc $(, $length)*)
    }};
}

pub unsafe fn fortran<T: Real>(gemm: Fortran<T>, operands: Operands<T>) {
    // SAFETY: the contract of a kernel.
    unsafe { arrange(operands, &|it| call!(gemm, it)) }
}

pub unsafe fn cblas<T: Real>(gemm: Cblas<T>, operands: Operands<T>) {
    // SAFETY: the contract of a kernel.
    unsafe {
        arrange(operands, &|Arguments { is_transposed, sizes, alpha, a, b, beta, c }| {
            let [transa, transb] = is_transposed.map(|it| 111 + c_int::from(it));
            let [m, n, k, lda, ldb, ldc] = sizes;
            gemm(102, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
        });
    }
}

/// The kernel of the routines other than `gemm`.
#[inline]
pub fn kernel<T: Real>() -> Kernel<T> {
    // SAFETY: the contract of a kernel.
    Some(|alpha, a, b, beta, c| unsafe {
        if let Some(gemm) = loaded::<T>() {
            return arrange((alpha, a, b, beta, c), &|it| call!(gemm, it, 1, 1));
        }
        let (a, b) = ((a.view(), Part::Whole), (b.view(), Part::Whole));
        dense::product((None, None), ((c.view_mut(), Part::Whole), beta), alpha, a, b);
    })
}

#[cfg(unix)]
fn loaded<T: Real>() -> Option<WithLengths<T>> {
    use core::sync::atomic::{AtomicPtr, Ordering};

    unsafe extern "C" {
        fn dlsym(handle: *const u8, name: *const c_char) -> *mut u8;
    }
    /// `RTLD_NEXT`, which passes over any function that the program itself has under the name.
    const LIBRARIES: *const u8 = core::ptr::without_provenance(usize::MAX);
    const NOT_SOUGHT: *mut u8 = core::ptr::dangling_mut();
    static FOUND: [AtomicPtr<u8>; 2] = [const { AtomicPtr::new(NOT_SOUGHT) }; 2];

    let at = usize::from(size_of::<T>() == size_of::<f64>());
    let mut found = FOUND[at].load(Ordering::Acquire);
    if found == NOT_SOUGHT {
        // SAFETY: the name ends in a zero.
        found = unsafe { dlsym(LIBRARIES, [c"sgemm_", c"dgemm_"][at].as_ptr()) };
        FOUND[at].store(found, Ordering::Release);
    }
    // SAFETY: BLAS fixes the signature that goes with the name, and null is `None`.
    unsafe { core::mem::transmute::<*mut u8, Option<WithLengths<T>>>(found) }
}

#[cfg(not(unix))]
fn loaded<T: Real>() -> Option<WithLengths<T>> {
    None
}

/// Brings a product into the form that `gemm` takes. What has other strides, as in a batch, is copied.
unsafe fn arrange<T: Real>((alpha, a, b, beta, c): Operands<T>, gemm: &dyn Fn(Arguments<T>)) {
    // SAFETY: the contract of a kernel.
    let (a, b, c) = unsafe { (a.view(), b.view(), c.view_mut()) };
    let (a, b, c) =
        if c.runs_across() { (b.transposed(), a.transposed(), c.transposed()) } else { (a, b, c) };
    let copies = [a, b].map(|it| layout(it).is_none().then(|| Dense::copy_of(it)));
    let [a, b] =
        [(a, &copies[0]), (b, &copies[1])].map(|it| it.1.as_ref().map_or(it.0, Dense::view));
    let room = leading(*c).is_none().then(|| Dense::zeros(c.rows(), c.columns()));
    let result = room.as_ref().map_or(c, Dense::view_mut);

    let [(transa, lda), (transb, ldb)] = [a, b].map(|it| layout(it).expect("a copy has no gaps"));
    let ldc = leading(*result).expect("a copy has no gaps");
    // Each is a size that the program has given to a routine, or less.
    let [m, n, k] = [c.rows(), c.columns(), a.columns()].map(|it| it as c_int);
    let (is_transposed, sizes) = ([transa, transb], [m, n, k, lda, ldb, ldc]);
    let (a, b) = (a.as_ptr(), b.as_ptr());
    gemm(Arguments { is_transposed, sizes, alpha, a, b, beta, c: result.as_mut_ptr() });
    if room.is_some() {
        dense::scale((c, Part::Whole), beta);
        c.add_from(*result);
    }
}

/// Whether a matrix lies by rows, and its leading dimension.
fn layout<T: Real>(matrix: View<T>) -> Option<(bool, c_int)> {
    let by_rows = || Some((true, leading(matrix.transposed())?));
    leading(matrix).map(|it| (false, it)).or_else(by_rows)
}

/// The leading dimension of a matrix that lies by columns.
fn leading<T: Real>(matrix: View<T>) -> Option<c_int> {
    let ([down, across], least) = (matrix.strides(), matrix.rows().max(1) as isize);
    let across = if matrix.columns() > 1 { across } else { least };
    c_int::try_from(across).ok().filter(|_| (down == 1 || least == 1) && across >= least)
}
