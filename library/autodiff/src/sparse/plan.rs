//! Chooses the sweeps that fill a pattern, and runs them.

use alloc::vec::Vec;
use core::cmp::Reverse;

use super::colouring::{self, Colouring, NONE};
use super::direct::Direct;
use super::layout::{Layout, Shared};
use super::strays;
use super::sweep::{Product, Sink, Sweep};
use crate::runtime::{listed, note, room};

/// The widths of the batches. Seven colours and the weights are enough for a grid in three dimensions.
pub const FORWARD_WIDTH: usize = Direct::WIDTH;
pub const REVERSE_WIDTH: usize = 4;
pub const HESSIAN_WIDTH: usize = 4;

/// The values of a pattern's slots, or the row and the column of an entry that it lacks.
pub type Filled = Result<Vec<f64>, [usize; 2]>;

fn with_room(spare: Vec<f64>, count: usize) -> Vec<f64> {
    if spare.capacity() >= count { spare } else { room(count) }
}

/// The long rows of a Jacobian come from reverse mode, and the others from forward mode.
pub struct JacobianPlan {
    count: usize,
    forward: Option<Sweep>,
    reverse: Option<Sweep>,
    direct: Option<Direct>,
}

/// The colourings for one choice of long rows.
struct Choice {
    /// A row of at least this many entries is long.
    long: usize,
    forward: Option<(Layout, Colouring)>,
    reverse: Option<(Layout, Colouring)>,
}

impl Choice {
    fn new(layout: &Layout, long: usize) -> Choice {
        let is_long = |row| layout.row(row).len() >= long;
        let forward = (long > 0).then(|| {
            let rows = layout.keeping(|row| !is_long(row));
            let colouring = colouring::of_columns(&rows, &rows.transposed(), FORWARD_WIDTH - 1);
            (rows, colouring)
        });
        let reverse = (long < usize::MAX).then(|| {
            let rows = layout.keeping(is_long);
            let columns = rows.transposed();
            let mut colouring = colouring::of_columns(&columns, &rows, REVERSE_WIDTH - 1);
            (0..rows.rows())
                .filter(|&row| !is_long(row))
                .for_each(|it| colouring.colours[it] = NONE);
            (columns, colouring)
        });
        Choice { long, forward, reverse }
    }

    fn colours(&self) -> usize {
        self.forward.iter().chain(&self.reverse).map(|side| side.1.count as usize).sum()
    }
}

/// Reverse mode needs a tape, and two sweeps call the function twice, so these must save some colours.
fn cost(long: usize, colours: usize) -> usize {
    match long {
        usize::MAX => 4 * colours,
        0 => 5 * colours,
        _ => 8 * colours,
    }
}

impl JacobianPlan {
    pub fn new(layout: &Layout) -> JacobianPlan {
        let mut lengths = listed((0..layout.rows()).map(|row| layout.row(row).len()));
        lengths.sort_unstable_by_key(|&length| Reverse(length));
        // About the fewest colours that each choice could need.
        let cuts = lengths.windows(2).zip(1..).filter(|(pair, _)| pair[0] > pair[1]);
        let split = cuts.map(|(pair, longer)| (longer + pair[1], pair[0])).min();
        let whole = [(layout.longest_row(), usize::MAX), (layout.longest_column(), 0)];
        let mut hopes = listed(whole.into_iter().chain(split).map(|it| (cost(it.1, it.0), it.1)));
        hopes.sort_unstable_by_key(|&(cost, long)| (cost, Reverse(long)));

        let mut best = Choice::new(layout, hopes[0].1);
        for &(hope, long) in &hopes[1..] {
            let least = cost(best.long, best.colours());
            let is_one_call = best.reverse.is_none() && best.colours() < FORWARD_WIDTH;
            let other = (hope < least && !is_one_call).then(|| Choice::new(layout, long));
            best = other.filter(|other| cost(long, other.colours()) < least).unwrap_or(best);
        }
        let Choice { long, forward, reverse } = best;
        let forward = forward.map(|(rows, colouring)| {
            let limit = |row, _: &_| if layout.row(row).len() >= long { 0 } else { NONE };
            Sweep::new(FORWARD_WIDTH, &rows, colouring, limit, |i, j| layout.find(i, j))
        });
        let reverse = reverse.map(|(columns, colouring)| {
            Sweep::new(REVERSE_WIDTH, &columns, colouring, |_, _| NONE, |j, i| layout.find(i, j))
        });
        let whole = forward.as_ref().filter(|_| reverse.is_none());
        let direct = whole.and_then(|sweep| Direct::new(layout, sweep));
        JacobianPlan { count: layout.count(), forward, reverse, direct }
    }

    pub fn colours(&self) -> usize {
        self.forward.iter().chain(&self.reverse).map(|it| it.colouring.count as usize).sum()
    }

    /// `product` is told whether to multiply by the transpose.
    pub fn fill(&self, spare: Vec<f64>, product: &mut dyn FnMut(bool, &[f64], Sink)) -> Filled {
        let mut values = with_room(spare, self.count);
        values.resize(if self.direct.is_some() { 0 } else { self.count }, 0.0);
        for (sweep, is_reverse) in [(&self.forward, false), (&self.reverse, true)] {
            let Some(sweep) = sweep else { continue };
            let product: Product = &mut |seeds, sink| product(is_reverse, seeds, sink);
            let doubts = match &self.direct {
                Some(direct) => direct.fill(sweep, &mut values, product),
                None => sweep.fill(&mut values, product),
            };
            if let Some([line, index]) = strays::find(sweep, &values, &doubts, product) {
                return Err(if is_reverse { [index, line] } else { [line, index] });
            }
        }
        Ok(values)
    }
}

/// Each entry of a Hessian, or its mirror image, comes from forward mode over reverse mode.
pub struct HessianPlan {
    /// It has both triangles.
    pub layout: Shared<Layout>,
    sweep: Sweep,
    /// The slots that the sweep does not show, each with that of its mirror image.
    mirrored: Vec<[u32; 2]>,
}

impl HessianPlan {
    pub fn new(given: &Shared<Layout>) -> HessianPlan {
        let (size, both) = (given.rows(), given.merged(&given.transposed()));
        let layout = if both == **given { given.clone() } else { Shared::new(both) };
        let diagonal = Layout::from_pairs(size, size, || (0..size as u32).map(|it| [it; 2]));
        let mut colouring = colouring::of_symmetric(&layout.merged(&diagonal), HESSIAN_WIDTH - 1);
        colouring.count *= u32::from(layout.count() > 0);
        let mut mirrored = Vec::new();
        for (slot, [row, column]) in layout.pairs().map(|it| it.map(|it| it as usize)).enumerate() {
            if colouring.colours[column] > colouring.colours[row] {
                let image = layout.find(column, row).expect("it is symmetric");
                note(&mut mirrored, [slot as u32, image as u32]);
            }
        }
        let limit = |row: usize, colouring: &Colouring| colouring.colours[row] + 1;
        let sweep = Sweep::new(HESSIAN_WIDTH, &layout, colouring, limit, |i, j| layout.find(i, j));
        HessianPlan { layout, sweep, mirrored }
    }

    pub fn colours(&self) -> usize {
        self.sweep.colouring.count as usize
    }

    pub fn fill(&self, spare: Vec<f64>, product: Product) -> Filled {
        let mut values = with_room(spare, self.layout.count());
        values.resize(self.layout.count(), 0.0);
        let doubts = self.sweep.fill(&mut values, product);
        for &[slot, image] in &self.mirrored {
            values[slot as usize] = values[image as usize];
        }
        strays::find(&self.sweep, &values, &doubts, product).map_or(Ok(values), Err)
    }
}
