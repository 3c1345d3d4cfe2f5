//! Twins so large that they should cost only the pages which are used, as a vector's capacity does.
//!
//! The arena would write all their zeros. These come zeroed from the allocator, and are not kept
//! for the next call.

use alloc::alloc::{Layout, alloc_zeroed, dealloc};
use alloc::vec::Vec;

use super::{out_of_memory, push};

/// From this size on, glibc maps fresh pages for the primal too.
pub(super) const SMALLEST: usize = 1 << 25;
const PAGE: usize = 1 << 12;

pub(super) struct Vast {
    start: *mut u8,
    layout: Layout,
    holds_adjoints: bool,
}

impl Vast {
    /// Adds a twin to `all`, and returns its address.
    #[cold]
    pub fn add(all: &mut Vec<Vast>, bytes: usize, holds_adjoints: bool) -> *mut u8 {
        // Asked for more than `malloc`'s alignment, std's allocator would write the zeros itself.
        let Ok(layout) = Layout::array::<u8>(bytes.saturating_add(PAGE)) else {
            out_of_memory("shadows", bytes)
        };
        // SAFETY: the size is not zero.
        let start = unsafe { alloc_zeroed(layout) };
        if start.is_null() {
            out_of_memory("shadows", bytes);
        }
        push(all, Vast { start, layout, holds_adjoints });
        start.wrapping_add(start.addr().wrapping_neg() % PAGE)
    }

    /// Zeroes the adjoints for a further reverse sweep, and writes no page that needs none.
    pub fn zero_again(&mut self) {
        if self.holds_adjoints {
            // SAFETY: the memory is ours, and no sweep is running.
            let bytes = unsafe { core::slice::from_raw_parts_mut(self.start, self.layout.size()) };
            let is_used = |page: &&mut [u8]| page.iter().fold(0, |bits, byte| bits | byte) != 0;
            bytes.chunks_mut(PAGE).filter(is_used).for_each(|page| page.fill(0));
        }
    }
}

impl Drop for Vast {
    fn drop(&mut self) {
        // SAFETY: `add` allocated it so.
        unsafe { dealloc(self.start, self.layout) };
    }
}
