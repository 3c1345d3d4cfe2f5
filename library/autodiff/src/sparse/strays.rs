//! Finds an entry that the matrix has and its pattern lacks: a *stray*.
//!
//! A line with a stray does not add up to its product with the weights. But rounding can have the same
//! effect, so that only makes it a suspect. The proof is a product with a vector that is zero on the
//! line's own entries, which is exactly zero unless there is a stray.
//!
//! A proof takes a lane for each line. If there are many suspects, as when the function computes in `f32`,
//! most are first cleared together: scaling an index by a power of two scales its entries exactly.

use alloc::vec::Vec;
use core::ops::Range;

use super::colouring::NONE;
use super::sweep::{Product, Sweep};
use crate::runtime::{listed, table};

/// One round of scaling tells apart this many bits of two indices.
const DIGIT: u32 = 6;

/// The line and the index of a stray. `doubts` are what the sweep gave when it filled the `values`.
pub fn find(
    sweep: &Sweep,
    values: &[f64],
    doubts: &[(usize, f64)],
    product: Product,
) -> Option<[usize; 2]> {
    let is_off = |&&(line, sum): &&_| !sweep.adds_up(line, sum, |it| values[it.slot as usize]);
    let suspects = listed(doubts.iter().filter(is_off).map(|doubt| doubt.0));
    if suspects.is_empty() {
        return None;
    }
    let mut inquiry = Inquiry { sweep, seeds: sweep.blank_seeds(), product };
    let (first, rest) = suspects.split_at(suspects.len().min(sweep.width));
    inquiry.prove(first).or_else(|| {
        let left = inquiry.clear_together(rest, values);
        left.chunks(sweep.width).find_map(|lines| inquiry.prove(lines))
    })
}

struct Inquiry<'a> {
    sweep: &'a Sweep,
    seeds: Vec<f64>,
    product: Product<'a>,
}

impl Inquiry<'_> {
    /// A stray in one of a batch of lines.
    fn prove(&mut self, lines: &[usize]) -> Option<[usize; 2]> {
        let mut indices = 0..self.sweep.weights.len();
        let line = self.with_stray(lines, indices.clone())?;
        while indices.len() > 1 {
            let Range { start, end } = indices;
            let middle = start.midpoint(end);
            let is_early = self.with_stray(&[line], start..middle).is_some();
            indices = if is_early { start..middle } else { middle..end };
        }
        Some([line, indices.start])
    }

    /// One of a batch of lines that has a stray among some indices.
    fn with_stray(&mut self, lines: &[usize], indices: Range<usize>) -> Option<usize> {
        let Inquiry { sweep, seeds, product } = self;
        seeds.fill(0.0);
        for (lane, &line) in lines.iter().enumerate() {
            indices.clone().for_each(|it| seeds[it * sweep.width + lane] = sweep.weights[it]);
            sweep
                .line(line)
                .iter()
                .for_each(|it| seeds[it.index as usize * sweep.width + lane] = 0.0);
        }
        let mut found = None;
        product(seeds, &mut |first, products| {
            for (lane, &line) in lines.iter().enumerate().filter(|it| *it.1 >= first) {
                let stray = products.get((line - first) * sweep.width + lane);
                found = found.or(stray.filter(|&&it| it != 0.0).map(|_| line));
            }
        });
        found
    }

    /// The suspects that are left once that has been tried, if it takes fewer products than their proofs.
    fn clear_together(&mut self, suspects: &[usize], values: &[f64]) -> Vec<usize> {
        let Inquiry { sweep, seeds, product } = self;
        // Two indices of one colour differ in some digit of their ranks, and so in some round's scales.
        let mut counts = table(sweep.colouring.count.max(1) as usize, 0_u32);
        let ranks = listed(sweep.colouring.colours.iter().map(|&colour| match colour {
            NONE => 0,
            _ => {
                counts[colour as usize] += 1;
                counts[colour as usize] - 1
            }
        }));
        let bits = ranks.iter().max().and_then(|it| it.checked_ilog2()).map_or(1, |it| it + 1);
        let rounds = bits.div_ceil(DIGIT);
        if suspects.len() <= rounds as usize * sweep.batches() * sweep.width {
            return listed(suspects.iter().copied());
        }

        let mut left = table(sweep.limits.len(), false);
        for (round, batch) in (0..rounds).flat_map(|it| (0..sweep.batches()).map(move |b| (it, b)))
        {
            let scale = |index: usize| {
                let digit = (ranks[index] >> (round * DIGIT)) % (1 << DIGIT);
                f64::from(1_u32 << (digit / 2)) * if digit.is_multiple_of(2) { 1.0 } else { -1.0 }
            };
            sweep.seed(seeds, batch, scale);
            product(seeds, &mut |first, lines| {
                for (line, products) in (first..).zip(lines.chunks_exact(sweep.width)) {
                    let mut entries = sweep.shown(line, batch).iter().peekable();
                    let lanes = (batch * sweep.width..).zip(products);
                    for (lane, &found) in
                        lanes.filter(|it| it.0.wrapping_sub(1) < sweep.limits[line] as usize)
                    {
                        let entry = entries.next_if(|it| sweep.lane(it.index) == lane);
                        let value = entry
                            .map_or(0.0, |it| values[it.slot as usize] * scale(it.index as usize));
                        left[line] |= found != value && (found.is_finite() || value.is_finite());
                    }
                }
            });
        }
        // In a Hessian, a stray shows in only one of its two lines.
        listed((0..left.len()).filter(|&line| left[line]))
    }
}
