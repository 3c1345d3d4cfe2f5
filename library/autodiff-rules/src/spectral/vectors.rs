//! Hands the vectors of a decomposition to the caller, and refuses those that have no derivative.

use alloc::vec::Vec;

use super::spectrum::{Spectrum, moves};
use crate::dense::block;
use crate::real::Real;
use crate::seam::Part::Whole;
use autodiff::__private::is_differentiated;
use autodiff::{Call, Operation, Outcome, Undefined, View, ViewMut};

pub const REPEATED_EIGENVALUE: &str = "an eigenvector of a repeated eigenvalue\n\
    help: it jumps as the matrix changes; start where the eigenvalues differ, or compute the result \
    without eigenvectors";
pub const REPEATED_SINGULAR_VALUE: &str = "a singular vector of a repeated singular value\n\
    help: it jumps as the matrix changes; start where the singular values differ, or compute the \
    result without singular vectors";
const ARBITRARY: &str = "a singular vector that the matrix does not determine\n\
    help: it is one of several that the matrix takes to zero; leave it out of the result";
const TWICE: &str = "the vectors of a decomposition twice, where a value is repeated or zero\n\
    help: start where the values differ";

/// Its inputs are the matrix, its values and its vectors. Its output is a copy of those.
pub struct Vectors {
    pub is_singular: bool,
    /// False only if all the vectors are known to have derivatives.
    pub is_doubtful: bool,
    /// How many nested derivatives have found that their results may depend on the copy.
    pub uses: usize,
}

// SAFETY: it touches only its operands.
unsafe impl<T: Real> Operation<T, 3, 1> for Vectors {
    /// The columns that are refused, and why.
    type Kept = Vec<(usize, &'static str)>;

    fn run(&mut self, [_, _, vectors]: [View<T>; 3], [copy]: [ViewMut<T>; 1]) {
        copy.copy_from(vectors);
    }

    fn record(call: Call<'_, Self, T, 3, 1>) -> Self::Kept {
        let [_, values, vectors] = call.inputs.map(|it| it.values);
        let (operation, _) = call.run();
        operation.uses += 1;
        let mut refused = Vec::new();
        if operation.is_doubtful {
            let spectrum = Spectrum::new(values, operation.is_singular);
            for column in 0..vectors.columns() {
                let why = operation.objection(&spectrum, vectors.rows(), column);
                refused.extend(why.map(|why| (column, why)));
            }
        }
        refused
    }

    fn forward(
        refused: &Self::Kept,
        [da, _, vectors]: [Option<View<T>>; 3],
        [copy]: [ViewMut<T>; 1],
    ) -> Outcome {
        copy.fill_with(|i, j| vectors.map_or(T::ZERO, |it| it.get(i, j)));
        let Some(&(_, why)) = refused.first().filter(|_| moves(da)) else { return Ok(()) };
        for &(at, _) in refused {
            copy.block(0..copy.rows(), at..at + 1).fill_with(|_, _| T::NAN);
        }
        Err(Undefined(why))
    }

    fn reverse(
        refused: &Self::Kept,
        [da, _, vectors]: [Option<ViewMut<T>>; 3],
        [copy]: [ViewMut<T>; 1],
    ) -> Outcome {
        for &(at, why) in refused.iter().filter(|_| da.is_some()) {
            block(copy.block(0..copy.rows(), at..at + 1), Whole, why)?;
        }
        if let Some(vectors) = vectors {
            vectors.add_from(*copy);
        }
        copy.fill_with(|_, _| T::ZERO);
        Ok(())
    }
}

impl Vectors {
    fn objection<T: Real>(
        &self,
        spectrum: &Spectrum<T>,
        rows: usize,
        column: usize,
    ) -> Option<&'static str> {
        let count = spectrum.count();
        let is_arbitrary = match column < count {
            true => rows > count && spectrum.is_negligible(column),
            false => rows > count + 1 || (0..count).any(|at| spectrum.is_negligible(at)),
        };
        if is_arbitrary {
            Some(ARBITRARY)
        } else if column < count && spectrum.is_tied(column) {
            Some(if self.is_singular { REPEATED_SINGULAR_VALUE } else { REPEATED_EIGENVALUE })
        } else {
            // The rule of any vector divides by the gaps to the tied values, which have kinks.
            (is_differentiated() && spectrum.is_degenerate()).then_some(TWICE)
        }
    }
}
