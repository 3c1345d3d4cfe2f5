//! Orders the columns of a sparse matrix by nested dissection, so that its factors stay sparse.
//!
//! Two columns are neighbours if they share a row. Columns that separate the others in that graph do so
//! whichever rows become the pivots, and however the equations are numbered.

use alloc::vec;
use alloc::vec::Vec;

use super::sparse::Sparse;

/// A part this small is not worth dividing.
const LEAF: usize = 8;

/// The columns of a square matrix, in the order in which to eliminate them.
#[inline]
pub fn dissect(matrix: &Sparse) -> Vec<usize> {
    let size = matrix.columns();
    let mut graph = Graph {
        matrix,
        by_rows: matrix.transposed(size),
        dense: 10 * size.isqrt(),
        search: 0,
        column_marks: vec![0; size],
        row_marks: vec![0; size],
    };
    // It is filled from the end. A dense column is everyone's neighbour, so it comes last.
    let mut order = Vec::from_iter((0..size).filter(|&it| matrix.rows_of(it).len() > graph.dense));
    order.iter().for_each(|&column| graph.column_marks[column] = PLACED);
    for column in 0..size {
        while graph.column_marks[column] != PLACED {
            for separating in graph.separator(column) {
                graph.column_marks[separating] = PLACED;
                order.push(separating);
            }
        }
    }
    order.reverse();
    order
}

/// The mark of a column that has left the graph.
const PLACED: usize = usize::MAX;

struct Graph<'a> {
    matrix: &'a Sparse,
    by_rows: Sparse,
    /// A longer row joins no columns.
    dense: usize,
    search: usize,
    /// The last search that met each.
    column_marks: Vec<usize>,
    row_marks: Vec<usize>,
}

impl Graph<'_> {
    /// Columns that cut the part around `column` in two, or all of a part that has no such cut.
    #[inline]
    fn separator(&mut self, column: usize) -> Vec<usize> {
        let (part, _) = self.levels(column);
        if part.len() <= LEAF {
            return part;
        }
        // From a far end, the levels are many and narrow.
        let (part, starts) = self.levels(part[part.len() - 1]);
        let levels = starts.len() - 1;
        if levels < 3 {
            return part;
        }
        let middle = starts.partition_point(|&start| start <= part.len() / 2) - 1;
        let middle = middle.clamp(1, levels - 2);
        part[starts[middle]..starts[middle + 1]].to_vec()
    }

    /// The columns that `root` reaches, nearest first, and where each distance starts and ends.
    #[inline]
    fn levels(&mut self, root: usize) -> (Vec<usize>, Vec<usize>) {
        self.search += 1;
        self.column_marks[root] = self.search;
        let (mut part, mut starts, mut start) = (vec![root], vec![0], 0);
        while start < part.len() {
            let end = part.len();
            for at in start..end {
                for row in self.matrix.rows_of(part[at]) {
                    if core::mem::replace(&mut self.row_marks[row], self.search) == self.search {
                        continue;
                    }
                    let columns = self.by_rows.rows_of(row);
                    if columns.len() > self.dense {
                        continue;
                    }
                    for column in columns {
                        if self.column_marks[column] < self.search {
                            self.column_marks[column] = self.search;
                            part.push(column);
                        }
                    }
                }
            }
            starts.push(end);
            start = end;
        }
        (part, starts)
    }
}
