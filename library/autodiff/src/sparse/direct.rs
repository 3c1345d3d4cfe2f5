//! Fills a matrix that one forward batch shows whole, which is the usual case, in a single pass.

use alloc::vec::Vec;

use super::layout::Layout;
use super::sweep::{Product, Sweep, is_rounding, key};
use crate::runtime::{listed, note, prefetch};

/// So many slots ahead are fetched, since a large matrix is in no cache.
const AHEAD: usize = 384;

/// For each slot, the key of its column.
pub struct Direct(Vec<i32>);

impl Direct {
    pub const WIDTH: usize = 8;

    /// `sweep` must have all the rows of `layout`.
    pub fn new(layout: &Layout, sweep: &Sweep) -> Option<Direct> {
        let keys = layout.pairs().map(|[_, column]| key(column, sweep.lane(column)));
        (sweep.width == Direct::WIDTH && sweep.batches() == 1).then(|| Direct(listed(keys)))
    }

    /// As [`Sweep::fill`], but `values` starts empty, with room for them all.
    pub fn fill(
        &self,
        sweep: &Sweep,
        values: &mut Vec<f64>,
        product: Product,
    ) -> Vec<(usize, f64)> {
        let mut doubts = Vec::new();
        product(&sweep.seeds, &mut |first, lines| {
            let (lines, _) = lines.as_chunks::<{ Direct::WIDTH }>();
            let (starts, mut filled) = (&sweep.starts[first + 1..], values.len());
            // Clearing a stretch at a time keeps that in the nearest cache.
            values.resize(starts[..lines.len()].last().map_or(filled, |&it| it as usize), 0.0);
            let (values, keys) = (&mut values[..], &self.0[..]);
            for ((line, lanes), &end) in (first..).zip(lines).zip(starts) {
                let slots = core::mem::replace(&mut filled, end as usize)..end as usize;
                prefetch(values.as_ptr().wrapping_add(filled + AHEAD), 1);
                prefetch(keys.as_ptr().wrapping_add(filled + AHEAD), 1);
                let (mut rest, mut size) = (lanes[0] * f64::from(1 << 30), 0.0);
                for (value, &key) in values[slots.clone()].iter_mut().zip(&keys[slots]) {
                    *value = lanes[key as usize % Direct::WIDTH];
                    let term = *value * f64::from(key);
                    (rest, size) = (rest - term, size + term.abs());
                }
                if !is_rounding(rest, size) {
                    note(&mut doubts, (line, lanes[0]));
                }
            }
        });
        doubts
    }
}
