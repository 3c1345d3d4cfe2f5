//! The residual's derivatives by the unknowns. A rule for either mode serves both.

use alloc::vec;
use alloc::vec::Vec;

use autodiff_macros::library_site;

use super::entries;
use crate::Differentiable;
use crate::boundary::differentiate;
use crate::boundary::outcome::with_tangent;
use crate::boundary::role::dual_shared;
use crate::functions::split;

/// The residual at `point`, and its Jacobian there times `direction`. Both are shaped `like` this.
#[inline]
pub fn forward<X: Differentiable>(
    residual: &impl Fn(&X) -> X,
    like: &X,
    point: &[f64],
    direction: &[f64],
) -> (X, X) {
    library_site!(local transposing Forward, implicit, Forward, Dual, Dual);
    let (point, direction) = (entries::shaped(like, point), entries::shaped(like, direction));
    differentiate(Forward, &point, dual_shared("x", &direction), with_tangent(), residual).0
}

/// Multiplies by the transposed Jacobian at `point`.
///
/// It has its own tape and holds no `X`, so it stays valid when all that `residual` borrows is gone.
pub fn reverse<X: Differentiable, R: Fn(&X) -> X>(
    residual: &R,
    like: &X,
    point: &[f64],
) -> impl Fn(&Vec<f64>) -> Vec<f64> + use<X, R> {
    library_site!(split local transposing Reverse, implicit, Reverse, Duplicated, Active);
    let (residual, like) = (&raw const *residual, &raw const *like);
    let flat = move |point: &[f64]| {
        let mut values = vec![0.0; point.len()];
        // SAFETY: `split` calls this once, before it returns.
        let value = unsafe { (*residual)(&entries::shaped(&*like, point)) };
        entries::read(&value, &mut values);
        values
    };
    split(Reverse, flat, point).1
}
