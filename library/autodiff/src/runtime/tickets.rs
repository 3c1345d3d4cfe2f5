//! Tickets: shadows that name a derivative's slot, so that they can be moved like any other bytes.
//!
//! Zero is the ticket of a constant. Any other spreads its number over all its bytes, so that one
//! which lost some of them is found out. In a batch, a ticket has a slot for each direction, from
//! its number on.

use alloc::vec::Vec;

use super::bits::Slope;
use super::mixtures::Mixtures;
use super::out_of_memory;

/// Set in the number of a ticket that stands for another one, scaled.
const SCALED: u32 = 1 << 30;

/// A float that is another one times `±2^exponent`.
#[derive(Clone, Copy)]
struct Scaled {
    slot: usize,
    slope: Slope,
}

#[derive(Default)]
pub(super) struct Tickets {
    /// Ticket `n` has slot `n - 1`.
    slots: Vec<f64>,
    scaled: Vec<Scaled>,
    pub mixtures: Mixtures,
    /// Whether bytes that are no ticket have been looked up as one.
    pub has_misread: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Mark {
    slots: usize,
    scaled: usize,
}

const SPREAD: u32 = 0x9e37_79b1;
/// The inverse of `SPREAD` modulo 2³².
const GATHER: u32 = 0x0e8b_2f51;
/// The high half of an `f32`'s ticket whose halves were swapped, lest its low one be zero.
const SWAPPED: u32 = 0xc000;

pub(super) fn encode(number: u32, width: usize) -> u64 {
    match width {
        4 => {
            let kind = if number & SCALED == 0 { 1 << 31 } else { SCALED };
            let ticket = (number.wrapping_mul(SPREAD) % SCALED) | kind;
            if ticket as u16 == 0 { SWAPPED << 16 | ticket >> 16 } else { ticket }.into()
        }
        // The low half is no ticket of an `f32`, and the whole is too large to be a distance.
        _ => u64::from(number.wrapping_mul(SPREAD) >> 2 | 1 << 30) << 32 | u64::from(!number),
    }
}

fn number_of(ticket: u64, width: usize) -> u32 {
    let low = ticket as u32;
    if width != 4 {
        return !low;
    }
    let ticket = if low >> 16 == SWAPPED { low << 16 } else { low };
    (ticket.wrapping_mul(GATHER) % SCALED) | (ticket & SCALED)
}

fn decode(ticket: u64, width: usize) -> Option<u32> {
    let number = number_of(ticket, width);
    (encode(number, width) == ticket).then_some(number)
}

/// Whether the float is a constant, or was rounded by dropping its low half and so has no slope.
pub(super) fn is_flat(ticket: u64, width: usize) -> bool {
    ticket.trailing_zeros() as usize >= 4 * width
}

#[cold]
#[inline(never)]
fn make_room<T>(list: &mut Vec<T>, more: usize) {
    assert!(
        list.len().saturating_add(more) < SCALED as usize,
        "cannot differentiate this call: it passes more than {SCALED} floats through memory of mixed \
         or unknown layout\nhelp: keep the floats of long loops in slices or vectors of their own"
    );
    if list.try_reserve(more).is_err() {
        out_of_memory("tape", (list.len() + more) * size_of::<T>());
    }
}

impl Tickets {
    pub fn clear(&mut self) {
        self.slots.clear();
        self.scaled.clear();
        self.mixtures.clear();
        self.has_misread = false;
    }

    pub fn mark(&self) -> Mark {
        Mark { slots: self.slots.len(), scaled: self.scaled.len() }
    }

    /// Takes back the tickets that were issued since `mark`.
    pub fn release(&mut self, mark: Mark) {
        self.slots.truncate(mark.slots);
        self.scaled.truncate(mark.scaled);
    }

    pub fn zero_again(&mut self) {
        self.slots.fill(0.0);
    }

    /// Adds `count` slots, and returns the number of the first.
    #[inline]
    pub fn add(&mut self, count: usize) -> u32 {
        // Where this is not inlined, `resize` would call `memset` for the one.
        if count == 1 {
            return self.add_one(0.0);
        }
        let used = self.reserve(count);
        self.slots.resize(used + count, 0.0);
        used as u32 + 1
    }

    #[inline]
    pub fn add_one(&mut self, derivative: f64) -> u32 {
        let used = self.reserve(1);
        self.slots.push(derivative);
        used as u32 + 1
    }

    /// Gives the number of slots so far.
    #[inline]
    fn reserve(&mut self, count: usize) -> usize {
        let used = self.slots.len();
        if count > self.slots.capacity().min(SCALED as usize - 1) - used {
            make_room(&mut self.slots, count);
        }
        used
    }

    /// The slots from that of ticket number `first` on.
    pub fn slots_from(&mut self, first: usize) -> &mut [f64] {
        &mut self.slots[first - 1..]
    }

    #[inline]
    pub fn plain_slot(&mut self, ticket: u64, width: usize, direction: usize) -> Option<&mut f64> {
        let first = (decode(ticket, width)? as usize).checked_sub(1)?;
        self.slots.get_mut(first + direction)
    }

    /// The slot of any whole ticket, and the slope of its float in the slot's.
    #[inline]
    pub fn scaled_slot(
        &mut self,
        ticket: u64,
        width: usize,
        direction: usize,
    ) -> Option<(&mut f64, Slope)> {
        let Scaled { slot, slope } = self.find(ticket, width)?;
        Some((self.slots.get_mut(slot + direction)?, slope))
    }

    /// What is in the slot of a ticket that is known to be plain.
    #[inline]
    pub fn collect(&self, ticket: u64, width: usize, direction: usize) -> f64 {
        self.slots[number_of(ticket, width) as usize - 1 + direction]
    }

    #[inline]
    fn find(&self, ticket: u64, width: usize) -> Option<Scaled> {
        let number = decode(ticket, width)?;
        if number & SCALED != 0 {
            return self.scaled.get((number ^ SCALED) as usize).copied();
        }
        let slot = (number as usize).checked_sub(1).filter(|&slot| slot < self.slots.len())?;
        Some(Scaled { slot, slope: Slope::ONE })
    }

    /// Whether `ticket` is whole and not scaled.
    #[inline]
    pub fn is_plain(&mut self, ticket: u64, width: usize) -> bool {
        self.plain_slot(ticket, width, 0).is_some()
    }

    /// Whether `ticket` is whole.
    pub fn knows(&self, ticket: u64, width: usize) -> bool {
        self.find(ticket, width).is_some()
    }

    /// If `piece` is the leading bytes of a ticket: how many bits of its float's mantissa those hold,
    /// unless they are too few to be more than an index.
    pub fn leading_digits(&self, piece: u64) -> Option<u32> {
        let bits = piece.checked_ilog2()? / 8 * 8 + 8;
        if bits == 24 {
            return (0..256).any(|last| self.knows(piece << 8 | last, 4)).then_some(15);
        }
        let high = (piece >> bits.checked_sub(32)?) as u32;
        let mut tickets = (0..4).map(|last| encode((high << 2 | last).wrapping_mul(GATHER), 8));
        tickets.any(|it| it >> 32 == high.into() && self.knows(it, 8)).then_some(bits - 12)
    }

    pub fn share_slot(&self, a: u64, b: u64, width: usize) -> bool {
        self.find(a, width).zip(self.find(b, width)).is_some_and(|(a, b)| a.slot == b.slot)
    }

    /// A ticket for a float whose slope in that of `ticket` is `slope`, if `ticket` is one.
    #[inline]
    pub fn scale(&mut self, ticket: u64, width: usize, slope: Slope) -> Option<u64> {
        let found = self.find(ticket, width)?;
        if self.scaled.len() >= self.scaled.capacity().min(SCALED as usize - 1) {
            make_room(&mut self.scaled, 1);
        }
        self.scaled.push(Scaled { slope: found.slope.times(slope), ..found });
        Some(encode((self.scaled.len() - 1) as u32 | SCALED, width))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_gives_its_number_back_and_is_never_flat() {
        for width in [4, 8] {
            for number in (1..200_000).flat_map(|number| [number, number | SCALED]) {
                let ticket = encode(number, width);
                assert_eq!(decode(ticket, width), Some(number));
                assert!(!is_flat(ticket, width));
            }
        }
    }

    #[test]
    #[should_panic = "cannot differentiate this call: it passes more than 1073741824 floats through \
        memory of mixed or unknown layout\nhelp: keep the floats of long loops in slices or vectors \
        of their own"]
    fn numbers_run_out_with_a_message() {
        Tickets::default().add(SCALED as usize);
    }
}
