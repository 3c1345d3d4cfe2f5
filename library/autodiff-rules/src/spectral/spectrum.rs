//! Which values are too close to tell apart, from each other or from zero.

use alloc::vec::Vec;

use crate::real::Real;
use crate::seam::Part::Whole;

use autodiff::{View, is_differentiated};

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

    /// The groups of tied values. Each is in the order in which a sorted list would rise.
    pub fn ties(&self) -> impl Iterator<Item = Vec<usize>> {
        let leaders = (0..self.count()).filter(|&at| self.is_tied[at] && self.leaders[at] == at);
        leaders.map(|leader| self.listed(|at| self.leaders[at] == leader))
    }

    /// Those whose vectors on both sides belong together.
    pub fn regular_ties(&self) -> impl Iterator<Item = Vec<usize>> {
        self.ties().filter(|tie| !self.is_negligible(tie[0]))
    }

    /// Likewise, the groups of values that are exactly equal.
    pub fn equals(&self) -> impl Iterator<Item = Vec<usize>> {
        let tied = (0..self.count()).filter(|&at| self.is_tied[at]);
        tied.filter_map(|first| {
            let group = self.listed(|at| self.values[at] == self.values[first]);
            (group.len() > 1 && group[0] == first).then_some(group)
        })
    }

    fn listed(&self, is_member: impl Fn(usize) -> bool) -> Vec<usize> {
        let place = |rank| if self.is_singular { self.count() - 1 - rank } else { rank };
        (0..self.count()).map(place).filter(|&at| is_member(at)).collect()
    }

    /// Values that are tied only beside a much larger one may well be told apart, as by `ln`.
    pub fn is_close(&self, tie: &[usize]) -> bool {
        spread(tie, |at| self.values[at]) <= T::EPSILON.sqrt() * self.values[tie[0]].abs()
    }

    /// Whether it is a singular value that is tied to its own negative.
    pub fn is_negligible(&self, at: usize) -> bool {
        self.is_singular && self.values[self.leaders[at]] <= self.tolerance
    }

    /// Whether a vector of this length is one of several that the matrix takes to zero.
    pub fn is_arbitrary(&self, length: usize, column: usize) -> bool {
        let rank = || (0..self.count()).filter(|&at| !self.is_negligible(at)).count();
        (column >= self.count() || self.is_negligible(column)) && length > rank() + 1
    }

    /// Whether it is a singular value at its kink.
    pub fn vanishes(&self, at: usize) -> bool {
        self.is_singular && self.values[at] == T::ZERO
    }

    pub fn is_degenerate(&self) -> bool {
        (0..self.count()).any(|at| self.is_tied(at) || self.vanishes(at))
    }
}

/// Whether a value is tied or negligible. Most decompositions need no more than this.
pub fn is_doubtful<T: Real>(values: View<T>, is_singular: bool) -> bool {
    let (tolerance, value) = (tolerance(values), |at| values.get(at, 0));
    (0..values.rows()).any(|at| {
        is_singular && value(at) <= tolerance
            || (0..at).any(|other| (value(at) - value(other)).abs() <= tolerance)
    })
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

/// From the lowest to the highest.
pub fn spread<T: Real>(tie: &[usize], value: impl Fn(usize) -> T) -> T {
    let (mut low, mut high) = (value(tie[0]), value(tie[0]));
    for next in tie.iter().map(|&at| value(at)) {
        (low, high) = (if next < low { next } else { low }, if next > high { next } else { high });
    }
    high - low
}

/// Whether a matrix with this tangent changes. To an enclosing derivative, a zero can have a slope.
pub fn moves<T: Real>(tangent: Option<View<T>>) -> bool {
    tangent.is_some_and(|it| is_differentiated() || !it.is_zero())
}
