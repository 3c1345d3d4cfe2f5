//! Shadows for memory that can have no twin, keyed by address and kept for one call.
//!
//! The pages are found by a hash table with linear probing. `alloc` has only a tree to offer, which
//! aborts for want of memory.

use alloc::vec::Vec;
use core::ops::RangeInclusive;
use core::{mem, ptr};

use super::fallible::filled;

pub(super) const PAGE: usize = 1 << 10;
const RECENT: usize = 16;
const FEWEST_SLOTS: usize = 32;

/// A page's number and its memory, which is null if the slot is free.
type Slot = (usize, *mut u8);

/// A page that is absent is all zeros.
#[derive(Default)]
pub(super) struct Pages {
    /// None, or a power of two of which at least half are free.
    slots: Vec<Slot>,
    count: usize,
    /// Answers for the pages last asked about, by the low bits of their number.
    recent: [Option<Slot>; RECENT],
}

impl Pages {
    pub fn clear(&mut self) {
        if self.count != 0 {
            *self = Pages::default();
        }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// The page's memory, or null.
    pub fn find(&mut self, number: usize) -> *mut u8 {
        self.recall(number).unwrap_or_else(|| {
            let page = self.look_up(number);
            self.recent[number % RECENT] = Some((number, page));
            page
        })
    }

    /// The same, if it was asked for lately.
    #[inline]
    pub fn recall(&self, number: usize) -> Option<*mut u8> {
        self.recent[number % RECENT].filter(|slot| slot.0 == number).map(|slot| slot.1)
    }

    /// Adds a page that is absent.
    pub fn insert(&mut self, number: usize, page: *mut u8) {
        if 2 * self.count == self.slots.len() {
            let larger = filled((4 * self.count).max(FEWEST_SLOTS), (0, ptr::null_mut()));
            let old = mem::replace(&mut self.slots, larger);
            old.iter().filter(|slot| !slot.1.is_null()).for_each(|&slot| self.place(slot));
        }
        self.place((number, page));
        self.count += 1;
        self.recent[number % RECENT] = None;
    }

    /// Whether one of the pages with these numbers passes `test`.
    pub fn any_within(
        &self,
        mut numbers: RangeInclusive<usize>,
        test: impl Fn(usize, *mut u8) -> bool,
    ) -> bool {
        let passes = |(number, page): Slot| !page.is_null() && test(number, page);
        // Memory of unknown length spans more numbers than could be tried.
        if numbers.end().saturating_sub(*numbers.start()) < self.slots.len() {
            numbers.any(|number| passes((number, self.look_up(number))))
        } else {
            self.slots.iter().any(|&slot| numbers.contains(&slot.0) && passes(slot))
        }
    }

    fn look_up(&self, number: usize) -> *mut u8 {
        if self.count == 0 { ptr::null_mut() } else { self.slots[self.position(number)].1 }
    }

    fn place(&mut self, slot: Slot) {
        let at = self.position(slot.0);
        self.slots[at] = slot;
    }

    /// The slot that has the page, or else the free one that it would get.
    fn position(&self, number: usize) -> usize {
        // Fibonacci hashing, which spreads a run of numbers evenly.
        let hash = (number as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut at = (hash >> (u64::BITS - self.slots.len().trailing_zeros())) as usize;
        while !self.slots[at].1.is_null() && self.slots[at].0 != number {
            at = (at + 1) & (self.slots.len() - 1);
        }
        at
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_are_found_after_the_table_has_grown() {
        let (mut pages, page) = (Pages::default(), ptr::without_provenance_mut::<u8>);
        let numbers = || (1..3000).map(|root| 2 * root * root);
        for number in numbers() {
            assert!(pages.find(number).is_null());
            pages.insert(number, page(number));
            assert_eq!(pages.find(number), page(number));
        }
        assert!(numbers().all(|number| pages.find(number) == page(number)));
        assert!(numbers().all(|number| pages.find(number + 1).is_null()));
        for end in [50, usize::MAX] {
            assert!(pages.any_within(18..=end, |number, _| number == 18));
            assert!(pages.any_within(18..=end, |_, found| found == page(50)));
            assert!(!pages.any_within(19..=end, |number, _| number < 32));
        }
    }
}
