//! Slices, arrays, `Vec`, `Box` and `Option`.

use alloc::boxed::Box;
use alloc::vec::Vec;

use crate::difference::{Difference, other_variant, same_length};
use crate::differentiable::{Buffer, Contents, Differentiable, Walker, walk_items};
use crate::layout::vec_cell;
use crate::runtime::{boxed_shadow, shadows};
use crate::walk::{ADDRESS_COMES_FIRST, walk_field};

// SAFETY: the lengths are compared, and every item is walked.
unsafe impl<T: Differentiable> Differentiable for [T] {
    const CONTENTS: Contents = T::CONTENTS;

    #[inline]
    fn compare_shape<E: Difference>(&self, shadow: &Self) -> Result<(), E> {
        same_length(self.len(), shadow.len())?;
        if const { matches!(T::CONTENTS, Contents::Mixed) } {
            for (index, (item, shadow)) in self.iter().zip(shadow).enumerate() {
                item.compare_shape(shadow).map_err(|e: E| e.within(format_args!("[{index}]")))?;
            }
        }
        Ok(())
    }

    #[inline]
    unsafe fn walk<W: Walker>(this: *const Self, shadow: *const Self, walker: W) {
        // SAFETY: slices of one shape have one length.
        unsafe { walk_items(this.cast::<T>(), shadow.cast(), this.len(), walker) }
    }

    /// A slice cannot have changed its own length.
    #[inline]
    fn fit_tangent(&self, tangent: &mut Self) {
        if const { matches!(T::CONTENTS, Contents::Mixed) } {
            self.iter().zip(tangent).for_each(|(item, tangent)| item.fit_tangent(tangent));
        }
    }
}

// SAFETY: as for a slice.
unsafe impl<T: Differentiable, const N: usize> Differentiable for [T; N] {
    const CONTENTS: Contents = T::CONTENTS;

    #[inline]
    fn zeroed(&self) -> Self {
        core::array::from_fn(|index| self[index].zeroed())
    }

    #[inline]
    fn compare_shape<E: Difference>(&self, shadow: &Self) -> Result<(), E> {
        self.as_slice().compare_shape(shadow)
    }

    #[inline]
    unsafe fn walk<W: Walker>(this: *const Self, shadow: *const Self, walker: W) {
        // SAFETY: both arrays hold `N` items.
        unsafe { walk_items(this.cast::<T>(), shadow.cast(), N, walker) }
    }

    crate::__fit_tangent_by_replacing!();
}

// SAFETY: the one pointer is declared with its whole allocation.
unsafe impl<T: Differentiable> Differentiable for Vec<T> {
    const CONTENTS: Contents = Contents::Mixed;

    #[inline]
    fn zeroed(&self) -> Self {
        shadows(self, T::zeroed)
    }

    #[inline]
    fn compare_shape<E: Difference>(&self, shadow: &Self) -> Result<(), E> {
        self.as_slice().compare_shape(shadow)
    }

    #[inline]
    unsafe fn walk<W: Walker>(this: *const Self, shadow: *const Self, walker: W) {
        // SAFETY: both vectors are valid, and no reference to either outlives these reads.
        unsafe {
            walker.buffer(Buffer {
                cell: vec_cell(this),
                items: (*this).as_ptr(),
                shadow: (*shadow).as_ptr(),
                length: (*this).len(),
                capacity: (*this).capacity(),
            });
        }
    }

    crate::__fit_tangent_by_replacing!();
}

// SAFETY: the one pointer is declared with its whole allocation.
unsafe impl<T: Differentiable> Differentiable for Box<T> {
    const CONTENTS: Contents = Contents::Mixed;

    #[inline]
    fn zeroed(&self) -> Self {
        boxed_shadow(T::zeroed(self))
    }

    #[inline]
    fn compare_shape<E: Difference>(&self, shadow: &Self) -> Result<(), E> {
        T::compare_shape(self, shadow)
    }

    #[inline]
    unsafe fn walk<W: Walker>(this: *const Self, shadow: *const Self, walker: W) {
        // SAFETY: a box is laid out as a pointer to its contents.
        unsafe {
            walker.buffer(Buffer {
                cell: this.cast(),
                items: *this.cast::<*const T>(),
                shadow: *shadow.cast::<*const T>(),
                length: 1,
                capacity: 1,
            });
        }
    }

    crate::__fit_tangent_by_replacing!();
}

// SAFETY: the one pointer is declared with its whole allocation.
unsafe impl<T: Differentiable> Differentiable for Box<[T]> {
    const CONTENTS: Contents = Contents::Mixed;

    #[inline]
    fn zeroed(&self) -> Self {
        shadows(self, T::zeroed).into_boxed_slice()
    }

    #[inline]
    fn compare_shape<E: Difference>(&self, shadow: &Self) -> Result<(), E> {
        <[T]>::compare_shape(self, shadow)
    }

    #[inline]
    unsafe fn walk<W: Walker>(this: *const Self, shadow: *const Self, walker: W) {
        const { assert!(ADDRESS_COMES_FIRST) };
        // SAFETY: a box is laid out as a pointer to its contents.
        unsafe {
            let items = *this.cast::<*const [T]>();
            walker.buffer(Buffer {
                cell: this.cast(),
                items: items.cast::<T>(),
                shadow: (*shadow.cast::<*const [T]>()).cast(),
                length: items.len(),
                capacity: items.len(),
            });
        }
    }

    crate::__fit_tangent_by_replacing!();
}

// SAFETY: the variants are compared, and the payload is walked.
unsafe impl<T: Differentiable> Differentiable for Option<T> {
    const CONTENTS: Contents = Contents::Mixed;

    #[inline]
    fn zeroed(&self) -> Self {
        self.as_ref().map(T::zeroed)
    }

    #[inline]
    fn compare_shape<E: Difference>(&self, shadow: &Self) -> Result<(), E> {
        match (self, shadow) {
            (Some(primal), Some(shadow)) => primal.compare_shape(shadow),
            (None, None) => Ok(()),
            (Some(_), None) => other_variant("Some", "None"),
            (None, Some(_)) => other_variant("None", "Some"),
        }
    }

    #[inline]
    unsafe fn walk<W: Walker>(this: *const Self, shadow: *const Self, walker: W) {
        // SAFETY: the payload lies within `this`.
        unsafe {
            if let Some(payload) = &*this {
                walk_field(payload, this, shadow, walker);
            }
        }
    }

    crate::__fit_tangent_by_replacing!();
}
