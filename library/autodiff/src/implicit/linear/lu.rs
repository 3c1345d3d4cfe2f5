//! Factorises a sparse square matrix column by column, with partial pivoting.

use alloc::collections::BinaryHeap;
use alloc::vec;
use alloc::vec::Vec;
use core::cmp::Reverse;

use super::ordering::dissect;
use super::sparse::Sparse;
use super::vectors::{Noise, dot};
use crate::implicit::verdict::largest;

pub struct Lu {
    /// The column and the row of each step's pivot.
    columns: Vec<usize>,
    rows: Vec<usize>,
    pivots: Vec<f64>,
    /// Its rows are the matrix's.
    lower: Sparse,
    /// Its rows are steps.
    upper: Sparse,
    /// A missing pivot was taken to be 1, which still makes a preconditioner.
    lacks_pivot: bool,
}

/// The step of a row that has not been a pivot yet.
const FREE: usize = usize::MAX;

/// The column that is being eliminated.
struct Front {
    values: Vec<f64>,
    is_met: Vec<bool>,
    steps: Vec<usize>,
    /// The rows that it has met: the steps of those that have one, and the others.
    due: BinaryHeap<Reverse<usize>>,
    free: Vec<usize>,
}

impl Front {
    #[inline]
    fn add(&mut self, factor: f64, (rows, entries): (&[u32], &[f64])) {
        let (values, is_met, mut at) = (&mut self.values[..], &mut self.is_met[..], 0);
        while at < rows.len() {
            let row = rows[at] as usize;
            values[row] += factor * entries[at];
            if !is_met[row] {
                is_met[row] = true;
                match self.steps[row] {
                    FREE => self.free.push(row),
                    step => self.due.push(Reverse(step)),
                }
            }
            at += 1;
        }
    }

    #[inline]
    fn take(&mut self, row: usize) -> f64 {
        self.is_met[row] = false;
        core::mem::take(&mut self.values[row])
    }
}

impl Lu {
    /// Gives up if the factors need more than `most` entries.
    #[inline]
    pub fn new(matrix: &Sparse, most: usize) -> Option<Self> {
        let (size, sizes) = (matrix.columns(), row_sizes(matrix));
        let (columns, mut lower, mut upper) = (dissect(matrix), Sparse::new(), Sparse::new());
        let (mut rows, mut pivots, mut lacks_pivot) = (Vec::new(), Vec::new(), false);
        let mut front = Front {
            values: vec![0.0; size],
            is_met: vec![false; size],
            steps: vec![FREE; size],
            due: BinaryHeap::new(),
            free: Vec::new(),
        };
        let mut spare = 0..size;
        for (step, &column) in columns.iter().enumerate() {
            front.add(1.0, matrix.column(column));
            while let Some(Reverse(earlier)) = front.due.pop() {
                let value = front.take(rows[earlier]);
                upper.push(earlier, value);
                front.add(-value, lower.column(earlier));
            }
            let merit = |row: usize| front.values[row].abs() / sizes[row];
            let candidates = front.free.iter().copied().filter(|&row| front.values[row] != 0.0);
            let (row, pivot) = match candidates.max_by(|&a, &b| merit(a).total_cmp(&merit(b))) {
                Some(row) => (row, front.take(row)),
                None => {
                    lacks_pivot = true;
                    (spare.find(|&row| front.steps[row] == FREE)?, 1.0)
                }
            };
            while let Some(row) = front.free.pop() {
                lower.push(row, front.take(row) / pivot);
            }
            front.steps[row] = step;
            rows.push(row);
            pivots.push(pivot);
            lower.end_column();
            upper.end_column();
            if lower.values().len() + upper.values().len() > most {
                return None;
            }
        }
        Some(Self { columns, rows, pivots, lower, upper, lacks_pivot })
    }

    #[inline]
    pub fn solve(&self, mut given: Vec<f64>, is_transposed: bool) -> Vec<f64> {
        let size = given.len();
        let (mut by_steps, mut solution) = (vec![0.0; size], vec![0.0; size]);
        if is_transposed {
            for step in 0..size {
                let rest = given[self.columns[step]] - self.upper.dot_column(step, &by_steps);
                by_steps[step] = rest / self.pivots[step];
            }
            for step in (0..size).rev() {
                solution[self.rows[step]] = by_steps[step] - self.lower.dot_column(step, &solution);
            }
        } else {
            for step in 0..size {
                by_steps[step] = given[self.rows[step]];
                self.lower.add_column(&mut given, -by_steps[step], step);
            }
            for step in (0..size).rev() {
                let value = by_steps[step] / self.pivots[step];
                self.upper.add_column(&mut by_steps, -value, step);
                solution[self.columns[step]] = value;
            }
        }
        solution
    }

    /// Estimates the spectral radius of `|A⁻¹| |A|`: the condition number of the `matrix` that was
    /// factorised, under the best scaling of its rows and columns.
    ///
    /// Near a singular matrix the two vectors soon approach its null vectors, whose signs are those of
    /// the inverse.
    #[inline]
    pub fn condition(&self, matrix: &Sparse) -> f64 {
        if self.lacks_pivot {
            return f64::INFINITY;
        }
        let (magnitudes, mut noise) = (matrix.magnitudes(), Noise::new());
        let absolute = |vector: &[f64]| Vec::from_iter(vector.iter().map(|it| it.abs()));
        let signed = |sizes: &[f64], signs: &[f64]| {
            Vec::from_iter(sizes.iter().zip(signs).map(|(size, sign)| size.copysign(*sign)))
        };
        let mut right = self.solve(noise.vector(matrix.columns()), false);
        let mut left = self.solve(noise.vector(matrix.columns()), true);
        let mut growth = 0.0;
        for _ in 0..2 {
            left = self.solve(signed(&magnitudes.times(&absolute(&left), true), &right), true);
            let before = magnitudes.times(&absolute(&right), false);
            right = self.solve(signed(&before, &left), false);
            let after = magnitudes.times(&absolute(&right), false);
            growth = dot(&absolute(&left), &after) / dot(&absolute(&left), &before);
        }
        growth
    }
}

/// What the entries of each row are compared with to choose a pivot. A sum makes a dense row, which
/// would fill the factors, the last choice.
#[inline]
fn row_sizes(matrix: &Sparse) -> Vec<f64> {
    let mut sizes = vec![0.0; matrix.columns()];
    for column in 0..matrix.columns() {
        let scale = largest(matrix.column(column).1);
        matrix.entries_of(column).for_each(|(row, value)| sizes[row] += value.abs() / scale);
    }
    sizes
}
