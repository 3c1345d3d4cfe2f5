//! Zeroed memory that stays where it is until the call ends.

use alloc::alloc::{Layout, alloc, dealloc};
use alloc::vec::Vec;

use super::out_of_memory;
use super::twins::{most_padding, padding};

const ALIGN: usize = 16;
const SMALLEST_CHUNK: usize = 1 << 14;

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
}

#[derive(Clone, Copy)]
pub(super) struct Mark {
    free: *mut u8,
    room: usize,
    chunks_used: usize,
}

impl Arena {
    pub fn new() -> Arena {
        Arena { free: core::ptr::null_mut(), room: 0, chunks: Vec::new(), chunks_used: 0 }
    }

    pub fn reset(&mut self) {
        (self.room, self.chunks_used) = (0, 0);
    }

    pub fn mark(&self) -> Mark {
        Mark { free: self.free, room: self.room, chunks_used: self.chunks_used }
    }

    /// Takes back all that was handed out since `mark`.
    pub fn release(&mut self, mark: Mark) {
        (self.free, self.room, self.chunks_used) = (mark.free, mark.room, mark.chunks_used);
    }

    /// Zeroes all that has been handed out.
    pub fn zero_again(&mut self) {
        for (index, chunk) in self.chunks[..self.chunks_used].iter().enumerate() {
            let unused = if index + 1 == self.chunks_used { self.room } else { 0 };
            // SAFETY: the range lies within the chunk.
            unsafe { chunk.start.write_bytes(0, chunk.layout.size() - unused) };
        }
    }

    /// Never null, and never the address of anything else, even for no bytes.
    #[inline]
    pub fn zeroed(&mut self, bytes: usize) -> *mut u8 {
        let most = bytes.saturating_add(most_padding(bytes));
        if most >= self.room {
            self.next_chunk(most);
        }
        let (start, taken) =
            (self.free.wrapping_add(padding(self.free, bytes)), (most | (ALIGN - 1)) + 1);
        (self.free, self.room) = (self.free.wrapping_add(taken), self.room - taken);
        // SAFETY: the chunk had room for these bytes.
        unsafe { start.write_bytes(0, bytes) };
        start
    }

    #[cold]
    #[inline(never)]
    fn next_chunk(&mut self, bytes: usize) {
        if self.chunks.get(self.chunks_used).is_none_or(|chunk| chunk.layout.size() <= bytes) {
            self.chunks.truncate(self.chunks_used);
            let so_far: usize = self.chunks.iter().map(|chunk| chunk.layout.size()).sum();
            let size = (bytes | (ALIGN - 1)).saturating_add(1).max(so_far / 2).max(SMALLEST_CHUNK);
            let Ok(layout) = Layout::from_size_align(size & !(ALIGN - 1), ALIGN) else {
                out_of_memory("shadows", bytes)
            };
            // SAFETY: the size is not zero.
            let start = unsafe { alloc(layout) };
            if start.is_null() {
                out_of_memory("shadows", size);
            }
            self.chunks.push(Chunk { start, layout });
        }
        let chunk = &self.chunks[self.chunks_used];
        (self.free, self.room) = (chunk.start, chunk.layout.size());
        self.chunks_used += 1;
    }
}
