//! faer's matrices, columns and rows, and their views.

use core::ptr::NonNull;

use faer::dyn_stack::StackReq;
use faer::{Col, ColMut, ColRef, Mat, MatMut, MatRef, Row, RowMut, RowRef};

use super::strided::{self, Strided, view, view_input};
use crate::difference::Difference;
use crate::differentiable::{Contents, Differentiable, Walker};
use crate::layout::{confirm, mirror};

/// The mirror of a matrix, and so of a column or a row, which each hold one.
struct Owner<T> {
    buffer: Buffer<T>,
    _rows: usize,
    _columns: usize,
}

struct Buffer<T> {
    start: NonNull<T>,
    row_capacity: usize,
    column_capacity: usize,
    _layout: StackReq,
}

/// An owned type and its two views. `$axes` gives the columns' length and stride, then the rows'.
macro_rules! family {
    ($owned:ident, $shared:ident, $mutable:ident, |$it:ident| $axes:expr) => {
        family!(@strided $owned<T>, |$it| $axes);
        family!(@strided $shared<'_, T>, |$it| $axes);
        family!(@strided $mutable<'_, T>, |$it| $axes);

        // SAFETY: the one pointer is declared with its whole allocation, and every entry is walked.
        unsafe impl<T: Differentiable> Differentiable for $owned<T> {
            const CONTENTS: Contents = Contents::Mixed;

            #[inline]
            fn zeroed(&self) -> Self {
                self.map(T::zeroed)
            }

            #[inline]
            fn compare_shape<E: Difference>(&self, shadow: &Self) -> Result<(), E> {
                strided::compare(self, shadow)
            }

            #[inline]
            unsafe fn walk<W: Walker>(this: *const Self, shadow: *const Self, walker: W) {
                // SAFETY: the contracts are the same.
                unsafe { walk_owned(this, shadow, walker) }
            }

            crate::__fit_tangent_by_replacing!();
        }

        view_input!(
            impl[T: Differentiable] $shared<'_, T>,
            gradient $owned<T> = |it| it.map(T::zeroed), |gradient| gradient.as_mut()
        );
        // A view is a pointer and some integers, of which rustc puts the pointer first.
        view!(
            impl['a, T: Differentiable] $shared<'a, T>, READ, gradient in $mutable<'a, T>,
            |this, shadow, walker| strided::walk_view(this, this.cast(), shadow, walker)
        );
        view!(
            impl['a, T: Differentiable] $mutable<'a, T>, WRITTEN, gradient in Self,
            |this, shadow, walker| strided::walk_view(this, this.cast(), shadow, walker)
        );
    };
    (@strided $matrix:ty, |$it:ident| $axes:expr) => {
        // SAFETY: these are the matrix's own methods.
        unsafe impl<T: Differentiable> Strided for $matrix {
            type Item = T;

            const IS_MATRIX: bool = true;

            #[inline]
            fn first(&self) -> *const T {
                self.as_ptr()
            }

            #[inline]
            fn axis_count(&self) -> usize {
                2
            }

            #[inline]
            fn axis(&self, at: usize) -> (usize, isize) {
                let $it = self;
                $axes[at]
            }
        }
    };
}

family!(Mat, MatRef, MatMut, |it| [(it.ncols(), it.col_stride()), (it.nrows(), it.row_stride())]);
family!(Col, ColRef, ColMut, |it| [(1, 0), (it.nrows(), it.row_stride())]);
family!(Row, RowRef, RowMut, |it| [(it.ncols(), it.col_stride()), (1, 0)]);

#[inline]
unsafe fn walk_owned<M: Strided, W: Walker>(this: *const M, shadow: *const M, walker: W) {
    // SAFETY: the mirror is confirmed, and the caller passes valid matrices of one shape.
    unsafe {
        let buffer = &raw const (*mirror::<_, Owner<M::Item>>(this)).buffer;
        let Buffer { start, row_capacity, column_capacity, .. } = buffer.read();
        confirm(start.as_ptr().cast_const() == (*this).first(), "matrix");
        let bytes = row_capacity * column_capacity * size_of::<M::Item>();
        let first = walker.allocation(start.as_ptr().cast(), bytes);
        walker.pointer((&raw const (*buffer).start).cast(), first);
        strided::walk_entries(&*this, first.cast(), &*shadow, walker);
    }
}
