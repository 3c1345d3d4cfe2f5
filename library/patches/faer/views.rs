// faer's matrices and products, in the terms of the seam.

use faer_traits::math_utils::{mul, one, zero};
use faer_traits::ComplexField;

use crate::__autodiff::dense::Product;
use crate::__autodiff::{Kernel, Part, Strided};
use crate::diag::DiagRef;
use crate::{Accum, MatMut, MatRef, Par, Shape};

#[inline(always)]
pub fn strided<T, M: Shape, N: Shape>(matrix: MatRef<'_, T, M, N>) -> Strided<T> {
    let shape = [matrix.nrows().unbound(), matrix.ncols().unbound()];
    Strided::new(matrix.as_ptr(), shape, [matrix.row_stride(), matrix.col_stride()])
}

/// As one column.
#[inline(always)]
pub fn diagonal<T>(diagonal: DiagRef<'_, T>) -> Strided<T> {
    strided(diagonal.column_vector().as_mat())
}

#[inline(always)]
pub fn optional<T>(matrix: Option<MatRef<'_, T>>) -> Strided<T> {
    matrix.map_or(empty(), strided)
}

#[inline(always)]
pub fn empty<T>() -> Strided<T> {
    Strided::new(core::ptr::NonNull::dangling().as_ptr(), [0, 0], [1, 0])
}

/// # Safety
///
/// The entries must be there to read.
#[inline(always)]
pub unsafe fn view<'a, T>(Strided { start, shape, strides }: Strided<T>) -> MatRef<'a, T> {
    MatRef::from_raw_parts(start, shape[0], shape[1], strides[0], strides[1])
}

/// # Safety
///
/// The entries must be distinct, and there to write.
#[inline(always)]
pub unsafe fn view_mut<'a, T>(Strided { start, shape, strides }: Strided<T>) -> MatMut<'a, T> {
    MatMut::from_raw_parts_mut(start, shape[0], shape[1], strides[0], strides[1])
}

#[inline(always)]
pub fn product<T: ComplexField>(
    c: (Strided<T>, Part),
    accum: Accum,
    a: (Strided<T>, Part),
    b: (Strided<T>, Part),
    alpha: T,
) -> Product<T> {
    let beta = match accum {
        Accum::Replace => zero(),
        Accum::Add => one(),
    };
    Product { alpha, a, b, beta, c }
}

/// faer's own product. A derivative uses threads only if its operation was allowed to.
#[inline(always)]
pub fn kernel<T: ComplexField>(par: Par) -> Kernel<T> {
    match par {
        Par::Seq => Some(multiply::<T, false>),
        #[cfg(feature = "rayon")]
        Par::Rayon(_) => Some(multiply::<T, true>),
    }
}

unsafe fn multiply<T: ComplexField, const THREADS: bool>(
    alpha: T,
    a: Strided<T>,
    b: Strided<T>,
    beta: T,
    c: Strided<T>,
) {
    let accum = if beta == zero() { Accum::Replace } else { Accum::Add };
    if beta != zero() && beta != one() {
        crate::zip!(view_mut(c)).for_each(|crate::unzip!(entry)| *entry = mul(entry, &beta));
    }
    let par = if THREADS { threads() } else { Par::Seq };
    crate::linalg::matmul::matmul(view_mut(c), accum, view(a), view(b), alpha, par);
}

/// The global setting. A program may have disabled it, and then asking for it panics.
fn threads() -> Par {
    match crate::GLOBAL_PARALLELISM.load(core::sync::atomic::Ordering::Relaxed) {
        0 => Par::Seq,
        _ => crate::get_global_parallelism(),
    }
}
