//! The types that have a gradient of their own.

use alloc::vec::Vec;
use core::borrow::BorrowMut;

use crate::Differentiable;

/// What a closure can be differentiated by: any [`Differentiable`] type, slices included.
///
/// ```
/// use autodiff::Input;
///
/// let gradient: Vec<f64> = [1.0, 2.0][..].zero_gradient();
/// assert_eq!(gradient, [0.0, 0.0]);
/// ```
#[autodiff_macros::library_diagnostic]
pub trait Input: Differentiable {
    /// The type itself, or a `Vec` for a slice.
    type Gradient: Differentiable + BorrowMut<Self>;

    /// As [`Differentiable::zeroed`], but for slices too.
    #[must_use]
    fn zero_gradient(&self) -> Self::Gradient;
}

impl<T: Differentiable> Input for T {
    type Gradient = T;

    #[inline]
    fn zero_gradient(&self) -> T {
        self.zeroed()
    }
}

impl<T: Differentiable> Input for [T] {
    type Gradient = Vec<T>;

    #[inline]
    fn zero_gradient(&self) -> Vec<T> {
        crate::runtime::shadows(self, T::zeroed)
    }
}
