//! Second derivatives of a function that treats tied values alike, by forward mode over reverse.
//!
//! The outer derivative gives tied values the tangents with which they come apart, in a basis `q`. So the
//! tangent of their adjoints `g` belongs in that basis: it is `q diag(dg) qᵀ`, not `diag(dg)`.

use super::space::Space;
use super::spectrum::{Spectrum, largest, moves, spread};
use crate::dense::{add_adjoint, block, times};
use crate::real::Real;
use crate::seam::{Kernel, Part};
use autodiff::{
    Call, Dense, Operation, Outcome, Saved, Undefined, View, ViewMut, is_differentiated,
};

pub const TWICE: &str = "repeated eigenvalues or singular values twice in this way\n\
    help: `hvp` and `hessian` work there, if the result treats the equal values alike and uses no vectors";

/// How much more curved a function may be between tied values than along the direction that is asked for.
const MOST_CURVATURE: f64 = 1e3;

/// Its inputs are `a`, `g`, `s`, `u` and `v`. It adds nothing to the adjoint of `a`, but what the
/// tangent of that lacks.
pub struct Curvature<T> {
    pub part: Part,
    pub kernel: Kernel<T>,
}

// SAFETY: it touches only its operands.
unsafe impl<T: Real> Operation<T, 5, 1> for Curvature<T> {
    type Kept = Option<(Space<T>, Saved<T>)>;

    fn run(&mut self, _: [View<T>; 5], _: [ViewMut<T>; 1]) {}

    fn record(call: Call<'_, Self, T, 5, 1>) -> Self::Kept {
        let [a, g, s, u, v] = call.inputs;
        let (&mut Curvature { part, kernel }, _) = call.run();
        a.is_active.then(|| {
            let spectrum = Spectrum::new(s.values, !part.is_symmetric());
            (Space { part, kernel, spectrum, vectors: [u.save(), v.save()] }, g.save())
        })
    }

    fn forward(kept: &Self::Kept, inputs: [Option<View<T>>; 5], [sum]: [ViewMut<T>; 1]) -> Outcome {
        let [da, dg, ..] = inputs;
        let Some(((space, g), da)) = kept.as_ref().zip(da.filter(|_| moves(da))) else {
            return Ok(());
        };
        let dg = |at| dg.map_or(T::ZERO, |it| it.get(at, 0));
        let mut ties = space.spectrum.ties();
        if !is_differentiated() && ties.all(|tie| correct(space, &tie, da, (g.view(), &dg), sum)) {
            return Ok(());
        }
        space.part.each(sum.shape(), |i, j| sum.set(i, j, T::NAN));
        Err(Undefined(TWICE))
    }

    fn reverse(kept: &Self::Kept, _: [Option<ViewMut<T>>; 5], [sum]: [ViewMut<T>; 1]) -> Outcome {
        kept.as_ref().map_or(Ok(()), |(space, _)| block(sum, space.part, TWICE))
    }
}

/// Adds `u (q diag(dg) qᵀ - diag(dg)) vᵀ` for one tie, unless its values are not treated alike.
fn correct<T: Real>(
    space: &Space<T>,
    tie: &[usize],
    da: View<T>,
    (g, dg): (View<T>, &impl Fn(usize) -> T),
    sum: ViewMut<T>,
) -> bool {
    let split = space.split(tie, da);
    let (count, q, speed) = (tie.len(), split.basis.view(), split.speed());
    let gap = spread(tie, |at| space.spectrum.value(at));
    let excess = spread(tie, |at| g.get(at, 0)) - T::EPSILON.sqrt() * largest(g);
    if excess * speed > T::narrow(MOST_CURVATURE) * gap * spread(tie, dg) {
        return false;
    }
    let lack = Dense::zeros(count, count);
    lack.view_mut().fill_with(|i, j| {
        let start = if i == j { -dg(tie[i]) } else { T::ZERO };
        (0..count).fold(start, |sum, k| sum + q.get(i, k) * dg(tie[k]) * q.get(j, k))
    });
    let [u, v] = split.vectors.each_ref().map(Dense::view);
    let left = times(space.kernel, u, lack.view());
    add_adjoint(space.kernel, (sum, space.part), T::ONE, left.view(), v.transposed());
    true
}
