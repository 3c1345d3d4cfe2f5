//! What `#[inactive]` calls to make a value constant.
//!
//! The macro writes `Probe(&mut value).__detach(borrows)` with all three traits in scope. Method
//! lookup finds [`DetachFloats`] first where its bound holds, and otherwise borrows the probe.

use core::hint::black_box;
use core::mem::needs_drop;

use crate::walk::{Detach, walk_whole};
use autodiff_abi::codes::borrows;

use crate::{Differentiable, markers};

/// A value of any type.
pub struct Probe<'a, T: ?Sized>(pub &'a mut T);

/// The choice for a `Differentiable` type, whose floats can be found.
pub trait DetachFloats {
    /// Makes every float a constant.
    fn __detach<const BORROWS: u8>(self);
}

impl<T: Differentiable + ?Sized> DetachFloats for Probe<'_, T> {
    #[inline]
    fn __detach<const BORROWS: u8>(self) {
        let value = &raw mut *self.0;
        // SAFETY: the value is borrowed exclusively, and has its own shape.
        unsafe { walk_whole(value, value, Detach) }
    }
}

/// The choice for a reference to such a type.
pub trait DetachReferent {
    /// Makes every float a constant, as seen through the reference.
    fn __detach<const BORROWS: u8>(&self);
}

impl<T: Differentiable + ?Sized> DetachReferent for Probe<'_, &T> {
    #[inline]
    fn __detach<const BORROWS: u8>(&self) {
        // SAFETY: the probe holds the only borrow of the reference.
        unsafe {
            detach_bytes::<&T, { borrows::HIDDEN }>((&raw const self.0).cast::<*mut &T>().read())
        }
    }
}

/// The choice for any other type.
pub trait DetachBytes {
    /// Makes every float that the value holds or owns a constant.
    fn __detach<const BORROWS: u8>(&mut self);
}

impl<T: ?Sized> DetachBytes for Probe<'_, T> {
    #[inline]
    fn __detach<const BORROWS: u8>(&mut self) {
        // SAFETY: the value is borrowed exclusively.
        unsafe { detach_bytes::<T, BORROWS>(self.0) }
    }
}

/// # Safety
///
/// `value` must be valid, and nothing else may use it meanwhile.
#[inline(never)]
unsafe fn detach_bytes<T: ?Sized, const BORROWS: u8>(value: *mut T) {
    // SAFETY: the marker changes no byte, and the value is never dropped.
    unsafe {
        markers::inactive();
        if const { needs_drop::<T>() } && black_box(false) {
            // Only the destructor can show the engine which of the value's pointers own their target.
            value.drop_in_place();
        } else {
            let cuts = const { (needs_drop::<T>() || BORROWS == borrows::HIDDEN) as u8 };
            markers::detach_bytes(value.cast(), size_of_val(&*value), BORROWS, cuts);
        }
    }
}

/// Runs a function's body, which as a `FnOnce` may return what it borrows.
#[inline(always)]
pub fn run_body<R>(body: impl FnOnce() -> R) -> R {
    body()
}
