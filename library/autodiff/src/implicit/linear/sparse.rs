//! A sparse matrix, stored and built column by column.

use alloc::vec;
use alloc::vec::Vec;

#[derive(Clone)]
pub struct Sparse {
    starts: Vec<usize>,
    rows: Vec<u32>,
    values: Vec<f64>,
}

impl Sparse {
    #[inline]
    pub fn new() -> Self {
        Self { starts: vec![0], rows: Vec::new(), values: Vec::new() }
    }

    /// Adds an entry to the column that is being built, unless it is zero.
    #[inline]
    pub fn push(&mut self, row: usize, value: f64) {
        if value != 0.0 {
            self.rows.push(row as u32);
            self.values.push(value);
        }
    }

    #[inline]
    pub fn end_column(&mut self) {
        self.starts.push(self.rows.len());
    }

    #[inline]
    pub fn columns(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    #[inline]
    pub fn column(&self, column: usize) -> (&[u32], &[f64]) {
        let (start, end) = (self.starts[column], self.starts[column + 1]);
        (&self.rows[start..end], &self.values[start..end])
    }

    #[inline]
    pub fn rows_of(&self, column: usize) -> impl ExactSizeIterator<Item = usize> {
        self.column(column).0.iter().map(|&row| row as usize)
    }

    #[inline]
    pub fn entries_of(&self, column: usize) -> impl Iterator<Item = (usize, f64)> {
        self.rows_of(column).zip(self.column(column).1.iter().copied())
    }

    #[inline]
    pub fn transposed(&self, rows: usize) -> Self {
        let mut starts = vec![0; rows + 1];
        self.rows.iter().for_each(|&row| starts[row as usize + 1] += 1);
        (0..rows).for_each(|row| starts[row + 1] += starts[row]);
        let (mut next, count) = (starts.clone(), self.rows.len());
        let mut transposed = Self { starts, rows: vec![0; count], values: vec![0.0; count] };
        for column in 0..self.columns() {
            for (row, value) in self.entries_of(column) {
                (transposed.rows[next[row]], transposed.values[next[row]]) = (column as u32, value);
                next[row] += 1;
            }
        }
        transposed
    }

    #[inline]
    pub fn magnitudes(&self) -> Self {
        let mut magnitudes = self.clone();
        magnitudes.values.iter_mut().for_each(|it| *it = it.abs());
        magnitudes
    }

    #[inline]
    pub fn add_column(&self, sum: &mut [f64], factor: f64, column: usize) {
        let ((rows, values), mut at) = (self.column(column), 0);
        while at < rows.len() {
            sum[rows[at] as usize] += factor * values[at];
            at += 1;
        }
    }

    #[inline]
    pub fn dot_column(&self, column: usize, vector: &[f64]) -> f64 {
        let ((rows, values), mut at, mut sum) = (self.column(column), 0, 0.0);
        while at < rows.len() {
            sum += values[at] * vector[rows[at] as usize];
            at += 1;
        }
        sum
    }

    /// The product of a square matrix, or of its transpose, with `vector`.
    #[inline]
    pub fn times(&self, vector: &[f64], is_transposed: bool) -> Vec<f64> {
        let mut product = vec![0.0; vector.len()];
        for (column, &factor) in vector.iter().enumerate() {
            if is_transposed {
                product[column] = self.dot_column(column, vector);
            } else {
                self.add_column(&mut product, factor, column);
            }
        }
        product
    }
}
