//! Makes an unsuitable type one error, and not one for each place that uses it.
//!
//! The macro writes `Checked<T, { require_differentiable::<T>() }>` for `T`. If the constant does
//! not compile, the whole type counts as already reported, and rustc says no more about it.

use crate::{Differentiable, Float};

/// `T`, once `PASSED` has been evaluated.
pub type Checked<T, const PASSED: bool> = <T as After<PASSED>>::Itself;

pub trait After<const PASSED: bool> {
    type Itself: ?Sized;
}

impl<T: ?Sized> After<true> for T {
    type Itself = T;
}

/// Compiles only for a `Differentiable` type.
pub const fn require_differentiable<T: Differentiable + ?Sized>() -> bool {
    true
}

/// Compiles only for `f32` and `f64`.
pub const fn require_float<T: Float>() -> bool {
    true
}
