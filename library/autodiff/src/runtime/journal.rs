//! Puts memory back as it was when a checkpoint ran, and forward again afterwards.
//!
//! Going forward adds the difference that going back made, rather than storing the later bytes.
//! So a counter that changes in between, such as that of an `Rc` in a snapshot, ends up right.

use alloc::vec::Vec;

use super::context::Context;
use super::{pages, push};

/// Up to eight bytes of memory.
struct Entry {
    address: *mut u8,
    bytes: usize,
    /// What the memory held; once it has been put back, what it has to gain again.
    word: u64,
}

impl Entry {
    /// Replaces the memory's word with what `change` makes of it, and returns the old one.
    fn update(&self, change: impl FnOnce(u64) -> u64) -> u64 {
        // SAFETY: journaled memory stays allocated until the journal forgets it.
        unsafe {
            let old = read(self.address, self.bytes);
            self.address.copy_from_nonoverlapping(change(old).to_le_bytes().as_ptr(), self.bytes);
            old
        }
    }
}

/// # Safety
///
/// `address` must have `bytes`, at most eight.
#[inline]
unsafe fn read(address: *const u8, bytes: usize) -> u64 {
    let mut word = [0; 8];
    // SAFETY: the caller's promise.
    unsafe { word.as_mut_ptr().copy_from_nonoverlapping(address, bytes) };
    // The memory may not have been written yet, and the optimiser must not build on that.
    u64::from_le_bytes(core::hint::black_box(word))
}

#[derive(Default)]
pub(super) struct Journal {
    is_open: bool,
    entries: Vec<Entry>,
    /// The runs of entries that have been put back, in the order in which that was done.
    undone: Vec<core::ops::Range<usize>>,
}

impl Journal {
    pub fn length(&self) -> usize {
        self.entries.len()
    }

    /// Puts back all that was overwritten since the journal had `length` entries.
    pub fn roll_back(&mut self, length: usize) {
        let latest = self.undone.last().filter(|run| run.start >= length);
        let run = length..latest.map_or(self.entries.len(), |run| run.start);
        if !run.is_empty() {
            push(&mut self.undone, run.clone());
        }
        for entry in self.entries[run].iter_mut().rev() {
            entry.word = entry.update(|_| entry.word).wrapping_sub(entry.word);
        }
    }

    /// Takes back `roll_back` for the entries from `length` on.
    pub fn roll_forward(&mut self, length: usize) {
        while let Some(run) = self.undone.pop_if(|run| run.start >= length) {
            for entry in &mut self.entries[run] {
                entry.word = entry.update(|old| old.wrapping_add(entry.word));
            }
        }
    }

    pub fn truncate(&mut self, length: usize) {
        self.roll_forward(length);
        self.entries.truncate(length);
    }

    pub fn close(&mut self) {
        if core::mem::take(&mut self.is_open) {
            self.truncate(0);
        }
    }
}

pub(super) extern "C-unwind" fn open(context: &mut Context) -> usize {
    context.journal.is_open = true;
    context.journal.length()
}

#[inline]
pub(super) unsafe extern "C-unwind" fn preserve(
    context: &mut Context,
    address: *mut u8,
    paged: *const u8,
    bytes: usize,
) {
    if context.journal.is_open && !(address.is_null() && paged.is_null()) {
        // SAFETY: the memory is about to be written, so it is there.
        unsafe { record(context, address, paged, bytes) }
    }
}

#[inline(never)]
unsafe fn record(context: &mut Context, address: *mut u8, paged: *const u8, bytes: usize) {
    let mut done = 0;
    while done < bytes {
        let most = (bytes - done).min(size_of::<u64>());
        let (address, bytes) = match address.is_null() {
            true => pages::locate(context, paged.wrapping_add(done), most),
            false => (address.wrapping_add(done), most),
        };
        // SAFETY: the caller vouches for the memory.
        let word = unsafe { read(address, bytes) };
        push(&mut context.journal.entries, Entry { address, bytes, word });
        done += bytes;
    }
}
