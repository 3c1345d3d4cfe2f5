//! Groups the columns of a pattern, so that one product with the matrix shows the entries of a group.

use alloc::vec::Vec;
use core::cmp::Reverse;

use super::layout::Layout;
use crate::runtime::{listed, note, table};

/// The colour of a column that has none.
pub const NONE: u32 = u32::MAX;
/// So many colours are given out at a time, as the bits of a word.
const WINDOW: u32 = u64::BITS;
/// Colouring by saturation takes the square of each row's length, so it is tried only up to this.
const LONGEST_SATURATED: usize = 32;

pub struct Colouring {
    /// That of each column.
    pub colours: Vec<u32>,
    pub count: u32,
}

/// No two columns of one colour have an entry in the same row. `transposed` is that of `layout`.
///
/// It does not strive for fewer than `enough` colours.
pub fn of_columns(layout: &Layout, transposed: &Layout, enough: usize) -> Colouring {
    let in_order = greedy(layout, transposed, listed(0..layout.columns() as u32), false);
    improved(in_order, layout, transposed, enough)
}

/// A star colouring of a symmetric pattern that has its whole diagonal.
///
/// In a row, only the colours up to the row's own are kept from repeating. Each other entry has its mirror
/// image in such a place. So a dense column, which is coloured first, costs one colour and not one for
/// each entry.
pub fn of_symmetric(layout: &Layout, enough: usize) -> Colouring {
    let mut order = listed(0..layout.rows() as u32);
    order.sort_unstable_by_key(|&row| (Reverse(layout.row(row as usize).len()), row));
    improved(greedy(layout, layout, order, true), layout, layout, enough)
}

fn improved(first: Colouring, layout: &Layout, transposed: &Layout, enough: usize) -> Colouring {
    let longest = layout.longest_row();
    let may_gain = longest <= LONGEST_SATURATED && longest.max(enough) < first.count as usize;
    let most = (first.count.saturating_sub(1)).min(WINDOW);
    may_gain.then(|| by_saturation(layout, transposed, most)).flatten().unwrap_or(first)
}

/// Gives each column in turn the first colour that it can have.
fn greedy(layout: &Layout, transposed: &Layout, mut order: Vec<u32>, is_star: bool) -> Colouring {
    let (mut colours, mut used) = (table(layout.columns(), NONE), table(layout.rows(), 0_u64));
    let mut first = 0;
    while !order.is_empty() {
        used.fill(0);
        order.retain(|&column| {
            let (rows, mut taken) = (transposed.row(column as usize), 0);
            for &row in rows {
                let own = if is_star { colours[row as usize] } else { NONE };
                let binding = match own.checked_sub(first) {
                    None => 0,
                    Some(own) => u64::MAX >> (WINDOW - 1).saturating_sub(own),
                };
                taken |= used[row as usize] & binding;
                if taken == u64::MAX {
                    return true;
                }
            }
            colours[column as usize] = first + taken.trailing_ones();
            rows.iter().for_each(|&row| used[row as usize] |= 1 << taken.trailing_ones());
            false
        });
        first += WINDOW;
    }
    counted(colours, layout)
}

/// Always colours next a column that has the fewest colours left. That finds the regular colourings of
/// grids, however they are numbered. It gives up if it would need more than the `most` colours.
fn by_saturation(layout: &Layout, transposed: &Layout, most: u32) -> Option<Colouring> {
    let (mut colours, mut taken) = (table(layout.columns(), NONE), table(layout.columns(), 0_u64));
    // A queue for each number of colours taken, with how far it has been served.
    let mut queues = [const { (Vec::new(), 0) }; WINDOW as usize + 1];
    queues[0].0 = listed(0..layout.columns() as u32);
    queues[0].0.sort_unstable_by_key(|&it| (Reverse(transposed.row(it as usize).len()), it));
    let mut level = 0;
    loop {
        let (queue, served) = &mut queues[level];
        let Some(&column) = queue.get(*served) else {
            if level == 0 {
                return Some(counted(colours, layout));
            }
            queue.clear();
            (*served, level) = (0, level - 1);
            continue;
        };
        *served += 1;
        if colours[column as usize] != NONE {
            continue;
        }
        let colour = Some(taken[column as usize].trailing_ones()).filter(|&it| it < most)?;
        colours[column as usize] = colour;
        let rows = transposed.row(column as usize).iter();
        for &other in rows.flat_map(|&row| layout.row(row as usize)) {
            let taken = &mut taken[other as usize];
            if *taken >> colour & 1 == 0 && colours[other as usize] == NONE {
                *taken |= 1 << colour;
                note(&mut queues[taken.count_ones() as usize].0, other);
                level = level.max(taken.count_ones() as usize);
            }
        }
    }
}

fn counted(colours: Vec<u32>, layout: &Layout) -> Colouring {
    let last = colours.iter().max().filter(|_| layout.count() > 0);
    Colouring { count: last.map_or(0, |last| last + 1), colours }
}
