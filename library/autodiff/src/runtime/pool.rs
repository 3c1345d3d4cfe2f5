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
}

impl Pool {
    pub fn forget(&mut self) {
        self.live.clear();
        self.spare.clear();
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
                Twin { start: arena.zeroed(room), room }
            }
        };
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
