//! ndarray's arrays and views.

use core::mem::offset_of;
use core::ptr::NonNull;

use super::strided::{self, Strided, view, view_input};
use crate::difference::Difference;
use crate::differentiable::{Contents, Differentiable, Walker};
use crate::layout::{confirm, mirror};

/// The mirror of what an owned array has and a view lacks.
#[repr(C)]
struct Buffer<A> {
    start: NonNull<A>,
    length: usize,
    capacity: usize,
}

/// The mirror of an array in 0.16.
#[cfg(feature = "ndarray-0_16")]
struct Flat<S, A, D> {
    data: S,
    first: NonNull<A>,
    lengths: D,
    strides: D,
}

/// The mirror of an array since 0.17.
#[cfg(feature = "ndarray")]
struct Nested<S, A, D> {
    data: S,
    parts: Parts<A, D, [usize; 0]>,
}

/// The mirror of an `ArrayRef`.
#[cfg(feature = "ndarray")]
struct Parts<A, D, Tail: ?Sized> {
    first: NonNull<A>,
    lengths: D,
    strides: D,
    _tail: Tail,
}

/// Declares the lengths and the strides, which have pointers if there are many axes, and returns
/// the cell of the pointer to the first entry.
macro_rules! declare_axes {
    ($array:expr, $mirror:ty, [$($path:ident)?], $walker:ident) => {{
        let bytes = $array.cast::<u8>();
        if const { D::NDIM.is_none() } {
            $walker.opaque(bytes.add(offset_of!($mirror, $($path.)?lengths)), size_of::<D>());
            $walker.opaque(bytes.add(offset_of!($mirror, $($path.)?strides)), size_of::<D>());
        }
        bytes.add(offset_of!($mirror, $($path.)?first)).cast::<*const u8>()
    }};
}

/// The items of `Strided`.
macro_rules! axes {
    ($item:ty) => {
        type Item = $item;

        const IS_MATRIX: bool = false;

        #[inline]
        fn first(&self) -> *const Self::Item {
            self.as_ptr()
        }

        #[inline]
        fn axis_count(&self) -> usize {
            self.ndim()
        }

        #[inline]
        fn axis(&self, at: usize) -> (usize, isize) {
            (self.shape()[at], self.strides()[at])
        }
    };
}

macro_rules! version {
    ($ndarray:ident, $mirror:ident, $path:tt) => {
        const _: () = {
            use $ndarray::{Array, ArrayBase, ArrayView, ArrayViewMut, Data, Dimension};

            // SAFETY: these are the array's own methods.
            unsafe impl<S: Data<Elem: Differentiable>, D: Dimension> Strided for ArrayBase<S, D> {
                axes!(S::Elem);
            }

            // SAFETY: the allocation is declared whole, with both pointers into it, and every entry
            // is walked. Items that a slicing has left out are `Copy`, and so own nothing.
            unsafe impl<A: Differentiable + Copy, D: Dimension> Differentiable for Array<A, D> {
                const CONTENTS: Contents = Contents::Mixed;

                #[inline]
                fn zeroed(&self) -> Self {
                    self.map(A::zeroed)
                }

                #[inline]
                fn compare_shape<E: Difference>(&self, shadow: &Self) -> Result<(), E> {
                    strided::compare(self, shadow)
                }

                #[inline]
                unsafe fn walk<W: Walker>(this: *const Self, shadow: *const Self, walker: W) {
                    // SAFETY: the mirror is confirmed, and both arrays are valid and of one shape.
                    unsafe {
                        let buffer = &raw const (*mirror::<_, $mirror<Buffer<A>, A, D>>(this)).data;
                        let cell = declare_axes!(this, $mirror<Buffer<A>, A, D>, $path, walker);
                        confirm(*cell == (*this).as_ptr().cast(), "array");
                        let first = declare_buffer(buffer, cell, walker);
                        strided::walk_entries(&*this, first, &*shadow, walker);
                    }
                }

                crate::__fit_tangent_by_replacing!();
            }

            view_input!(
                impl[A: Differentiable, D: Dimension] ArrayView<'_, A, D>,
                gradient Array<A, D> = |it| it.map(A::zeroed), |gradient| gradient.view_mut()
            );
            view!(
                impl['a, A: Differentiable, D: Dimension] ArrayView<'a, A, D>, READ,
                gradient in ArrayViewMut<'a, A, D>,
                |this, shadow, walker| {
                    let cell = declare_axes!(this, $mirror<(), A, D>, $path, walker);
                    strided::walk_view(this, cell, shadow, walker)
                }
            );
            view!(
                impl['a, A: Differentiable, D: Dimension] ArrayViewMut<'a, A, D>, WRITTEN,
                gradient in Self,
                |this, shadow, walker| {
                    let cell = declare_axes!(this, $mirror<(), A, D>, $path, walker);
                    strided::walk_view(this, cell, shadow, walker)
                }
            );
        };
    };
}

#[cfg(feature = "ndarray-0_16")]
version!(ndarray_0_16, Flat, []);
#[cfg(feature = "ndarray")]
version!(ndarray, Nested, [parts]);

/// Shows `walker` an array's allocation, and returns the pointer to go on with to its first entry.
#[inline]
unsafe fn declare_buffer<A, W: Walker>(
    buffer: *const Buffer<A>,
    first: *const *const u8,
    walker: W,
) -> *const A {
    // SAFETY: the caller passes two parts of a valid array.
    unsafe {
        let Buffer { start, length, capacity } = buffer.read();
        let offset = (*first).addr().wrapping_sub(start.addr().get()) / size_of::<A>().max(1);
        confirm(length <= capacity, "array");
        let start = walker.allocation(start.as_ptr().cast(), capacity * size_of::<A>());
        walker.pointer(buffer.cast(), start);
        let entered = start.cast::<A>().wrapping_add(offset);
        walker.pointer(first, entered.cast());
        entered
    }
}

#[cfg(feature = "ndarray")]
mod array_ref {
    use ndarray::{Array, ArrayRef, Dimension};

    use super::*;
    use crate::Input;
    use crate::shape::Check;

    // SAFETY: these are the array's own methods.
    unsafe impl<A: Differentiable, D: Dimension> Strided for ArrayRef<A, D> {
        axes!(A);
    }

    // SAFETY: its pointers are declared, and every entry is walked. Like a slice, it gives the access
    // to its entries that the reference to it does.
    unsafe impl<A: Differentiable, D: Dimension> Differentiable for ArrayRef<A, D> {
        const CONTENTS: Contents = Contents::Mixed;

        #[inline]
        fn compare_shape<E: Difference>(&self, shadow: &Self) -> Result<(), E> {
            strided::compare_view(self, shadow)
        }

        #[inline]
        unsafe fn walk<W: Walker>(this: *const Self, shadow: *const Self, walker: W) {
            // SAFETY: the contracts are the same.
            unsafe {
                let cell = declare_axes!(this, Parts<A, D, [usize; 0]>, [], walker);
                strided::walk_view(this, cell, shadow, walker);
            }
        }

        /// The function may have sliced it in place, which the tangent cannot follow.
        #[inline]
        fn fit_tangent(&self, tangent: &mut Self) {
            Check::StillBorrowed.enforce("ArrayRef", "argument", self, tangent);
        }
    }

    impl<A: Differentiable + Copy, D: Dimension> Input for ArrayRef<A, D> {
        type Gradient = Array<A, D>;

        #[inline]
        fn zero_gradient(&self) -> Array<A, D> {
            self.map(A::zeroed)
        }
    }
}
