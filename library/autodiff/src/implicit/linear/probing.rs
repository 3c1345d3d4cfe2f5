//! Finds the entries of a square matrix from its products with vectors.
//!
//! The columns start as one block, and each round halves every block. Blocks that share no row
//! are probed by one product. So a sparse matrix takes a number of products that grows with the length
//! of its rows, but only with the logarithm of its size, however its unknowns are numbered.
//!
//! A row that turns out dense keeps only the entries that stand out. The result then approximates the
//! matrix, as a Laplacian does the sum of itself and a term that couples everything.

use alloc::vec;
use alloc::vec::Vec;

use super::sparse::Sparse;
use super::vectors::{Noise, unit};

const PARTS: usize = 2;
/// A row that reaches more blocks than this is dense.
const LONGEST_ROW: usize = 96;
/// The most entries that a dense row keeps.
const STANDING_OUT: usize = 24;

/// The matrix, from one product for each column, unless it has more than `most` entries.
pub fn whole(size: usize, most: usize, times: impl Fn(Vec<f64>) -> Vec<f64>) -> Option<Sparse> {
    let mut matrix = Sparse::new();
    for column in 0..size {
        let entries = times(unit(size, column)).into_iter().enumerate();
        entries.for_each(|(row, value)| matrix.push(row, value));
        matrix.end_column();
        // It gives up as soon as the columns so far have had more than their share.
        if matrix.values().len() > most / size * column + 64 * size {
            return None;
        }
    }
    Some(matrix)
}

/// The sparse part of the matrix, and whether no row was dense.
pub fn sparse_part(size: usize, times: impl Fn(Vec<f64>) -> Vec<f64>) -> (Sparse, bool) {
    let mut blocks = Sparse::new();
    (0..size).for_each(|row| blocks.push(row, 1.0));
    blocks.end_column();
    let mut by_rows = blocks.transposed(size);
    let (mut span, mut floors, mut noise) = (1, vec![0.0; size], Noise::new());
    while span < size {
        span *= PARTS;
    }
    while span > 1 {
        span /= PARTS;
        let parts = split(&blocks, &colours(&blocks, &by_rows), size, span, &mut noise, &times);
        let candidates = parts.transposed(size);
        drop(parts);
        by_rows = pruned(&candidates, &mut floors);
        blocks = by_rows.transposed(size.div_ceil(span));
    }
    (blocks, floors.iter().all(|&floor| floor == 0.0))
}

/// Groups of blocks that share no row.
#[inline]
fn colours(blocks: &Sparse, by_rows: &Sparse) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    let (mut colours, mut barred_for) = (Vec::new(), vec![usize::MAX; blocks.columns()]);
    for block in 0..blocks.columns() {
        for row in blocks.rows_of(block) {
            for other in by_rows.rows_of(row).take_while(|&other| other < block) {
                barred_for[colours[other]] = block;
            }
        }
        let colour = barred_for.iter().take_while(|&&it| it == block).count();
        if colour == groups.len() {
            groups.push(Vec::new());
        }
        groups[colour].push(block);
        colours.push(colour);
    }
    groups
}

/// A column for each part of `span` columns: their sum with random weights, which keep it from cancelling.
#[inline]
fn split(
    blocks: &Sparse,
    groups: &[Vec<usize>],
    size: usize,
    span: usize,
    noise: &mut Noise,
    times: &impl Fn(Vec<f64>) -> Vec<f64>,
) -> Sparse {
    let count = size.div_ceil(span);
    let (mut found, mut places) = (Sparse::new(), vec![0; count]);
    for (group, offset) in groups.iter().flat_map(|it| (0..PARTS).map(move |offset| (it, offset))) {
        let parts = || group.iter().map(|block| block * PARTS + offset).filter(|&it| it < count);
        let mut weights = vec![0.0; size];
        for column in parts().flat_map(|part| part * span..size.min((part + 1) * span)) {
            // Dividing by a mere sign leaves a single column exact.
            weights[column] = if span == 1 { noise.number().signum() } else { noise.number() };
        }
        let product = times(weights.clone());
        for part in parts() {
            let weight = if span == 1 { weights[part] } else { 1.0 };
            blocks.rows_of(part / PARTS).for_each(|row| found.push(row, product[row] / weight));
            places[part] = found.columns();
            found.end_column();
        }
    }
    let mut ordered = Sparse::new();
    for place in places {
        found.entries_of(place).for_each(|(row, value)| ordered.push(row, value));
        ordered.end_column();
    }
    ordered
}

/// Drops what a dense row has below its floor, which is zero until the row is found to be dense.
#[inline]
fn pruned(by_rows: &Sparse, floors: &mut [f64]) -> Sparse {
    let mut kept = Sparse::new();
    for (row, floor) in floors.iter_mut().enumerate() {
        let (values, mut least) = (by_rows.column(row).1, 0.0);
        if values.len() > LONGEST_ROW || *floor > 0.0 && !values.is_empty() {
            let mut sizes: Vec<f64> = values.iter().map(|it| it.abs()).collect();
            sizes.sort_unstable_by(|a, b| b.total_cmp(a));
            if *floor == 0.0 {
                // From now on, the blocks that were dropped add to every probe of this row.
                *floor = 64.0 * sizes[sizes.len() / 2];
            }
            least = floor.max(sizes[STANDING_OUT.min(sizes.len()) - 1]).min(sizes[0]);
        }
        let entries = by_rows.entries_of(row).filter(|it| it.1.is_nan() || it.1.abs() >= least);
        entries.take(LONGEST_ROW).for_each(|(block, value)| kept.push(block, value));
        kept.end_column();
    }
    kept
}
