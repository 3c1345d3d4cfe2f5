//! Whole Jacobians and Hessians.

use alloc::vec::Vec;
use core::borrow::{Borrow, BorrowMut};
use core::ops::Index;
use core::{array, fmt};

use autodiff_macros::library_site;

use super::{entries, pull_back};
use crate::boundary::{Site, batch, differentiate};
use crate::lanes::Extent;
use crate::runtime::zeros;
use crate::{Differentiable, Input, shape};

/// That of the batches, as each site says too.
const WIDTH: usize = 4;

/// A dense matrix, stored row by row and indexed `m[row][column]`.
///
/// ```
/// let m = autodiff::jacobian(|x| vec![x[0] * x[1], x[1], 1.0], &[2.0, 3.0]);
/// assert_eq!((m.rows(), m.columns()), (3, 2));
/// assert_eq!(m[0][1], 2.0);
/// assert_eq!(m.as_slice(), [3.0, 2.0, 0.0, 1.0, 0.0, 0.0]);
/// assert_eq!(m.into_vec().len(), 6);
/// ```
#[derive(Clone, PartialEq)]
pub struct Matrix {
    rows: usize,
    columns: usize,
    entries: Vec<f64>,
}

impl Matrix {
    fn zeros(rows: usize, columns: usize) -> Self {
        Self { rows, columns, entries: zeros(rows.saturating_mul(columns)) }
    }

    fn row_mut(&mut self, row: usize) -> &mut [f64] {
        &mut self.entries[row * self.columns..][..self.columns]
    }

    /// The number of rows.
    #[must_use]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    #[must_use]
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// All entries, row by row.
    #[must_use]
    pub fn as_slice(&self) -> &[f64] {
        &self.entries
    }

    /// All entries, row by row.
    #[must_use]
    pub fn into_vec(self) -> Vec<f64> {
        self.entries
    }
}

impl Index<usize> for Matrix {
    type Output = [f64];

    #[track_caller]
    fn index(&self, row: usize) -> &[f64] {
        assert!(row < self.rows, "row {row} is out of range for a matrix of {} rows", self.rows);
        &self.entries[row * self.columns..][..self.columns]
    }
}

impl fmt::Debug for Matrix {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries((0..self.rows).map(|row| &self[row])).finish()
    }
}

/// The Jacobian of `f` at `x`: `m[i][j]` is the derivative of output `i` by input `j`.
///
/// For other types than lists of `f64`s, use [`jacobian_of`]. The types are fixed here so that a call can
/// infer them, as in `jacobian(|x| x.iter().map(g).collect(), v.as_ref())`.
///
/// Calls `f` once to count its outputs, then once per four rows in reverse mode if they are fewer
/// than the inputs, and otherwise once per four columns in forward mode. A function's rule
/// for either mode serves both.
///
/// # Panics
///
/// If the number of outputs changes from call to call.
///
/// ```
/// let m = autodiff::jacobian(|x| vec![x[0] * x[1], x[0] + x[1]], &[2.0, 3.0]);
/// assert_eq!(m[0], [3.0, 2.0]);
/// assert_eq!(m[1], [1.0, 1.0]);
/// ```
#[track_caller]
pub fn jacobian(f: impl FnMut(&[f64]) -> Vec<f64>, x: &[f64]) -> Matrix {
    jacobian_of(f, x)
}

/// As [`jacobian`], from any [`Differentiable`] type to any other.
///
/// The rows and the columns are their floats, in the order of fields and items.
///
/// # Panics
///
/// If the shape of the result changes from call to call.
///
/// ```
/// let m = autodiff::jacobian_of(|x: &[f32; 2]| (x[0] * x[1], [x[0]]), &[2.0, 3.0]);
/// assert_eq!(m.as_slice(), [3.0, 2.0, 1.0, 0.0]);
/// ```
#[track_caller]
pub fn jacobian_of<X: Input + ?Sized, Y: Differentiable>(
    mut f: impl FnMut(&X) -> Y,
    x: &X,
) -> Matrix {
    library_site!(local transposing ByRows, jacobian, Reverse, 4, Duplicated, ActiveOnly);
    library_site!(local transposing ByColumns, jacobian, Forward, 4, Dual, DualOnly);
    let value = f(x);
    let (rows, columns) = (Extent::of(&value).count(), Extent::of(x).count());
    let mut matrix = Matrix::zeros(rows, columns);
    if rows < columns {
        for first in (0..rows).step_by(WIDTH) {
            let mut gradients: [_; WIDTH] = array::from_fn(|_| x.zero_gradient());
            let role = batch::duplicated_shared::<X, WIDTH>(
                "x",
                gradients.each_mut().map(|it| it.borrow_mut()),
            );
            differentiate(ByRows, x, role, batch::seeded(unit_vectors(&value, first)), &mut f);
            for (row, gradient) in (first..rows).zip(&gradients) {
                entries::visit(gradient, |column, entry| matrix.row_mut(row)[column] = entry.value);
            }
        }
        return matrix;
    }
    for first in (0..columns).step_by(WIDTH) {
        let (again, tangents) = push_forward(ByColumns, &mut f, x, first);
        let outputs = Extent::of(&again).count();
        assert!(outputs == rows, "`jacobian`: `f` gave {rows} outputs and then {outputs}");
        assert!(shape::matches(&value, &again), "`jacobian`: `f` gave results of two shapes");
        for (column, tangent) in (first..columns).zip(&tangents) {
            entries::visit(tangent, |row, entry| matrix.row_mut(row)[column] = entry.value);
        }
    }
    matrix
}

/// The Hessian of `f` at `x`, from one call of `f` per four rows.
///
/// A function's rule for either mode serves both.
///
/// ```
/// let m = autodiff::hessian(|x| x[0] * x[0] * x[1], &[2.0, 3.0]);
/// assert_eq!(m.as_slice(), [6.0, 4.0, 4.0, 0.0]);
/// ```
pub fn hessian(mut f: impl FnMut(&[f64]) -> f64, x: &[f64]) -> Matrix {
    library_site!(local transposing ByRows, hessian, Forward, 4, Dual, DualOnly);
    library_site!(local transposing Gradient, hessian, Reverse, Duplicated, ActiveOnly);
    let mut matrix = Matrix::zeros(x.len(), x.len());
    for first in (0..x.len()).step_by(WIDTH) {
        let (_, products) = push_forward(ByRows, |x| pull_back(Gradient, &mut f, x).1, x, first);
        for (row, product) in (first..x.len()).zip(&products) {
            matrix.row_mut(row).copy_from_slice(product);
        }
    }
    matrix
}

/// The value of `f`, and its tangents along a batch of axes.
#[inline]
fn push_forward<X: Input + ?Sized, Y: Differentiable>(
    site: impl Site,
    f: impl FnOnce(&X) -> Y,
    x: &X,
    first: usize,
) -> (Y, [Y; WIDTH]) {
    let directions = unit_vectors(x, first);
    let role = batch::dual_shared::<X, WIDTH>("x", directions.each_ref().map(|it| it.borrow()));
    differentiate(site, x, role, batch::with_tangent(), f).0
}

/// Zero for an axis past the end, which fills up the last batch.
fn unit_vectors<X: Input + ?Sized>(like: &X, first: usize) -> [X::Gradient; WIDTH] {
    array::from_fn(|direction| {
        let mut vector = like.zero_gradient();
        entries::write(&mut vector, |at| f64::from(at == first + direction));
        vector
    })
}
