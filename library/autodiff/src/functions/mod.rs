//! Derivatives of closures.

mod check;
mod entries;
mod explain;
mod matrix;
mod pullback;

use core::mem::{self, MaybeUninit};

use autodiff_macros::library_site;

use crate::boundary::outcome::{seeded, seeded_first, with_tangent};
use crate::boundary::role::dual_shared;
use crate::boundary::{Site, differentiate};
use crate::walk::{CopyStopped, Detach, walk_whole};
use crate::{Differentiable, Float, ForwardInput, Input, ReverseInput};
pub use check::{GradientMismatch, check_gradient};
pub use matrix::{Matrix, hessian, jacobian, jacobian_of};
pub use pullback::{split, vjp};

/// The gradient of `f` at `x`, by reverse mode.
///
/// What `f` captures is constant for this call; an enclosing derivative still differentiates it.
///
/// ```
/// let gradient = autodiff::grad(|x: &[f64]| x[0] * x[1], &[2.0, 3.0][..]);
/// assert_eq!(gradient, [3.0, 2.0]);
/// ```
#[inline]
pub fn grad<X: ReverseInput + ?Sized, Y: Float>(f: impl FnOnce(&X) -> Y, x: &X) -> X::Gradient {
    library_site!(Grad, grad, Reverse, Duplicated, ActiveOnly);
    pull_back(Grad, f, x).1
}

/// The value of `f` at `x` and its gradient there, from one call of `f`.
///
/// ```
/// assert_eq!(autodiff::value_and_grad(|x: &f64| x * x, &3.0), (9.0, 6.0));
/// ```
#[inline]
pub fn value_and_grad<X: ReverseInput + ?Sized, Y: Float>(
    f: impl FnOnce(&X) -> Y,
    x: &X,
) -> (Y, X::Gradient) {
    library_site!(ValueAndGrad, value_and_grad, Reverse, Duplicated, Active);
    pull_back(ValueAndGrad, f, x)
}

/// As [`value_and_grad`], for an `f` that gives something else beside the value.
///
/// That may have any type, and carries no derivative.
///
/// ```
/// let f = |x: &[f64]| (x[0] * x[1], format!("{} terms", x.len()));
/// let ((value, note), gradient) = autodiff::value_and_grad_with(f, &[2.0, 3.0][..]);
/// assert_eq!((value, &note[..], gradient), (6.0, "2 terms", vec![3.0, 2.0]));
/// ```
#[inline]
pub fn value_and_grad_with<X: ReverseInput + ?Sized, Y: Float, A>(
    f: impl FnOnce(&X) -> (Y, A),
    x: &X,
) -> ((Y, A), X::Gradient) {
    library_site!(With, value_and_grad_with, Reverse, Duplicated, Active);
    x.__pull_back(With, seeded_first(Y::ONE), f)
}

/// As [`value_and_grad`], for an `f` that can fail.
///
/// # Errors
///
/// That of `f`.
///
/// ```
/// let f = |x: &f64| if *x > 0.0 { Ok(x.ln()) } else { Err("not positive") };
/// assert_eq!(autodiff::try_value_and_grad(f, &1.0), Ok((0.0, 1.0)));
/// assert_eq!(autodiff::try_value_and_grad(f, &-1.0), Err("not positive"));
/// ```
#[inline]
pub fn try_value_and_grad<X: ReverseInput + ?Sized, Y: Float, E>(
    f: impl FnOnce(&X) -> Result<Y, E>,
    x: &X,
) -> Result<(Y, X::Gradient), E> {
    library_site!(Try, try_value_and_grad, Reverse, Duplicated, Active);
    // Apart, the value never shares its bytes with an error, so its adjoint needs no ticket.
    let apart = |x: &X| match f(x) {
        Ok(value) => (value, None),
        Err(error) => (Y::narrow(0.0), Some(error)),
    };
    let ((value, error), gradient) = x.__pull_back(Try, seeded_first(Y::ONE), apart);
    error.map_or(Ok((value, gradient)), Err)
}

#[inline]
pub fn pull_back<X: ReverseInput + ?Sized, Y: Float>(
    site: impl Site,
    f: impl FnOnce(&X) -> Y,
    x: &X,
) -> (Y, X::Gradient) {
    x.__pull_back(site, seeded(Y::ONE), f)
}

/// The value of `f` at `x` and its derivative in the direction `dx`, by forward mode.
///
/// # Panics
///
/// If `dx` does not have the shape of `x`.
///
/// ```
/// let (value, tangent) = autodiff::jvp(|x: &[f64; 2]| [x[0] * x[1], x[0]], &[2.0, 3.0], &[1.0, 0.0]);
/// assert_eq!((value, tangent), ([6.0, 2.0], [3.0, 1.0]));
/// ```
#[inline]
#[track_caller]
pub fn jvp<X: ForwardInput + ?Sized, Y: Differentiable>(
    f: impl FnOnce(&X) -> Y,
    x: &X,
    dx: &X,
) -> (Y, Y) {
    library_site!(Jvp, jvp, Forward, Dual, Dual);
    x.__push_forward(dx, Jvp, with_tangent(), f)
}

/// The Hessian of `f` at `x` times `v`, by forward mode over reverse mode.
///
/// A function's rule for either mode serves both.
///
/// # Panics
///
/// If `v` does not have the shape of `x`.
///
/// ```
/// let product = autodiff::hvp(|x: &[f64]| x[0] * x[0] * x[1], &[2.0, 3.0][..], &[1.0, 0.0]);
/// assert_eq!(product, [6.0, 4.0]);
/// ```
#[inline]
#[track_caller]
pub fn hvp<X: Input + ?Sized, Y: Float>(f: impl FnOnce(&X) -> Y, x: &X, v: &X) -> X::Gradient {
    library_site!(transposing Hvp, hvp, Forward, Dual, DualOnly);
    library_site!(transposing Gradient, hvp, Reverse, Duplicated, ActiveOnly);
    let gradient = |x: &X| pull_back(Gradient, f, x).1;
    differentiate(Hvp, x, dual_shared("x", v), with_tangent(), gradient).0.1
}

/// `value`, as a constant to every enclosing derivative.
///
/// ```
/// use autodiff::{grad, stop_gradient};
///
/// assert_eq!(grad(|x: &f64| x * stop_gradient(*x), &3.0), 3.0);
/// ```
#[inline]
#[must_use]
pub fn stop_gradient<T: Differentiable>(mut value: T) -> T {
    let owned = &raw mut value;
    // SAFETY: the value is ours, and has its own shape. A flat one is nothing but floats.
    unsafe {
        if const { T::CONTENTS.is_flat() } {
            let mut copy = MaybeUninit::<T>::uninit();
            walk_whole(owned, copy.as_mut_ptr(), CopyStopped);
            mem::forget(value);
            return copy.assume_init();
        }
        walk_whole(owned, owned, Detach);
    }
    value
}
