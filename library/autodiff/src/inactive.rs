//! What `#[inactive]` calls to make a value constant, if its type lets the floats be found.
//!
//! The macro writes `Probe(&mut value).__detach()` with both traits in scope. Method lookup finds
//! [`DetachFloats`] first where its bound holds, and otherwise borrows the probe for [`LeaveAlone`].

use crate::Differentiable;
use crate::walk::{Detach, walk_whole};

/// A value of any type.
pub struct Probe<'a, T: ?Sized>(pub &'a mut T);

/// The choice for a `Differentiable` type.
pub trait DetachFloats {
    /// Makes every float a constant.
    fn __detach(self);
}

impl<T: Differentiable + ?Sized> DetachFloats for Probe<'_, T> {
    #[inline]
    fn __detach(self) {
        let value = &raw mut *self.0;
        // SAFETY: the value is borrowed exclusively, and has its own shape.
        unsafe { walk_whole(value, value, Detach) }
    }
}

/// The choice for any other type.
pub trait LeaveAlone {
    /// Does nothing.
    #[inline]
    fn __detach(&self) {}
}

impl<T: ?Sized> LeaveAlone for Probe<'_, T> {}

/// Runs a function's body, which as a `FnOnce` may return what it borrows.
#[inline(always)]
pub fn run_body<R>(body: impl FnOnce() -> R) -> R {
    body()
}
