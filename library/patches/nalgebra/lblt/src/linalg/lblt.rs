// The factors of Bunch and Kaufman have no rule, and need none until a column is skipped.

use crate::__autodiff::{Strided, refusal};

const SINGULAR: &str = "the LBLT factors of a singular matrix\n\
    help: a pivot is zero, so the factors jump as the matrix changes; regularise the matrix";

impl<T: Copy + ComplexField, N: Dim> LBLT<T, N>
where
    T::RealField: Copy,
    DefaultAllocator: Allocator<N> + Allocator<N, N>,
{
    pub fn new(matrix: OMatrix<T, N, N>) -> Self {
        let Some(rules) = refusal::rules::<T>() else { return Self::plain_new(matrix) };
        let (side, mut found) = (matrix.nrows(), Self::plain_new(matrix.clone()));
        // The last pivot divides nothing.
        if found.zero_pivot.is_some_and(|at| at + 1 < side) {
            let square = |start: *const T| Strided::new(start, [side; 2], [1, side as isize]);
            let (source, factors) = (square(matrix.as_ptr()), square(found.matrix.as_mut_ptr()));
            // SAFETY: both matrices are ours, and lie by columns.
            unsafe { (rules.refuse)(source, factors, SINGULAR) };
        }
        found
    }
}
