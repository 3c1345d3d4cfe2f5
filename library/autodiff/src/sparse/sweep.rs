//! Recovers entries of a matrix from its products with a few vectors.
//!
//! A sweep sees the matrix as *lines*, each of which gives one number of a product, and *indices*, each
//! of which takes one number of the vector. In reverse mode the lines are the matrix's columns.
//!
//! The vectors are *lanes*, and a batch of them is multiplied at once. Lane 0 has a weight for each index,
//! and shows whether the entries are all that there is. Lane `c + 1` has a one for each index of colour `c`.

use alloc::vec::Vec;

use super::colouring::{Colouring, NONE};
use super::layout::Layout;
use crate::runtime::{listed, note, table, zeros};

/// Takes the number of a first line, and the lanes of that line and the next ones, side by side.
pub type Sink<'a> = &'a mut dyn FnMut(usize, &[f64]);
/// Multiplies by the lanes of each index, which lie side by side, and gives the sink all lines in order.
pub type Product<'a> = &'a mut dyn FnMut(&[f64], Sink);

/// An entry of a line.
#[derive(Clone, Copy)]
pub struct Entry {
    pub index: u32,
    /// Where its value goes.
    pub slot: u32,
}

pub struct Sweep {
    /// The lanes in a batch.
    pub width: usize,
    /// An index without a colour is another sweep's.
    pub colouring: Colouring,
    /// How many of the colours each line shows the entries of. Zero says that it is another sweep's.
    pub limits: Vec<u32>,
    /// Where each line starts among the entries, and where the last ends.
    pub starts: Vec<u32>,
    /// Within a line, by colour.
    entries: Vec<Entry>,
    pub weights: Vec<f64>,
    /// Those of the first batch, which is mostly the only one.
    pub seeds: Vec<f64>,
}

impl Sweep {
    /// `slot` finds an entry by its line and its index.
    pub fn new(
        width: usize,
        lines: &Layout,
        colouring: Colouring,
        limit: impl Fn(usize, &Colouring) -> u32,
        slot: impl Fn(usize, usize) -> Option<usize>,
    ) -> Sweep {
        let colours = &colouring.colours;
        let (mut starts, mut entries) =
            (table(1, 0), table(lines.count(), Entry { index: 0, slot: 0 }));
        for line in 0..lines.rows() {
            let entries = &mut entries[lines.slots(line)];
            for (entry, &index) in entries.iter_mut().zip(lines.row(line)) {
                let slot = slot(line, index as usize).expect("the matrix has the sweep's entries");
                *entry = Entry { index, slot: slot as u32 };
            }
            entries.sort_unstable_by_key(|entry| colours[entry.index as usize]);
            note(&mut starts, lines.slots(line).end as u32);
        }
        let weight = |(index, &colour)| match colour {
            NONE => 0.0,
            _ => f64::from(key(index, colour as usize + 1)) / f64::from(1 << 30),
        };
        let weights = listed((0..).zip(colours).map(weight));
        let limits = listed((0..lines.rows()).map(|line| limit(line, &colouring)));
        let mut sweep =
            Sweep { width, colouring, limits, starts, entries, weights, seeds: Vec::new() };
        let mut seeds = sweep.blank_seeds();
        sweep.seed(&mut seeds, 0, |_| 1.0);
        sweep.seeds = seeds;
        sweep
    }

    pub fn batches(&self) -> usize {
        (self.colouring.count as usize + 1).div_ceil(self.width)
    }

    pub fn blank_seeds(&self) -> Vec<f64> {
        zeros(self.weights.len().saturating_mul(self.width))
    }

    /// Sets the lanes of a batch, with each index's `scale` for its one.
    pub fn seed(&self, seeds: &mut [f64], batch: usize, scale: impl Fn(usize) -> f64) {
        seeds.fill(0.0);
        for (index, lanes) in seeds.chunks_exact_mut(self.width).enumerate() {
            if batch == 0 {
                lanes[0] = self.weights[index];
            }
            if let Some(lane) =
                lanes.get_mut(self.lane(index as u32).wrapping_sub(batch * self.width))
            {
                *lane = scale(index);
            }
        }
    }

    #[inline]
    pub fn lane(&self, index: u32) -> usize {
        (self.colouring.colours[index as usize] as usize).saturating_add(1)
    }

    #[inline]
    pub fn line(&self, line: usize) -> &[Entry] {
        &self.entries[self.starts[line] as usize..self.starts[line + 1] as usize]
    }

    /// The entries of a line that a batch shows.
    #[inline]
    pub fn shown(&self, line: usize, batch: usize) -> &[Entry] {
        let (entries, limit) = (self.line(line), self.limits[line]);
        let before = |lane: usize| entries.partition_point(|entry| self.lane(entry.index) < lane);
        let end = before(((batch + 1) * self.width).min((limit as usize).saturating_add(1)));
        &entries[before(batch * self.width).min(end)..end]
    }

    /// Sets the values of the entries that the lines show.
    ///
    /// Returns the lines that it has not seen to add up, each with its product with the weights.
    pub fn fill(&self, values: &mut [f64], product: Product) -> Vec<(usize, f64)> {
        let (mut doubts, mut later, batches) = (Vec::new(), Vec::new(), self.batches());
        for batch in 0..batches {
            if batch == 1 {
                later = self.blank_seeds();
            }
            if batch > 0 {
                self.seed(&mut later, batch, |_| 1.0);
            }
            product(if batch == 0 { &self.seeds } else { &later }, &mut |first, lines| {
                for (line, lanes) in (first..).zip(lines.chunks_exact(self.width)) {
                    let limit = self.limits[line];
                    let mut read = |Entry { index, slot }| {
                        let value = lanes[self.lane(index) - batch * self.width];
                        values[slot as usize] = value;
                        value
                    };
                    // A line that one batch shows whole is added up while it is at hand.
                    let is_settled = if batches == 1 && limit == NONE {
                        self.adds_up(line, lanes[0], read)
                    } else {
                        self.shown(line, batch).iter().for_each(|&entry| _ = read(entry));
                        batch > 0 || limit == 0
                    };
                    if !is_settled {
                        note(&mut doubts, (line, lanes[0]));
                    }
                }
            });
        }
        doubts
    }

    /// Whether the entries of a line give `sum` for the weights, but for the rounding of a short formula.
    #[inline(always)]
    pub fn adds_up(&self, line: usize, sum: f64, mut value: impl FnMut(Entry) -> f64) -> bool {
        let (mut rest, mut size) = (sum, 0.0);
        for &entry in self.line(line) {
            let term = value(entry) * self.weights[entry.index as usize];
            (rest, size) = (rest - term, size + term.abs());
        }
        is_rounding(rest, size)
    }
}

/// Whether `rest` could be left of a short sum of terms, whose magnitudes add up to `size`.
#[inline]
pub fn is_rounding(rest: f64, size: f64) -> bool {
    size < f64::INFINITY && rest.abs() <= 32.0 * f64::EPSILON * size
}

/// An index's weight times 2³⁰, whose lowest three bits are those of its lane.
///
/// A weight is between one and two in size, and unlike any simple combination of the others. No two of
/// 2²⁸ indices in a row have the same.
pub fn key(index: u32, lane: usize) -> i32 {
    const MASK: u32 = (1 << 28) - 1;
    let stir = |bits: u32| (bits ^ bits >> 13).wrapping_mul(0x9e37_79b1) & MASK;
    let bits = stir(stir(stir((index + 1) & MASK))).cast_signed();
    let size = (1 << 27) | (bits >> 1);
    (if bits & 1 == 0 { size } else { !size }) << 3 | lane as i32 & 7
}
