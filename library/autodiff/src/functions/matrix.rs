//! Whole Jacobians and Hessians.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::Index;
use core::{array, fmt};

use autodiff_macros::library_site;

use super::hvp;
use crate::boundary::{batch, differentiate};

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
        let count = rows.checked_mul(columns).expect("the matrix is too large");
        Self { rows, columns, entries: vec![0.0; count] }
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
pub fn jacobian(f: impl Fn(&[f64]) -> Vec<f64>, x: &[f64]) -> Matrix {
    const WIDTH: usize = 4;
    library_site!(transposing ByRows, jacobian, Reverse, 4, Duplicated, ActiveOnly);
    library_site!(transposing ByColumns, jacobian, Forward, 4, Dual, DualOnly);
    let mut matrix = Matrix::zeros(f(x).len(), x.len());
    let Matrix { rows, columns, .. } = matrix;
    let unit_vectors = |length, first| array::from_fn(|k| unit_vector(length, first + k));
    if rows < columns {
        for first in (0..rows).step_by(WIDTH) {
            let mut gradients: [_; WIDTH] = array::from_fn(|_| vec![0.0; columns]);
            let role = batch::duplicated_shared("x", gradients.each_mut().map(Vec::as_mut_slice));
            differentiate(
                ByRows,
                x,
                role,
                batch::seeded::<_, WIDTH>(unit_vectors(rows, first)),
                &f,
            );
            for (row, gradient) in (first..rows).zip(&gradients) {
                matrix.row_mut(row).copy_from_slice(gradient);
            }
        }
    } else {
        for first in (0..columns).step_by(WIDTH) {
            let directions = unit_vectors(columns, first);
            let role = batch::dual_shared("x", directions.each_ref().map(Vec::as_slice));
            let (value, tangents) =
                differentiate(ByColumns, x, role, batch::with_tangent::<_, WIDTH>(), &f).0;
            let outputs = value.len();
            assert!(outputs == rows, "`jacobian`: `f` gave {rows} outputs and then {outputs}");
            for (column, tangent) in (first..columns).zip(tangents) {
                for (row, entry) in tangent.into_iter().enumerate() {
                    matrix.row_mut(row)[column] = entry;
                }
            }
        }
    }
    matrix
}

/// The Hessian of `f` at `x`, from one [`hvp`] per row.
///
/// ```
/// let m = autodiff::hessian(|x| x[0] * x[0] * x[1], &[2.0, 3.0]);
/// assert_eq!(m.as_slice(), [6.0, 4.0, 4.0, 0.0]);
/// ```
pub fn hessian(f: impl Fn(&[f64]) -> f64, x: &[f64]) -> Matrix {
    // Not in batches: they need tickets for the tape, which makes long loops up to three times slower.
    let mut matrix = Matrix::zeros(x.len(), x.len());
    for row in 0..x.len() {
        matrix.row_mut(row).copy_from_slice(&hvp(&f, x, &unit_vector(x.len(), row)));
    }
    matrix
}

/// Zero for an axis past the end, which fills up the last batch.
fn unit_vector(length: usize, axis: usize) -> Vec<f64> {
    (0..length).map(|index| f64::from(index == axis)).collect()
}
