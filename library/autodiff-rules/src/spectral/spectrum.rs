//! Which values are too close to tell apart, from each other or from zero.

use alloc::vec::Vec;

use crate::real::Real;
use crate::seam::Part::Whole;
use autodiff::__private::is_differentiated;
use autodiff::View;

/// Finite eigenvalues or singular values, in any order.
pub struct Spectrum<T> {
    values: Vec<T>,
    /// For each value, the lowest of those that a chain of ties leads to.
    leaders: Vec<usize>,
    is_tied: Vec<bool>,
    tolerance: T,
    is_singular: bool,
}

impl<T: Real> Spectrum<T> {
    pub fn new(column: View<T>, is_singular: bool) -> Self {
        let count = column.rows();
        let values: Vec<T> = (0..count).map(|at| column.get(at, 0)).collect();
        let tolerance = tolerance(column);
        let mut ascending = alloc::vec![0; count];
        for (at, &value) in values.iter().enumerate() {
            let is_before = |&other: &usize| (values[other], other) < (value, at);
            ascending[(0..count).filter(is_before).count()] = at;
        }
        let (mut leaders, mut is_tied) =
            ((0..count).collect::<Vec<_>>(), alloc::vec![false; count]);
        for (&low, &high) in ascending.iter().zip(ascending.iter().skip(1)) {
            if values[high] - values[low] <= tolerance {
                leaders[high] = leaders[low];
                (is_tied[low], is_tied[high]) = (true, true);
            }
        }
        Spectrum { values, leaders, is_tied, tolerance, is_singular }
    }

    pub fn count(&self) -> usize {
        self.values.len()
    }

    pub fn value(&self, at: usize) -> T {
        self.values[at]
    }

    pub fn is_tied(&self, at: usize) -> bool {
        self.is_tied[at]
    }

    /// A value is tied to itself too.
    pub fn are_tied(&self, a: usize, b: usize) -> bool {
        self.leaders[a] == self.leaders[b]
    }

    /// The values that `leader` is the lowest of, if there are several.
    pub fn tie(&self, leader: usize) -> Option<Vec<usize>> {
        let members = || (0..self.count()).filter(|&at| self.leaders[at] == leader).collect();
        (self.is_tied[leader] && self.leaders[leader] == leader).then(members)
    }

    /// Whether it is a singular value that is tied to its own negative.
    pub fn is_negligible(&self, at: usize) -> bool {
        self.is_singular && self.values[at] <= self.tolerance
    }

    /// Whether it is a singular value at its kink.
    pub fn vanishes(&self, at: usize) -> bool {
        self.is_singular && self.values[at] == T::ZERO
    }

    pub fn is_degenerate(&self) -> bool {
        (0..self.count()).any(|at| self.is_tied(at) || self.vanishes(at))
    }
}

/// Dividing by a smaller gap would leave less than a third of the digits.
pub fn tolerance<T: Real>(values: View<T>) -> T {
    let power: u64 = if size_of::<T>() == size_of::<f32>() { 1 << 16 } else { 1 << 35 };
    largest(values) / T::narrow(power as f64)
}

/// The largest magnitude of an entry.
pub fn largest<T: Real>(matrix: View<T>) -> T {
    let mut most = T::ZERO;
    Whole.each(matrix.shape(), |i, j| {
        let size = matrix.get(i, j).abs();
        most = if size > most { size } else { most };
    });
    most
}

/// Whether a matrix with this tangent changes. To an enclosing derivative, a zero can have a slope.
pub fn moves<T: Real>(tangent: Option<View<T>>) -> bool {
    tangent.is_some_and(|it| is_differentiated() || !it.is_zero())
}
