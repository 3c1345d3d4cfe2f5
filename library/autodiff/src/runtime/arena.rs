//! Zeroed memory that stays where it is until the call ends.

use alloc::alloc::{Layout, alloc_zeroed, dealloc};
use alloc::vec::Vec;

use super::twins::{ALIGN, most_padding, padding};
use super::{out_of_memory, push};
use crate::markers::is_differentiated;

const SMALLEST_CHUNK: usize = 1 << 14;
const PAGE: usize = 1 << 12;

struct Chunk {
    start: *mut u8,
    layout: Layout,
}

impl Drop for Chunk {
    fn drop(&mut self) {
        // SAFETY: `next_chunk` allocated it so.
        unsafe { dealloc(self.start, self.layout) };
    }
}

pub(super) struct Arena {
    free: *mut u8,
    room: usize,
    /// In the order of first use, which a repeated call follows again.
    chunks: Vec<Chunk>,
    chunks_used: usize,
    /// Whether the room that is left has never been handed out, and so is still zero.
    is_fresh: bool,
    /// What the last call has left as zeros, each with its size.
    left_clear: Vec<(*mut u8, usize)>,
}

#[derive(Clone, Copy)]
pub(super) struct Mark {
    free: *mut u8,
    room: usize,
    chunks_used: usize,
}

impl Arena {
    pub fn new() -> Arena {
        Arena {
            free: core::ptr::null_mut(),
            room: 0,
            chunks: Vec::new(),
            chunks_used: 0,
            is_fresh: false,
            left_clear: Vec::new(),
        }
    }

    pub fn reset(&mut self) {
        (self.room, self.chunks_used) = (0, 0);
        self.left_clear.clear();
    }

    /// Says, after `reset`, that something which was handed out is all zeros.
    pub fn note_clear(&mut self, start: *mut u8, bytes: usize) {
        push(&mut self.left_clear, (start, bytes));
    }

    pub fn mark(&self) -> Mark {
        Mark { free: self.free, room: self.room, chunks_used: self.chunks_used }
    }

    /// How many bytes were handed out since `mark`, or passed over.
    pub fn since(&self, mark: Mark) -> usize {
        let chunks = self.chunks[mark.chunks_used..self.chunks_used].iter();
        mark.room + chunks.map(|chunk| chunk.layout.size()).sum::<usize>() - self.room
    }

    /// Takes back all that was handed out since `mark`.
    pub fn release(&mut self, mark: Mark) {
        self.is_fresh = false;
        self.left_clear.clear();
        (self.free, self.room, self.chunks_used) = (mark.free, mark.room, mark.chunks_used);
    }

    /// Zeroes all that has been handed out.
    pub fn zero_again(&mut self) {
        for (index, chunk) in self.chunks[..self.chunks_used].iter().enumerate() {
            let unused = if index + 1 == self.chunks_used { self.room } else { 0 };
            // SAFETY: the range lies within the chunk.
            unsafe { clear(chunk.start, chunk.layout.size() - unused) };
        }
    }

    /// Never null, and never the address of anything else, even for no bytes.
    #[inline]
    pub fn zeroed(&mut self, bytes: usize) -> *mut u8 {
        let start = self.take(bytes);
        if !self.is_fresh {
            // SAFETY: the chunk had room for these bytes.
            unsafe { clear(start, bytes) };
        }
        start
    }

    /// The same, for memory that the last call may have left clear.
    pub fn zeroed_again(&mut self, bytes: usize) -> *mut u8 {
        let start = self.take(bytes);
        if !self.is_fresh && !self.left_clear.contains(&(start, bytes)) {
            // SAFETY: the chunk had room for these bytes.
            unsafe { clear(start, bytes) };
        }
        start
    }

    /// The same, but it holds whatever it held.
    #[inline]
    pub fn take(&mut self, bytes: usize) -> *mut u8 {
        let most = bytes.saturating_add(most_padding(bytes));
        if most >= self.room {
            self.next_chunk(most);
        }
        let (start, taken) =
            (self.free.wrapping_add(padding(self.free, bytes)), (most | (ALIGN - 1)) + 1);
        (self.free, self.room) = (self.free.wrapping_add(taken), self.room - taken);
        start
    }

    #[cold]
    #[inline(never)]
    fn next_chunk(&mut self, bytes: usize) {
        self.is_fresh =
            self.chunks.get(self.chunks_used).is_none_or(|chunk| chunk.layout.size() <= bytes);
        if self.is_fresh {
            self.chunks.truncate(self.chunks_used);
            let so_far: usize = self.chunks.iter().map(|chunk| chunk.layout.size()).sum();
            let size = (bytes | (ALIGN - 1)).saturating_add(1).max(so_far / 2).max(SMALLEST_CHUNK);
            let Ok(layout) = Layout::from_size_align(size & !(ALIGN - 1), ALIGN) else {
                out_of_memory("shadows", bytes)
            };
            // SAFETY: the size is not zero.
            let start = unsafe { alloc_zeroed(layout) };
            if start.is_null() {
                out_of_memory("shadows", size);
            }
            push(&mut self.chunks, Chunk { start, layout });
        }
        let chunk = &self.chunks[self.chunks_used];
        (self.free, self.room) = (chunk.start, chunk.layout.size());
        self.chunks_used += 1;
    }
}

/// Zeroes memory. It writes no page that is zero already, since the system backs only the pages that
/// are written, and the twin of a vector's spare capacity never is.
///
/// # Safety
///
/// `start` must lead to `bytes` of a chunk.
#[inline]
pub(super) unsafe fn clear(start: *mut u8, bytes: usize) {
    #[inline(never)]
    fn clear_pages(memory: &mut [u8]) {
        memory.chunks_mut(PAGE).filter(|page| !is_zero(page)).for_each(|page| page.fill(0));
    }

    // SAFETY: the caller's promise. A chunk starts out as zeros, so all its bytes have values.
    unsafe {
        // To an enclosing derivative a zero may have a slope.
        if bytes < 16 * PAGE || is_differentiated() {
            start.write_bytes(0, bytes);
        } else {
            clear_pages(core::slice::from_raw_parts_mut(start, bytes));
        }
    }
}

pub(super) fn is_zero(memory: &[u8]) -> bool {
    static ZEROS: [u8; PAGE] = [0; PAGE];
    memory.chunks(PAGE).all(|page| *page == ZEROS[..page.len()])
}
