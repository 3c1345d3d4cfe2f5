//! Second derivatives of a function that treats tied values alike, by forward mode over reverse.
//!
//! Along `da`, a tie splits by the eigenvalues of its block of `uᵀ da v`, and that block's eigenvectors
//! `q` are the basis that moves smoothly. So the outer derivative gives the tied values those tangents,
//! and the tangent of their adjoints `g` belongs in that basis: it is `q diag(dg) qᵀ`, not `diag(dg)`.

use super::decomposition::add_adjoint;
use super::spectrum::{Spectrum, largest, moves};
use crate::dense::{add_product, block};
use crate::real::Real;
use crate::seam::Part::{StrictUpper, Whole};
use crate::seam::{Kernel, Part};
use autodiff::__private::is_differentiated;
use autodiff::{Call, Dense, Operation, Outcome, Saved, Undefined, View, ViewMut};

pub const TWICE: &str = "repeated eigenvalues or singular values twice in this way\n\
    help: `hvp` and `hessian` work there, if the result treats the equal values alike and uses no vectors";

/// How much more curved a function may be between tied values than along the direction that is asked for.
const MOST_CURVATURE: f64 = 1e3;
/// Jacobi's method converges quadratically, and needs about ten.
const MOST_SWEEPS: usize = 50;

/// A decomposition, as the rules for ties need it.
pub struct Space<T: 'static> {
    pub part: Part,
    pub kernel: Kernel<T>,
    pub spectrum: Spectrum<T>,
    pub vectors: [Saved<T>; 2],
}

/// How a tie comes apart.
struct Split<T> {
    /// The vectors of the tie, on either side.
    vectors: [Dense<T>; 2],
    /// The tangents of the values, from the lowest up.
    slopes: Dense<T>,
    /// A column for each of them.
    basis: Dense<T>,
}

impl<T: Real> Space<T> {
    /// Gives tied values the tangents with which they come apart.
    pub fn split_ties(&self, da: View<T>, ds: ViewMut<T>) {
        for tie in (0..ds.rows()).filter_map(|leader| self.spectrum.tie(leader)) {
            // Values that are tied only beside a much larger one may well be told apart, as by `ln`.
            let size = self.spectrum.value(tie[0]).abs();
            let is_close = spread(&tie, |at| self.spectrum.value(at)) <= T::EPSILON.sqrt() * size;
            let slopes = self.split(&tie, da).slopes;
            for (rank, &at) in tie.iter().enumerate() {
                ds.set(at, 0, if is_close { slopes.view().get(rank, 0) } else { T::NAN });
            }
        }
    }

    fn split(&self, tie: &[usize], da: View<T>) -> Split<T> {
        let (count, kernel) = (tie.len(), self.kernel);
        let vectors = self.vectors.each_ref().map(|all| {
            let some = Dense::zeros(all.view().rows(), count);
            some.view_mut().fill_with(|i, j| all.view().get(i, tie[j]));
            some
        });
        let [u, v] = vectors.each_ref().map(Dense::view);
        let (moved, m) = (Dense::zeros(u.rows(), count), Dense::zeros(count, count));
        add_product(kernel, (moved.view_mut(), Whole), T::ONE, (da, self.part), (v, Whole));
        for (a, b) in [(u, moved.view()), (moved.view(), u)] {
            let half = T::narrow(0.5);
            add_product(kernel, (m.view_mut(), Whole), half, (a.transposed(), Whole), (b, Whole));
        }
        let basis = diagonalise(m.view_mut());
        Split { vectors, slopes: Dense::copy_of(m.view().diagonal()), basis }
    }
}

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
        let mut ties = (0..space.spectrum.count()).filter_map(|leader| space.spectrum.tie(leader));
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
    let Split { vectors: [u, v], slopes, basis } = space.split(tie, da);
    let (count, q) = (tie.len(), basis.view());
    let speed = slopes.view().get(count - 1, 0) - slopes.view().get(0, 0);
    let gap = spread(tie, |at| space.spectrum.value(at));
    let excess = spread(tie, |at| g.get(at, 0)) - T::EPSILON.sqrt() * largest(g);
    if excess * speed > T::narrow(MOST_CURVATURE) * gap * spread(tie, dg) {
        return false;
    }
    let (lack, left) = (Dense::zeros(count, count), Dense::zeros(sum.rows(), count));
    lack.view_mut().fill_with(|i, j| {
        let start = if i == j { -dg(tie[i]) } else { T::ZERO };
        (0..count).fold(start, |sum, k| sum + q.get(i, k) * dg(tie[k]) * q.get(j, k))
    });
    let (u, lack) = ((u.view(), Whole), (lack.view(), Whole));
    add_product(space.kernel, (left.view_mut(), Whole), T::ONE, u, lack);
    add_adjoint(space.kernel, (sum, space.part), left.view(), v.view());
    true
}

/// From the lowest to the highest.
fn spread<T: Real>(tie: &[usize], value: impl Fn(usize) -> T) -> T {
    let (mut low, mut high) = (value(tie[0]), value(tie[0]));
    for next in tie.iter().map(|&at| value(at)) {
        (low, high) = (if next < low { next } else { low }, if next > high { next } else { high });
    }
    high - low
}

/// Turns a symmetric matrix by Jacobi's method until it is diagonal and ascending. Gives the turn.
fn diagonalise<T: Real>(m: ViewMut<T>) -> Dense<T> {
    let basis = Dense::zeros(m.rows(), m.rows());
    basis.view_mut().diagonal().fill_with(|_, _| T::ONE);
    let rotate = |(p, q): (usize, usize), cos: T, sin: T| {
        for it in [m, m.transposed(), basis.view_mut()] {
            for i in 0..it.rows() {
                let (x, y) = (it.get(i, p), it.get(i, q));
                it.set(i, p, cos * x - sin * y);
                it.set(i, q, sin * x + cos * y);
            }
        }
    };
    for _ in 0..MOST_SWEEPS {
        let (negligible, mut is_done) = (T::EPSILON * largest(*m.diagonal()), true);
        StrictUpper.each(m.shape(), |p, q| {
            if m.get(p, q).abs() > negligible {
                let cot = (m.get(q, q) - m.get(p, p)) / (m.get(p, q) + m.get(p, q));
                let sign = if cot < T::ZERO { -T::ONE } else { T::ONE };
                let tan = sign / (cot.abs() + (cot * cot + T::ONE).sqrt());
                let cos = T::ONE / (tan * tan + T::ONE).sqrt();
                rotate((p, q), cos, tan * cos);
                is_done = false;
            }
        });
        if is_done {
            break;
        }
    }
    StrictUpper.each(m.shape(), |p, q| {
        if m.get(p, p) > m.get(q, q) {
            rotate((p, q), T::ZERO, T::ONE);
        }
    });
    basis
}
