//! ndarray's owned arrays with a fixed number of axes.
//!
//! An array and its shadow need equal shapes, but may differ in their order in memory.

use core::mem::ManuallyDrop;

use ndarray::{Array, Dim, Dimension};

use crate::difference::Difference;
use crate::differentiable::{Contents, Differentiable, Walker, walk_items};

// SAFETY: the allocation is declared whole, with both pointers into it, and every item is walked.
unsafe impl<A, const N: usize> Differentiable for Array<A, Dim<[usize; N]>>
where
    A: Differentiable + Copy,
    Dim<[usize; N]>: Dimension,
{
    const CONTENTS: Contents = Contents::Mixed;

    #[inline]
    fn zeroed(&self) -> Self {
        self.map(A::zeroed)
    }

    #[inline]
    fn compare_shape<E: Difference>(&self, shadow: &Self) -> Result<(), E> {
        if self.shape() != shadow.shape() {
            return Err(E::new(
                format_args!("has shape {:?}", self.shape()),
                format_args!("has shape {:?}", shadow.shape()),
            ));
        }
        if const { matches!(A::CONTENTS, Contents::Mixed) } {
            for ((index, item), shadow) in self.indexed_iter().zip(shadow) {
                item.compare_shape(shadow).map_err(|e: E| e.within(format_args!("[{index:?}]")))?;
            }
        }
        Ok(())
    }

    #[inline]
    unsafe fn walk<W: Walker>(this: *const Self, shadow: *const Self, walker: W) {
        // SAFETY: both arrays are valid and of one shape, so each offset is that of an item.
        unsafe {
            let first = declare_allocation(this, walker);
            let shadow_first = (*shadow).as_ptr();
            let count = (*this).len();
            if (*this).is_standard_layout() && (*shadow).is_standard_layout() {
                return walk_items(first, shadow_first, count, walker);
            }
            for position in 0..count {
                let item = first.offset(offset_of(position, (*this).shape(), (*this).strides()));
                let offset = offset_of(position, (*shadow).shape(), (*shadow).strides());
                walk_items(item, shadow_first.offset(offset), 1, walker);
            }
        }
    }

    crate::__fit_tangent_by_replacing!();
}

/// Shows `walker` the array's allocation, and returns the pointer to go on with to its first item.
///
/// An array points both to its allocation and to its first item. Its fields are private, so the two
/// are found by value. An integer that merely equals one of the addresses is harmless to declare.
#[inline]
unsafe fn declare_allocation<A, W: Walker, const N: usize>(
    this: *const Array<A, Dim<[usize; N]>>,
    walker: W,
) -> *const A
where
    Dim<[usize; N]>: Dimension,
{
    // SAFETY: the array consists of words alone. Its copy owns nothing but the buffer, which is
    // never dropped.
    unsafe {
        let first = (*this).as_ptr().cast::<u8>();
        let buffer = ManuallyDrop::new(this.read().into_raw_vec_and_offset().0);
        let start = buffer.as_ptr().cast::<u8>();
        let entered_start = walker.allocation(start, buffer.capacity() * size_of::<A>());
        let entered_first = entered_start.wrapping_add(first.addr().wrapping_sub(start.addr()));
        for word in 0..size_of::<Array<A, Dim<[usize; N]>>>() / size_of::<usize>() {
            let cell = this.cast::<*const u8>().add(word);
            if *cell == start {
                walker.pointer(cell, entered_start);
            } else if *cell == first {
                walker.pointer(cell, entered_first);
            }
        }
        entered_first.cast()
    }
}

/// How many items from the first lies the one at `position` in row-major order.
#[inline]
fn offset_of(mut position: usize, shape: &[usize], strides: &[isize]) -> isize {
    let mut offset = 0;
    for (length, stride) in shape.iter().zip(strides).rev() {
        offset += (position % length).cast_signed() * stride;
        position /= length;
    }
    offset
}
