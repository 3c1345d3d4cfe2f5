// The derivatives of Householder's QR factorisation, and of multiplying by its `Q`.
//
// faer keeps a block of reflections as `I - V T⁻¹ Vᵀ`, where `T` is the upper triangle of `VᵀV` with
// its diagonal halved. If a column has only zeros below the diagonal, faer skips its reflection, and
// marks that with an infinity in `T`. The neighbours of such a matrix do reflect. So here a skipped
// reflection `j` stands for the reflection in `v = eⱼ` together with a change of sign in row `j`. That
// has faer's value, the identity, and yet `v` can carry a derivative.

use faer_traits::math_utils::{abs, eps, from_f64, infinity, mul, neg, one, zero};
use faer_traits::ComplexField;
use reborrow::{Reborrow, ReborrowMut};

use super::outside::assign;
use super::views::{kernel, product, strided};
use crate::__autodiff::dense::Rules;
use crate::__autodiff::{reflections, Part};
use crate::linalg::matmul::matmul;
use crate::linalg::triangular_solve::solve_upper_triangular_in_place;
use crate::{Accum, Mat, MatMut, MatRef, Par, RowMut};

pub const DEPENDENT: &str = "a QR factorisation whose columns are linearly dependent\n\
    help: drop those columns, or add rows that regularise the problem";

/// A little stricter than the test by which faer passes over a column of a matrix with so many `rows`.
/// The last row is never reflected.
pub fn kept_every_column<T: ComplexField>(r: MatRef<'_, T>, rows: usize) -> bool {
    (0..Ord::min(rows.saturating_sub(1), r.ncols())).all(|j| {
        let noise = mul(&eps::<T::Real>(), &from_f64(17.0 * (rows - j) as f64));
        abs(&r[(j, j)]) > mul(&noise, &r.get(..j + 1, j).norm_l2())
    })
}

/// Overwrites `matrix` and `target` with faer's factors and coefficients of it, and their derivatives.
#[inline(always)]
pub fn factorise<T: ComplexField>(
    (dense, rules): (&Rules<T>, &reflections::Rules<T>),
    [mut matrix, target]: [MatMut<'_, T>; 2],
    [factors, coefficients]: [Mat<T>; 2],
    par: Par,
) {
    let (block, size) = coefficients.shape();
    let change_signs = |mut matrix: MatMut<'_, T>| {
        for j in (0..size).filter(|&j| coefficients[(j % block, j)] == infinity()) {
            negate(matrix.rb_mut().get_mut(j, j..));
        }
    };
    let entries = strided(matrix.rb());
    let mut run = || {
        matrix.copy_from(&factors);
        change_signs(matrix.rb_mut());
    };
    // SAFETY: the matrix is borrowed exclusively.
    unsafe { (rules.householder_by)(entries, kernel(par), &mut run) };
    change_signs(matrix.rb_mut());

    let mut model = Mat::zeros(block, size);
    let mut start = 0;
    while start < size {
        let end = Ord::min(start + block, size);
        let vectors = vectors(matrix.rb().get(start.., start..end));
        triangle(model.get_mut(..end - start, start..end), vectors.as_ref(), par);
        start = end;
    }
    assign(dense, target, coefficients.as_ref(), model.as_ref());
}

/// Multiplies `matrix` by a block of reflections, or by its transpose. `plain` gives the values.
#[inline(always)]
pub fn reflect<T: ComplexField>(
    rules: &Rules<T>,
    [basis, factor]: [MatRef<'_, T>; 2],
    mut matrix: MatMut<'_, T>,
    is_transposed: bool,
    par: Par,
    mut plain: impl FnMut(MatMut<'_, T>),
) {
    let (rows, size) = basis.shape();
    let is_skipped = |j: usize| factor[(j, j)] == infinity();
    let change_signs = |mut matrix: MatMut<'_, T>| {
        for j in (0..size).filter(|&j| is_skipped(j)) {
            negate(matrix.rb_mut().row_mut(j));
        }
    };
    let mut v = vectors(basis);
    // Past the rank of a matrix, faer leaves other numbers than zeros under a skipped reflection.
    for j in (0..size).filter(|&j| is_skipped(j)) {
        for i in j + 1..rows {
            v[(i, j)] = (rules.with_slopes)(zero(), v[(i, j)].clone());
        }
    }
    let mut t = Mat::zeros(size, size);
    if (0..size).any(is_skipped) {
        triangle(t.as_mut(), v.as_ref(), par);
    }
    for j in (0..size).filter(|&j| !is_skipped(j)) {
        for i in (0..=j).filter(|&i| !is_skipped(i)) {
            t[(i, j)] = factor[(i, j)].clone();
        }
    }

    if !is_transposed {
        change_signs(matrix.rb_mut());
    }
    let mut weights = Mat::zeros(size, matrix.ncols());
    matmul(weights.as_mut(), Accum::Replace, v.transpose(), matrix.rb(), one(), par);
    // With its rows and columns reversed, the transpose is an upper triangle too.
    let (t, turned) = match is_transposed {
        true => (t.transpose().reverse_rows_and_cols(), weights.as_mut().reverse_rows_mut()),
        false => (t.as_ref(), weights.as_mut()),
    };
    solve_upper_triangular_in_place(t, turned, par);
    let [c, a, b] =
        [matrix.rb(), v.as_ref(), weights.as_ref()].map(|it| (strided(it), Part::Whole));
    let mut run = || {
        if !is_transposed {
            change_signs(matrix.rb_mut());
        }
        plain(matrix.rb_mut());
        if is_transposed {
            change_signs(matrix.rb_mut());
        }
    };
    // SAFETY: the matrix is borrowed exclusively, and the factors are this function's own.
    unsafe {
        (rules.product)(product(c, Accum::Add, a, b, neg(&one::<T>())), kernel(par), Some(&mut run))
    };
    if is_transposed {
        change_signs(matrix);
    }
}

/// `V`, with the ones and zeros that faer does not store.
fn vectors<T: ComplexField>(basis: MatRef<'_, T>) -> Mat<T> {
    let mut vectors = basis.to_owned();
    for j in 0..basis.ncols() {
        for i in 0..=j {
            vectors[(i, j)] = if i == j { one() } else { zero() };
        }
    }
    vectors
}

/// Writes `T` to the upper triangle, and anything below it.
fn triangle<T: ComplexField>(mut triangle: MatMut<'_, T>, vectors: MatRef<'_, T>, par: Par) {
    matmul(triangle.rb_mut(), Accum::Replace, vectors.transpose(), vectors, one(), par);
    for j in 0..vectors.ncols() {
        triangle[(j, j)] = mul(&triangle[(j, j)], &from_f64(0.5));
    }
}

fn negate<T: ComplexField>(mut row: RowMut<'_, T>) {
    for j in 0..row.ncols() {
        row[j] = neg(&row[j]);
    }
}
