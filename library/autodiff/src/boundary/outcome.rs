//! How a result crosses the boundary.

use super::role::Constant;
use crate::Differentiable;
use crate::shape::Check;
use crate::walk::{Harvest, Paired, walk_whole};

/// What happens to a result of type `R`.
///
/// # Safety
///
/// Once `settle` has returned for a result, `harvest` must be sound for it.
pub unsafe trait Outcome<R> {
    type Returned;

    /// Whether the call has failed. Then nothing is settled, harvested or scattered.
    #[inline(always)]
    fn has_failed(_result: &R) -> bool {
        false
    }

    /// Provides a shadow in the result's shape. Runs outside the derivative.
    fn settle(&mut self, derivative: &str, result: &R);

    /// Makes the result's floats outputs.
    ///
    /// # Safety
    ///
    /// Only a thunk may call this, after `settle`. `this` must stay put until the request returns.
    unsafe fn harvest(this: *mut Self, result: *const R);

    fn finish(self, result: R) -> Self::Returned;
}

// SAFETY: nothing is harvested.
unsafe impl<R> Outcome<R> for Constant {
    type Returned = R;

    #[inline]
    fn settle(&mut self, _: &str, _: &R) {}

    #[inline]
    unsafe fn harvest(_: *mut Self, _: *const R) {}

    #[inline]
    fn finish(self, result: R) -> R {
        result
    }
}

/// An `Active` or `ActiveOnly` result.
#[inline]
pub fn seeded<R: Differentiable>(seed: R) -> impl Outcome<R, Returned = R> {
    Seeded(seed)
}

struct Seeded<R>(R);

// SAFETY: `settle` returns only if the seed has the result's shape.
unsafe impl<R: Differentiable> Outcome<R> for Seeded<R> {
    type Returned = R;

    #[inline]
    fn settle(&mut self, derivative: &str, result: &R) {
        Check::Seed.enforce(derivative, "result", result, &self.0);
    }

    #[inline]
    unsafe fn harvest(this: *mut Self, result: *const R) {
        // SAFETY: the shapes are equal, and the seed is ours to overwrite.
        unsafe { walk_whole(result, &raw mut (*this).0, Harvest(Paired)) }
    }

    #[inline]
    fn finish(self, result: R) -> R {
        result
    }
}

/// A pair of which only the first is `Active`.
#[inline]
pub fn seeded_first<R: Differentiable, A>(seed: R) -> impl Outcome<(R, A), Returned = (R, A)> {
    SeededFirst(Seeded(seed))
}

struct SeededFirst<R>(Seeded<R>);

// SAFETY: each step is taken for the first of the pair.
unsafe impl<R: Differentiable, A> Outcome<(R, A)> for SeededFirst<R> {
    type Returned = (R, A);

    #[inline]
    fn settle(&mut self, derivative: &str, result: &(R, A)) {
        self.0.settle(derivative, &result.0);
    }

    #[inline]
    unsafe fn harvest(this: *mut Self, result: *const (R, A)) {
        // SAFETY: what the caller promises for the pair holds for its first.
        unsafe { Seeded::harvest(&raw mut (*this).0, &raw const (*result).0) }
    }

    #[inline]
    fn finish(self, result: (R, A)) -> (R, A) {
        result
    }
}

/// A `Dual` or `DualOnly` result.
#[inline]
pub fn with_tangent<R: Differentiable>() -> impl Outcome<R, Returned = (R, R)> {
    WithTangent(None)
}

struct WithTangent<R>(Option<R>);

// SAFETY: `settle` makes the tangent in the result's shape.
unsafe impl<R: Differentiable> Outcome<R> for WithTangent<R> {
    type Returned = (R, R);

    #[inline]
    fn settle(&mut self, _: &str, result: &R) {
        self.0 = Some(result.zeroed());
    }

    #[inline]
    unsafe fn harvest(this: *mut Self, result: *const R) {
        // SAFETY: `settle` has stored a tangent of the same shape.
        unsafe {
            let tangent: *mut R = (*this).0.as_mut().unwrap_unchecked();
            walk_whole(result, tangent, Harvest(Paired));
        }
    }

    #[inline]
    fn finish(self, result: R) -> (R, R) {
        let Some(tangent) = self.0 else { unreachable!("a settled result has a tangent") };
        (result, tangent)
    }
}
