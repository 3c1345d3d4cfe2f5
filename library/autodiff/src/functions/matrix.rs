//! Whole Jacobians and Hessians.

use alloc::vec;
use alloc::vec::Vec;
use core::fmt;
use core::ops::Index;

use autodiff_macros::library_site;

use super::{hvp, jvp};
use crate::boundary::differentiate;
use crate::boundary::outcome::seeded;
use crate::boundary::role::duplicated_shared;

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
/// Calls `f` once to count its outputs, then once per row in reverse mode if they are fewer than
/// the inputs, and otherwise once per column in forward mode.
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
    library_site!(Jacobian, jacobian, Reverse, Duplicated, ActiveOnly);
    let mut matrix = Matrix::zeros(f(x).len(), x.len());
    let Matrix { rows, columns, .. } = matrix;
    if rows < columns {
        for row in 0..rows {
            let role = duplicated_shared("x", matrix.row_mut(row));
            differentiate(Jacobian, x, role, seeded(unit_vector(rows, row)), &f);
        }
    } else {
        for column in 0..columns {
            let (_, tangent) = jvp(&f, x, &unit_vector(columns, column));
            let outputs = tangent.len();
            assert!(outputs == rows, "`jacobian`: `f` gave {rows} outputs and then {outputs}");
            for (row, entry) in tangent.into_iter().enumerate() {
                matrix.row_mut(row)[column] = entry;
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
    let mut matrix = Matrix::zeros(x.len(), x.len());
    for row in 0..x.len() {
        matrix.row_mut(row).copy_from_slice(&hvp(&f, x, &unit_vector(x.len(), row)));
    }
    matrix
}

fn unit_vector(length: usize, axis: usize) -> Vec<f64> {
    let mut vector = vec![0.0; length];
    vector[axis] = 1.0;
    vector
}
