//! The orthogonal factor of the polar decomposition, where singular values are tied.
//!
//! It is the limit of `x ← x (3 - xᵀx) / 2`, which takes only products. So it has derivatives of every order.

use super::spectrum::{is_doubtful, largest, tolerance};
use crate::dense::{product, times};
use crate::real::Real;
use crate::seam::Kernel;
use crate::seam::Part::Whole;
use autodiff::{Dense, View, ViewMut, stop_gradient};

/// Derivatives converge later than values. Each further step doubles the order to which they are right.
const FURTHER_STEPS: usize = 2;

/// For a matrix that is not wide. Says whether it has written `x`.
pub fn polar<T: Real>(kernel: Kernel<T>, a: View<T>, s: View<T>, x: ViewMut<T>) -> bool {
    let most = stop_gradient(largest(s));
    let least =
        (0..s.rows()).fold(most, |it, at| if s.get(at, 0) < it { s.get(at, 0) } else { it });
    if !(least > tolerance(s) && is_doubtful(s, true)) {
        return false;
    }
    let half = T::narrow(0.5);
    let (mut least, mut steps) = (stop_gradient(least) / most, FURTHER_STEPS);
    while T::ONE - least > T::narrow(4.0) * T::EPSILON {
        (least, steps) = (least + half * least * (T::ONE - least * least), steps + 1);
    }
    x.fill_with(|i, j| a.get(i, j) / most);
    for _ in 0..steps {
        let (old, square) = (Dense::copy_of(*x), times(kernel, *x.transposed(), *x));
        let (old, square) = ((old.view(), Whole), (square.view(), Whole));
        product((kernel, None), ((x, Whole), T::ONE + half), -half, old, square);
    }
    true
}
