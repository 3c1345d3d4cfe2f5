//! The adjoint of a result that uses the vectors of a tie, such as a matrix function.
//!
//! It has one only if it stays the same as those vectors turn into each other. Then `y = uᵀ du + vᵀ dv`
//! is symmetric on the tie, and the adjoint of the matrix there is `u x vᵀ` for a symmetric `x`. But the
//! adjoints of the values are only the diagonal of `x`. The rest lay in the turn of the vectors, whose
//! speed is infinite.
//!
//! For `u f(s) vᵀ`, `x` is `y` times `f' / 2f`. And in a generic basis, only a multiple of the identity
//! has a constant diagonal. So a `ratio` for which `x - ratio y` has one gives all of `x`.

use super::basis::{gather, generic, scatter};
use super::space::Space;
use super::spectrum::{largest, spread, tolerance};
use crate::dense::{add_adjoint, add_product, times};
use crate::real::Real;
use crate::seam::Part::{StrictLower, Whole};
use autodiff::{Dense, View, ViewMut};

/// Two values fit any ratio, so there only those of these powers are tried. That proves them right.
const POWERS: [f64; 6] = [0.0, 1.0, -1.0, 0.5, -0.5, 2.0];

/// Takes the adjoints of a tie from the generic basis to the solver's, and adds to `da` what they lack.
/// Says whether that is known.
pub fn complete<T: Real>(
    space: &Space<T>,
    tie: &[usize],
    da: ViewMut<T>,
    [ds, du, dv]: [ViewMut<T>; 3],
) -> bool {
    let (kernel, rotation) = (space.kernel, generic(tie.len()));
    let turned = |all: View<T>| times(kernel, gather(all, tie).view(), rotation.view());
    let [u, v] = space.vectors.each_ref().map(|all| turned(all.view()));
    let (y, mut noise) = (Dense::zeros(tie.len(), tie.len()), T::ZERO);
    let y = y.view_mut();
    for (vectors, all) in [(&u, du), (&v, dv)].into_iter().filter(|it| it.1.columns() > 0) {
        let some = gather(*all, tie);
        let factors = [vectors.view().transposed(), some.view()].map(|it| (it, Whole));
        add_product(kernel, (y, Whole), T::ONE, factors[0], factors[1]);
        noise += rounding(some.view(), *all);
        scatter(all, tie, times(kernel, some.view(), rotation.view().transposed()).view());
    }
    let mut is_invariant = true;
    StrictLower.each(y.shape(), |i, j| is_invariant &= (y.get(i, j) - y.get(j, i)).abs() <= noise);

    let x = gather(*ds.transposed(), tie);
    let (x, value) = (x.view().transposed(), space.spectrum.value(tie[0]));
    let ranks: alloc::vec::Vec<_> = (0..tie.len()).collect();
    let fits = |&ratio: &T| {
        let excess = spread(&ranks, |at| x.get(at, 0) - ratio * y.get(at, at));
        excess <= rounding(x, *ds)
    };
    let of_power = |power: f64| if power == 0.0 { T::ZERO } else { T::narrow(power / 2.0) / value };
    let fitted = (tie.len() > 2).then(|| slope(*y.diagonal(), x));
    let mut ratios = POWERS.map(of_power).into_iter().chain(fitted).filter(|it| it.is_finite());
    let Some(ratio) = ratios.find(fits).filter(|_| is_invariant) else { return false };
    if ratio != T::ZERO {
        y.combine(*y, |_, it| ratio * it);
        y.diagonal().copy_from(x);
        let (left, right) = (times(kernel, u.view(), *y), v.view().transposed());
        add_adjoint(kernel, (da, space.part), T::ONE, left.view(), right);
        tie.iter().for_each(|&at| ds.set(at, 0, T::ZERO));
    }
    true
}

/// The error that `some` of `all` the adjoints may have, from rounding and from the width of a tie.
fn rounding<T: Real>(some: View<T>, all: View<T>) -> T {
    tolerance(some) + T::narrow(16.0) * T::EPSILON * largest(all)
}

/// That of the line through the points that lie furthest apart in `along`.
fn slope<T: Real>(along: View<T>, values: View<T>) -> T {
    let (mut low, mut high) = (0, 0);
    for at in 1..along.rows() {
        low = if along.get(at, 0) < along.get(low, 0) { at } else { low };
        high = if along.get(at, 0) > along.get(high, 0) { at } else { high };
    }
    (values.get(high, 0) - values.get(low, 0)) / (along.get(high, 0) - along.get(low, 0))
}
