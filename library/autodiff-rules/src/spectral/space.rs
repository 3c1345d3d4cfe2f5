//! How tied values come apart.
//!
//! Along `da`, a tie splits by the eigenvalues of its block of `uᵀ da v`, and that block's eigenvectors
//! are the basis that moves smoothly.

use super::basis::gather;
use super::spectrum::{Spectrum, largest};
use crate::dense::add_product;
use crate::real::Real;
use crate::seam::Part::{StrictUpper, Whole};
use crate::seam::{Kernel, Part};
use autodiff::{Dense, Saved, View, ViewMut};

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
pub struct Split<T> {
    /// The vectors of the tie, on either side.
    pub vectors: [Dense<T>; 2],
    /// The tangents of the values, from the lowest up.
    pub slopes: Dense<T>,
    /// A column for each of them.
    pub basis: Dense<T>,
}

impl<T: Real> Space<T> {
    pub fn split(&self, tie: &[usize], da: View<T>) -> Split<T> {
        let (count, kernel) = (tie.len(), self.kernel);
        let vectors = self.vectors.each_ref().map(|all| gather(all.view(), tie));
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

impl<T: Real> Split<T> {
    /// Gives the tied values their tangents.
    pub fn assign(&self, tie: &[usize], ds: ViewMut<T>) {
        tie.iter()
            .enumerate()
            .for_each(|(rank, &at)| ds.set(at, 0, self.slopes.view().get(rank, 0)));
    }

    /// How fast the tie comes apart.
    pub fn speed(&self) -> T {
        let slopes = self.slopes.view();
        slopes.get(slopes.rows() - 1, 0) - slopes.get(0, 0)
    }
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
