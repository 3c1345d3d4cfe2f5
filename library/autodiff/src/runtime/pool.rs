//! Lets a reverse derivative use a large twin again once its primal has been freed.
//!
//! The reverse sweep needs a twin from where the primal was freed back to where it was allocated.
//! So two allocations that never live at once can share one, and a loop that makes a vector in each
//! round needs one twin, not one a round.

use alloc::vec::Vec;
use core::slice;

use super::twins::BYTE_ALIGN;
use super::{arena, push};

/// A smaller twin costs less to keep than to track. The engine knows this number.
pub(super) const SMALLEST: usize = 512;
/// Clearing a smaller twin twice costs too little to avoid.
const LARGE: usize = 1 << 16;
/// How many twins are remembered of each kind.
const MOST: usize = 32;

#[derive(Clone, Copy)]
struct Twin {
    start: *mut u8,
    room: usize,
}

#[derive(Default)]
pub(super) struct Pool {
    /// The latest twins that are in use, and the latest that no longer are.
    live: Vec<Twin>,
    spare: Vec<Twin>,
    /// The large twins that were made, and how many uses of any twin the reverse sweep has yet to clear.
    large: Vec<Twin>,
    uncleared: usize,
}

impl Pool {
    pub fn forget(&mut self) {
        self.live.clear();
        self.spare.clear();
        self.large.clear();
    }

    pub fn note_cleared(&mut self) {
        self.uncleared = self.uncleared.wrapping_sub(1);
    }

    /// Tells the arena, as a call ends, which twins the next need not clear again.
    #[inline]
    pub fn leave_clear(&mut self, arena: &mut arena::Arena) {
        if core::mem::take(&mut self.uncleared) == 0 {
            self.large.iter().for_each(|twin| arena.note_clear(twin.start, twin.room));
        }
    }

    #[inline(never)]
    pub fn take(
        &mut self,
        arena: &mut arena::Arena,
        bytes: usize,
        holds_adjoints: bool,
    ) -> *mut u8 {
        let fitting = (0..self.spare.len()).filter(|&at| self.spare[at].room >= bytes);
        let twin = match fitting.min_by_key(|&at| self.spare[at].room) {
            Some(at) => {
                let twin = self.spare.remove(at);
                // Adjoints are zero until the reverse sweep comes.
                if !holds_adjoints {
                    // SAFETY: the twin lies in the arena, and has this much room.
                    unsafe { arena::clear(twin.start, bytes) };
                }
                twin
            }
            None => {
                // Doubling keeps a vector that is a little longer each round from needing a new twin.
                let outgrown = self.spare.iter().map(|twin| twin.room).max().unwrap_or(0);
                let room =
                    bytes.max(2 * outgrown).saturating_add(BYTE_ALIGN - 1) & !(BYTE_ALIGN - 1);
                let twin = Twin { start: arena.zeroed_again(room), room };
                if room >= LARGE {
                    remember(&mut self.large, twin);
                }
                twin
            }
        };
        self.uncleared = self.uncleared.wrapping_add(1);
        remember(&mut self.live, twin);
        twin.start
    }

    #[inline(never)]
    pub fn retire(&mut self, start: *mut u8, is_in_doubt: bool) {
        let Some(at) = self.live.iter().rposition(|twin| twin.start == start) else { return };
        let twin = self.live.remove(at);
        // A loop that was reversed early may have left adjoints there.
        // SAFETY: the twin lies in the arena, and has this much room.
        if !is_in_doubt || arena::is_zero(unsafe { slice::from_raw_parts(twin.start, twin.room) }) {
            remember(&mut self.spare, twin);
        }
    }
}

fn remember(list: &mut Vec<Twin>, twin: Twin) {
    if list.len() == MOST {
        list.remove(0);
    }
    push(list, twin);
}
