//! The derivative of a root, without that of the iterations which found it.
//!
//! Let `y` be the solution, as a constant, and `J` the residual's Jacobian there, also constant. The
//! step `y -= J⁻¹ (residual(y) - stop_gradient(residual(y)))` subtracts zero, so it leaves the value
//! alone. But it is a Newton step for the derivatives, and makes one more order of them right. So
//! there is one step for each enclosing derivative.

mod entries;
mod few;
mod linear;
mod many;
mod slopes;
mod unseen;
mod verdict;

use core::panic::Location;

use crate::Differentiable;
use crate::markers::call_chosen;

/// The value of `solve()`, with the derivative that keeps `residual` at zero.
///
/// `solve` is run but not differentiated, so it may use any method and call anything. The derivative
/// comes from what `residual` captures. For a fixed point of `g`, the residual is `y - g(y)`. Outside
/// a derivative, `residual` is never called.
///
/// A large system needs no dense Jacobian: it is solved by iteration, or by a sparse factorisation.
///
/// # Panics
///
/// Inside a derivative: if the residual is far from zero at the solution, if it does not have one
/// float for each of the solution's, or if its Jacobian is singular or cannot be solved.
///
/// ```
/// use autodiff::{grad, implicit};
///
/// fn cube_root(a: &f64) -> f64 {
///     let bisect = || {
///         let (mut low, mut high) = (0.0, 10.0_f64);
///         while high - low > 1e-14 {
///             let middle = 0.5 * (low + high);
///             if middle.powi(3) > *a { high = middle } else { low = middle }
///         }
///         low
///     };
///     implicit(bisect, |y| y.powi(3) - a)
/// }
///
/// assert!((grad(cube_root, &8.0) - 1.0 / 12.0).abs() < 1e-12);
/// ```
#[inline]
#[track_caller]
pub fn implicit<X: Differentiable>(solve: impl FnOnce() -> X, residual: impl Fn(&X) -> X) -> X {
    let chosen: [fn(_) -> X; 2] = [differentiated, differentiated];
    call_chosen((solve, residual, Location::caller()), |(solve, ..)| solve(), chosen, chosen)
}

fn differentiated<X: Differentiable>(
    (solve, residual, caller): (impl FnOnce() -> X, impl Fn(&X) -> X, verdict::Caller),
) -> X {
    // Only the branch that is taken is compiled, and with it only the derivatives that it needs.
    if const { few::fits::<X>(1) } {
        few::root::<X, 1>(solve, &residual, caller)
    } else if const { few::fits::<X>(4) } {
        few::root::<X, 4>(solve, &residual, caller)
    } else if const { few::fits::<X>(16) } {
        few::root::<X, 16>(solve, &residual, caller)
    } else {
        many::root(solve, &residual, caller)
    }
}
