//! Shadows for memory that can have no twin, keyed by address and kept for one call.

use alloc::collections::BTreeMap;
use core::ops::RangeInclusive;
use core::ptr;

pub(super) const PAGE: usize = 1 << 10;
const RECENT: usize = 16;

/// A page that is absent is all zeros.
#[derive(Default)]
pub(super) struct Pages {
    by_number: BTreeMap<usize, *mut u8>,
    /// Answers for the pages last asked about, by the low bits of their number.
    recent: [Option<(usize, *mut u8)>; RECENT],
}

impl Pages {
    pub fn clear(&mut self) {
        if !self.by_number.is_empty() {
            *self = Pages::default();
        }
    }

    pub fn count(&self) -> usize {
        self.by_number.len()
    }

    /// The page's memory, or null.
    pub fn find(&mut self, number: usize) -> *mut u8 {
        match self.recent[number % RECENT] {
            Some((known, page)) if known == number => page,
            _ => {
                let page = self.by_number.get(&number).copied().unwrap_or(ptr::null_mut());
                self.recent[number % RECENT] = Some((number, page));
                page
            }
        }
    }

    pub fn insert(&mut self, number: usize, page: *mut u8) {
        self.by_number.insert(number, page);
        self.recent[number % RECENT] = None;
    }

    pub fn within(&self, numbers: RangeInclusive<usize>) -> impl Iterator<Item = (usize, *mut u8)> {
        self.by_number.range(numbers).map(|(&number, &page)| (number, page))
    }
}
