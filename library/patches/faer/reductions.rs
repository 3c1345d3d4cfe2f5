// Plain loops, as models of the reductions that faer writes with SIMD and assembly.

use faer_traits::math_utils::{add, from_real, real, zero};
use faer_traits::ComplexField;

use super::outside::outside;
use crate::__autodiff::dense::Rules;
use crate::MatRef;

/// The value of `plain`, with the derivatives of `model`.
#[inline(always)]
pub fn modelled<T: ComplexField>(
    rules: &Rules<T>,
    model: T,
    mut plain: impl FnMut() -> T::Real,
) -> T::Real {
    real(&(rules.with_slopes)(outside(rules, || from_real(&plain())), model))
}

/// The sum of a function of each entry.
pub fn total<T: ComplexField>(matrix: MatRef<'_, T>, term: impl Fn(&T) -> T) -> T {
    let runs_across = matrix.col_stride().unsigned_abs() < matrix.row_stride().unsigned_abs();
    let is_turned = matrix.nrows() == 1 || matrix.ncols() > 1 && runs_across;
    let matrix = if is_turned { matrix.transpose() } else { matrix };
    let (start, down, across) = (matrix.as_ptr(), matrix.row_stride(), matrix.col_stride());
    let mut sum = zero();
    for j in 0..matrix.ncols() as isize {
        for i in 0..matrix.nrows() as isize {
            // SAFETY: this is entry `(i, j)`.
            sum = add(&sum, &term(unsafe { &*start.offset(i * down + j * across) }));
        }
    }
    sum
}
