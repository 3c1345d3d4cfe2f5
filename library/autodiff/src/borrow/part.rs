//! What lies at the end of an argument's references: a `Differentiable` value, or a view.

use crate::Differentiable;
use crate::difference::Difference;
use crate::differentiable::{Contents, Walker};
use crate::walk::walk_whole;

/// What the function may do with a part. Each is a bit, so that they make sets.
pub mod access {
    /// The part is given away.
    pub const MOVED: u8 = 1;
    /// The part is an input.
    pub const READ: u8 = 2;
    /// The part is an input and an output.
    pub const WRITTEN: u8 = 4;
    pub(crate) const ANY: u8 = MOVED | READ | WRITTEN;
}

/// A `Differentiable` type, or a view.
pub trait Part {
    /// The type that can receive its gradient.
    type Writable: ?Sized;

    /// For a view, the access that it gives to its entries.
    const BORROW: Option<u8>;
}

/// A part whose shadow can be an `S`.
///
/// # Safety
///
/// As [`Differentiable`], whose methods these are.
pub unsafe trait Shadowed<S: ?Sized>: Part {
    /// Whether it is nothing but floats of one type, and so is its shadow.
    const FLAT: Option<Contents> = None;

    fn compare<E: Difference>(&self, shadow: &S) -> Result<(), E>;

    unsafe fn walk_with<W: Walker>(this: *const Self, shadow: *const S, walker: W);
}

impl<T: Differentiable + ?Sized> Part for T {
    type Writable = T;

    const BORROW: Option<u8> = None;
}

// SAFETY: the type vouches for itself.
unsafe impl<T: Differentiable + ?Sized> Shadowed<T> for T {
    const FLAT: Option<Contents> = if T::CONTENTS.is_flat() { Some(T::CONTENTS) } else { None };

    #[inline]
    fn compare<E: Difference>(&self, shadow: &T) -> Result<(), E> {
        self.compare_shape(shadow)
    }

    #[inline]
    unsafe fn walk_with<W: Walker>(this: *const T, shadow: *const T, walker: W) {
        // SAFETY: the contracts are the same.
        unsafe { walk_whole(this, shadow, walker) }
    }
}
