//! Hands the vectors of a decomposition to the caller, and refuses those that have no derivative.

use alloc::vec::Vec;

use super::basis::{turn_null_space, turn_ties};
use super::spectrum::{Spectrum, moves};
use crate::dense::block;
use crate::real::Real;
use crate::seam::Kernel;
use crate::seam::Part::Whole;
use autodiff::{Call, Operation, Outcome, Undefined, View, ViewMut, is_differentiated};

const REPEATED_EIGENVALUE: &str = "an eigenvector of a repeated eigenvalue\n\
    help: it jumps as the matrix changes; start where the eigenvalues differ, or compute the result \
    without eigenvectors; if the result is smooth, reverse mode may know its derivative";
const REPEATED_SINGULAR_VALUE: &str = "a singular vector of a repeated singular value\n\
    help: it jumps as the matrix changes; start where the singular values differ, or compute the \
    result without singular vectors; if the result is smooth, reverse mode may know its derivative";
pub const ARBITRARY: &str = "a singular vector that the matrix does not determine\n\
    help: it is one of several that the matrix takes to zero; leave it out of the result";
const TWICE: &str = "the vectors of a decomposition twice, where a value is repeated or zero\n\
    help: start where the values differ";

pub fn repeated(is_singular: bool) -> &'static str {
    if is_singular { REPEATED_SINGULAR_VALUE } else { REPEATED_EIGENVALUE }
}

/// Its inputs are the matrix, its values and its vectors. Its output is a copy of those, in which the
/// ones that the matrix does not determine are turned. `Ties` turns their adjoints back.
pub struct Vectors<'a, T> {
    pub kernel: Kernel<T>,
    /// 0 for the left vectors, and 1 for the right ones.
    pub side: usize,
    pub is_singular: bool,
    /// False only if all the vectors are known to have derivatives.
    pub is_doubtful: bool,
    /// As in `Ties`, which has run if either is true.
    pub is_used: [bool; 2],
    pub chosen: View<'a, T>,
}

pub struct Refused {
    column: usize,
    why: &'static str,
    /// `Ties` judges the adjoints of its vectors.
    is_tie: bool,
}

// SAFETY: it takes active floats only from its operands.
unsafe impl<T: Real> Operation<T, 3, 1> for Vectors<'_, T> {
    type Kept = Vec<Refused>;

    fn run(&mut self, [_, values, vectors]: [View<T>; 3], [copy]: [ViewMut<T>; 1]) {
        copy.copy_from(vectors);
        if self.is_used != [false; 2] {
            let spectrum = Spectrum::new(values, self.is_singular);
            turn_ties(self.kernel, &spectrum, self.chosen, copy);
            if self.is_used[self.side] {
                turn_null_space(&spectrum, self.side, copy);
            }
        }
    }

    fn record(call: Call<'_, Self, T, 3, 1>) -> Self::Kept {
        let [_, values, vectors] = call.inputs.map(|it| it.values);
        let (&mut Vectors { is_singular, is_doubtful, .. }, _) = call.run();
        if !is_doubtful {
            return Vec::new();
        }
        let spectrum = Spectrum::new(values, is_singular);
        let objection = |column| {
            let (why, is_tie) = if spectrum.is_arbitrary(vectors.rows(), column) {
                (ARBITRARY, false)
            } else if column < spectrum.count() && spectrum.is_tied(column) {
                (repeated(is_singular), true)
            } else if is_differentiated() && spectrum.is_degenerate() {
                // The rule of any vector divides by the gaps to the tied values, which have kinks.
                (TWICE, false)
            } else {
                return None;
            };
            Some(Refused { column, why, is_tie })
        };
        (0..vectors.columns()).filter_map(objection).collect()
    }

    fn forward(
        refused: &Self::Kept,
        [da, _, vectors]: [Option<View<T>>; 3],
        [copy]: [ViewMut<T>; 1],
    ) -> Outcome {
        copy.fill_with(|i, j| vectors.map_or(T::ZERO, |it| it.get(i, j)));
        let Some(first) = refused.first().filter(|_| moves(da)) else { return Ok(()) };
        for &Refused { column, .. } in refused {
            copy.block(0..copy.rows(), column..column + 1).fill_with(|_, _| T::NAN);
        }
        Err(Undefined(first.why))
    }

    fn reverse(
        refused: &Self::Kept,
        [da, _, vectors]: [Option<ViewMut<T>>; 3],
        [copy]: [ViewMut<T>; 1],
    ) -> Outcome {
        for it in refused.iter().filter(|it| da.is_some() && !it.is_tie) {
            block(copy.block(0..copy.rows(), it.column..it.column + 1), Whole, it.why)?;
        }
        if let Some(vectors) = vectors {
            vectors.add_from(*copy);
        }
        copy.fill_with(|_, _| T::ZERO);
        Ok(())
    }
}
