//! Where the entries of a sparse matrix are, row by row.

// The smallest processors cannot count references atomically.
#[cfg(not(target_has_atomic = "ptr"))]
pub use alloc::rc::Rc as Shared;
#[cfg(target_has_atomic = "ptr")]
pub use alloc::sync::Arc as Shared;
use alloc::vec::Vec;
use core::ops::Range;

use crate::runtime::{note, note_all, table};

/// Indices take 32 bits, since the time of a sparse derivative is mostly that of its memory.
#[derive(PartialEq, Eq)]
pub struct Layout {
    columns: usize,
    /// The *slot* of each row's first entry, and then the number of entries.
    starts: Vec<u32>,
    /// The column of each slot. They rise within a row.
    indices: Vec<u32>,
}

/// `u32::MAX` is left free, to stand for no index.
#[inline]
pub fn narrow(count: usize) -> u32 {
    let most = u32::MAX - 1;
    assert!(count <= most as usize, "a pattern can have at most {most} rows, columns and entries");
    count as u32
}

impl Layout {
    /// It has no rows yet.
    pub fn new(columns: usize) -> Layout {
        Layout { columns: narrow(columns) as usize, starts: table(1, 0), indices: Vec::new() }
    }

    /// The columns must rise.
    pub fn push_row(&mut self, columns: &[u32]) {
        note_all(&mut self.indices, columns);
        narrow(self.starts.len());
        note(&mut self.starts, narrow(self.indices.len()));
    }

    /// The pairs of a row and a column may come in any order, and more than once.
    pub fn from_pairs<Pairs>(rows: usize, columns: usize, pairs: impl Fn() -> Pairs) -> Layout
    where
        Pairs: Iterator<Item = [u32; 2]>,
    {
        // Each row's end moves up as it is filled, and so becomes the next one's start.
        let mut starts = table(narrow(rows) as usize + 2, 0_u32);
        let mut count = 0;
        pairs().for_each(|[row, _]| {
            count = narrow(count as usize + 1);
            starts[row as usize + 2] += 1;
        });
        (2..rows + 2).for_each(|row| starts[row] += starts[row - 1]);
        let mut indices = table(count as usize, 0);
        pairs().for_each(|[row, column]| {
            let end = &mut starts[row as usize + 1];
            indices[*end as usize] = column;
            *end += 1;
        });
        starts.pop();

        let (mut start, mut kept) = (0, 0);
        for end in &mut starts[1..] {
            indices[start..*end as usize].sort_unstable();
            let first = kept;
            for slot in start..*end as usize {
                if kept == first || indices[kept - 1] != indices[slot] {
                    indices[kept] = indices[slot];
                    kept += 1;
                }
            }
            (start, *end) = (*end as usize, kept as u32);
        }
        indices.truncate(kept);
        Layout { columns: narrow(columns) as usize, starts, indices }
    }

    #[inline]
    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The number of entries.
    #[inline]
    pub fn count(&self) -> usize {
        self.indices.len()
    }

    #[inline]
    pub fn slots(&self, row: usize) -> Range<usize> {
        self.starts[row] as usize..self.starts[row + 1] as usize
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[u32] {
        &self.indices[self.slots(row)]
    }

    pub fn longest_row(&self) -> usize {
        (0..self.rows()).map(|row| self.slots(row).len()).max().unwrap_or(0)
    }

    pub fn longest_column(&self) -> usize {
        let mut lengths = table(self.columns, 0_u32);
        self.indices.iter().for_each(|&column| lengths[column as usize] += 1);
        lengths.into_iter().max().unwrap_or(0) as usize
    }

    /// The row and the column of each slot.
    pub fn pairs(&self) -> impl Iterator<Item = [u32; 2]> + Clone + '_ {
        (0..self.rows()).flat_map(|row| self.row(row).iter().map(move |&it| [row as u32, it]))
    }

    pub fn find(&self, row: usize, column: usize) -> Option<usize> {
        let at = self.row(row).binary_search(&u32::try_from(column).ok()?).ok()?;
        Some(self.starts[row] as usize + at)
    }

    pub fn transposed(&self) -> Layout {
        Layout::from_pairs(self.columns, self.rows(), || self.pairs().map(|[i, j]| [j, i]))
    }

    pub fn merged(&self, other: &Layout) -> Layout {
        Layout::from_pairs(self.rows(), self.columns, || self.pairs().chain(other.pairs()))
    }

    /// The same shape, with only the entries of some rows.
    pub fn keeping(&self, is_kept: impl Fn(usize) -> bool) -> Layout {
        let mut kept = Layout::new(self.columns);
        for row in 0..self.rows() {
            kept.push_row(if is_kept(row) { self.row(row) } else { &[] });
        }
        kept
    }
}
