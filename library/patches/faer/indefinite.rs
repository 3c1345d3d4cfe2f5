// A model of `L B Lᵀ`, where `B` has blocks of one or two rows on its diagonal.

use faer_traits::math_utils::{mul, neg, one, recip, sub, zero};
use faer_traits::ComplexField;
use reborrow::{Reborrow, ReborrowMut};

use crate::linalg::matmul::triangular::{matmul, BlockStructure};
use crate::linalg::triangular_solve::solve_unit_lower_triangular_in_place;
use crate::{Accum, ColMut, Mat, MatMut, Par};

/// Overwrites a lower triangle with `L` and the diagonal of `B`. The subdiagonal goes to `beside`.
/// `pairs` says of each row whether it is the first of a block of two.
pub fn eliminate<T: ComplexField>(
    mut matrix: MatMut<'_, T>,
    mut beside: ColMut<'_, T>,
    pairs: &[bool],
    par: Par,
) {
    let half = match pairs {
        [] | [_] => return,
        [true, _] => return beside[0] = core::mem::replace(&mut matrix[(1, 0)], zero()),
        _ => pairs.len() / 2 + usize::from(pairs[pairs.len() / 2 - 1]),
    };
    let (mut first, _, mut below, mut rest) = matrix.split_at_mut(half, half);
    let (mut first_beside, rest_beside) = beside.split_at_row_mut(half);
    eliminate(first.rb_mut(), first_beside.rb_mut(), &pairs[..half], par);

    // This is `L B`, for the rows below.
    let mut scaled = Mat::from_fn(below.nrows(), half, |i, j| below[(i, j)].clone());
    solve_unit_lower_triangular_in_place(first.rb(), scaled.as_mut().transpose_mut(), par);
    let mut j = 0;
    while j < half {
        if pairs[j] {
            // In units of the entry beside the diagonal, which is the largest.
            let unit = recip(&first_beside[j]);
            let (a, c) = (mul(&first[(j, j)], &unit), mul(&first[(j + 1, j + 1)], &unit));
            let factor = mul(&unit, &recip(&sub(&mul(&a, &c), &one())));
            for i in 0..below.nrows() {
                let (x, y) = (&scaled[(i, j)], &scaled[(i, j + 1)]);
                below[(i, j)] = mul(&sub(&mul(x, &c), y), &factor);
                below[(i, j + 1)] = mul(&sub(&mul(y, &a), x), &factor);
            }
            j += 2;
        } else {
            let factor = recip(&first[(j, j)]);
            for i in 0..below.nrows() {
                below[(i, j)] = mul(&scaled[(i, j)], &factor);
            }
            j += 1;
        }
    }
    let (lower, whole) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    let (left, right) = (below.rb(), scaled.transpose());
    matmul(rest.rb_mut(), lower, Accum::Add, left, whole, right, whole, neg(&one::<T>()), par);
    eliminate(rest, rest_beside, &pairs[half..], par);
}
