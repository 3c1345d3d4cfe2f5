//! A pattern's entries with their values.

use alloc::vec::Vec;
use core::fmt;

use super::layout::{Layout, Shared};
use super::spare::Home;

/// A sparse Jacobian or Hessian. It stores every entry of its pattern, even one that is zero.
///
/// The cargo features `faer`, `sprs` and `nalgebra-sparse` convert a reference to it into those crates'
/// matrices, by `From`.
///
/// ```
/// use autodiff::{sparse_jacobian, sparsity};
///
/// let (f, x) = (|x: &[f64]| vec![x[0] * x[2], x[1]], [2.0, 3.0, 0.0]);
/// let m = sparse_jacobian(f, &x, &sparsity(f, &x));
/// assert_eq!((m.get(0, 2), m.get(1, 2)), (2.0, 0.0));
/// assert!(m.triplets().eq([(0, 0, 0.0), (0, 2, 2.0), (1, 1, 1.0)]));
/// ```
#[derive(Clone)]
pub struct SparseMatrix {
    pub(super) layout: Shared<Layout>,
    pub(super) values: Vec<f64>,
    pub(super) home: Home,
}

impl SparseMatrix {
    /// The number of rows.
    #[must_use]
    pub fn rows(&self) -> usize {
        self.layout.rows()
    }

    /// The number of columns.
    #[must_use]
    pub fn columns(&self) -> usize {
        self.layout.columns()
    }

    /// The number of stored entries.
    #[must_use]
    pub fn nonzeros(&self) -> usize {
        self.values.len()
    }

    /// One entry, which is zero if it is not stored.
    ///
    /// # Panics
    ///
    /// If it lies outside the matrix.
    #[must_use]
    #[track_caller]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        let (rows, columns) = (self.rows(), self.columns());
        assert!(
            row < rows && column < columns,
            "({row}, {column}) is out of range for a matrix of {rows} rows and {columns} columns"
        );
        self.layout.find(row, column).map_or(0.0, |slot| self.values[slot])
    }

    /// The `(row, column, value)` of each stored entry, by row and then by column.
    pub fn triplets(&self) -> impl Iterator<Item = (usize, usize, f64)> + Clone + '_ {
        let entries = self.layout.pairs().zip(&self.values);
        entries.map(|([row, column], &value)| (row as usize, column as usize, value))
    }

    /// The values alone, in that order. It is the same for each matrix of one pattern.
    #[must_use]
    pub fn values(&self) -> &[f64] {
        &self.values
    }
}

impl PartialEq for SparseMatrix {
    fn eq(&self, other: &Self) -> bool {
        (&self.layout, &self.values) == (&other.layout, &other.values)
    }
}

impl Drop for SparseMatrix {
    fn drop(&mut self) {
        self.home.leave(&mut self.values);
    }
}

impl fmt::Debug for SparseMatrix {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} x {} ", self.rows(), self.columns())?;
        formatter.debug_map().entries(self.triplets().map(|(i, j, value)| ((i, j), value))).finish()
    }
}
