//! Lets a reverse derivative use a large twin again once its primal has been freed.
//!
//! The reverse sweep needs a twin from where the primal was freed back to where it was allocated.
//! So two allocations that never live at once can share one, and a loop that makes a vector in each
//! round needs one twin, not one a round.

use alloc::vec::Vec;
use core::slice;

use super::context::Context;
use super::twins::BYTE_ALIGN;
use super::{arena, push};

/// A smaller twin costs less to keep than to track. The engine knows this number.
const SMALLEST: usize = 512;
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
}

fn remember(list: &mut Vec<Twin>, twin: Twin) {
    if list.len() == MOST {
        list.remove(0);
    }
    push(list, twin);
}

#[inline]
pub(super) extern "C-unwind" fn take(
    context: &mut Context,
    bytes: usize,
    adjoints: usize,
) -> *mut u8 {
    let arena = if adjoints == 0 { &mut context.arena } else { &mut context.derivatives };
    match bytes < SMALLEST {
        true => arena.zeroed(bytes),
        false => take_large(&mut context.pools[adjoints], arena, bytes, adjoints != 0),
    }
}

#[inline(never)]
fn take_large(
    pool: &mut Pool,
    arena: &mut arena::Arena,
    bytes: usize,
    holds_adjoints: bool,
) -> *mut u8 {
    let fitting = (0..pool.spare.len()).filter(|&at| pool.spare[at].room >= bytes);
    let twin = match fitting.min_by_key(|&at| pool.spare[at].room) {
        Some(at) => {
            let twin = pool.spare.remove(at);
            // Adjoints are zero until the reverse sweep comes.
            if !holds_adjoints {
                // SAFETY: the twin lies in the arena, and has this much room.
                unsafe { arena::clear(twin.start, bytes) };
            }
            twin
        }
        None => {
            // Doubling keeps a vector that is a little longer each round from needing a new twin.
            let outgrown = pool.spare.iter().map(|twin| twin.room).max().unwrap_or(0);
            let room = bytes.max(2 * outgrown).saturating_add(BYTE_ALIGN - 1) & !(BYTE_ALIGN - 1);
            Twin { start: arena.zeroed(room), room }
        }
    };
    remember(&mut pool.live, twin);
    twin.start
}

#[inline]
pub(super) extern "C-unwind" fn retire(
    context: &mut Context,
    twin: *mut u8,
    bytes: usize,
    adjoints: usize,
    is_in_doubt: usize,
) {
    if bytes >= SMALLEST {
        retire_large(&mut context.pools[adjoints], twin, is_in_doubt != 0);
    }
}

#[inline(never)]
fn retire_large(pool: &mut Pool, start: *mut u8, is_in_doubt: bool) {
    let Some(at) = pool.live.iter().rposition(|twin| twin.start == start) else { return };
    let twin = pool.live.remove(at);
    // A loop that was reversed early may have left adjoints there.
    // SAFETY: the twin lies in the arena, and has this much room.
    if !is_in_doubt || arena::is_zero(unsafe { slice::from_raw_parts(twin.start, twin.room) }) {
        remember(&mut pool.spare, twin);
    }
}

/// Leaves no adjoint behind for the allocation that had the twin before.
#[inline]
pub(super) unsafe extern "C-unwind" fn clear(twin: *mut u8, bytes: usize) {
    if bytes >= SMALLEST {
        // SAFETY: these are the result and the argument of `take`.
        unsafe { arena::clear(twin, bytes) };
    }
}
