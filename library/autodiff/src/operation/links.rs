//! How an operation says what its outputs depend on.

use autodiff_abi::codes::Join;

use super::view::View;
use crate::Float;
use crate::runtime::Graph;

/// Combines the *marks* that stand for what floats depend on, in
/// [`Operation::structure`](super::Operation::structure).
///
/// A mark is kept in a float, but is no number: it can only be copied, or given to these methods. Zero
/// is the mark of a constant.
pub struct Links<'a>(pub(super) &'a mut Graph);

impl Links<'_> {
    /// The mark of any linear function of two floats.
    pub fn sum<T: Float>(&mut self, left: T, right: T) -> T {
        self.join(Join::Sum, left, right)
    }

    /// The mark of their product.
    pub fn product<T: Float>(&mut self, left: T, right: T) -> T {
        self.join(Join::Product, left, right)
    }

    /// The mark of any function of one float.
    pub fn curve<T: Float>(&mut self, operand: T) -> T {
        self.join(Join::Curve, operand, T::narrow(0.0))
    }

    /// The mark of any linear function of all the entries.
    pub fn sum_of<T: Float>(&mut self, marks: View<T>) -> T {
        let entries = (0..marks.columns()).flat_map(|j| (0..marks.rows()).map(move |i| (i, j)));
        entries.fold(T::narrow(0.0), |sum, (i, j)| self.sum(sum, marks.get(i, j)))
    }

    fn join<T: Float>(&mut self, kind: Join, left: T, right: T) -> T {
        T::narrow(self.0.join(kind, left.widen(), right.widen()))
    }
}
