//! What the functions on closures can differentiate by: `Differentiable` types, and views.

use core::borrow::BorrowMut;

use super::outcome::Outcome;
use super::role::{dual_shared, duplicated_shared};
use super::{Site, differentiate};
use crate::{Differentiable, Input};

/// What [`grad`](crate::grad) can differentiate by: any [`Input`], or a shared view of ndarray,
/// nalgebra or faer.
#[autodiff_macros::library_diagnostic]
pub trait ReverseInput {
    /// That of the [`Input`], or the owned array or matrix for a view.
    type Gradient;

    #[doc(hidden)]
    fn __pull_back<R, Out: Outcome<R>>(
        &self,
        site: impl Site,
        outcome: Out,
        f: impl FnOnce(&Self) -> R,
    ) -> (Out::Returned, Self::Gradient);
}

impl<X: Input + ?Sized> ReverseInput for X {
    type Gradient = <X as Input>::Gradient;

    #[inline]
    fn __pull_back<R, Out: Outcome<R>>(
        &self,
        site: impl Site,
        outcome: Out,
        f: impl FnOnce(&X) -> R,
    ) -> (Out::Returned, Self::Gradient) {
        let mut gradient = self.zero_gradient();
        let role = duplicated_shared::<X>("x", gradient.borrow_mut());
        let (value, _) = differentiate(site, self, role, outcome, f);
        (value, gradient)
    }
}

/// What [`jvp`](crate::jvp) can differentiate by: any [`Differentiable`] type, or a shared view of
/// ndarray, nalgebra or faer.
#[autodiff_macros::library_diagnostic]
pub trait ForwardInput {
    #[doc(hidden)]
    #[track_caller]
    fn __push_forward<R, Out: Outcome<R>>(
        &self,
        tangent: &Self,
        site: impl Site,
        outcome: Out,
        f: impl FnOnce(&Self) -> R,
    ) -> Out::Returned;
}

impl<X: Differentiable + ?Sized> ForwardInput for X {
    #[inline]
    fn __push_forward<R, Out: Outcome<R>>(
        &self,
        tangent: &X,
        site: impl Site,
        outcome: Out,
        f: impl FnOnce(&X) -> R,
    ) -> Out::Returned {
        differentiate(site, self, dual_shared("x", tangent), outcome, f).0
    }
}
