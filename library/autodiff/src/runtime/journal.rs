//! Puts memory back as it was when a checkpoint ran, and forward again afterwards.
//!
//! Going forward adds the difference that going back made, rather than storing the later bytes.
//! So a counter that changes in between, such as that of an `Rc` in a snapshot, ends up right.

use alloc::vec::Vec;

use super::push;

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
    /// Whether closing it puts all memory back.
    pub is_rehearsal: bool,
    entries: Vec<Entry>,
    /// The runs of entries that have been put back, in the order in which that was done.
    undone: Vec<core::ops::Range<usize>>,
}

impl Journal {
    /// Has writes recorded from now on, and returns the length so far.
    pub fn open(&mut self) -> usize {
        self.is_open = true;
        self.length()
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        self.is_open
    }

    /// # Safety
    ///
    /// `address` must have `bytes`, at most eight, until the journal forgets them.
    #[inline]
    pub unsafe fn record(&mut self, address: *mut u8, bytes: usize) {
        // SAFETY: the caller's promise.
        let word = unsafe { read(address, bytes) };
        push(&mut self.entries, Entry { address, bytes, word });
    }

    pub fn is_rolled_back(&self) -> bool {
        !self.undone.is_empty()
    }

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
            if core::mem::take(&mut self.is_rehearsal) {
                self.entries.iter().rev().for_each(|entry| _ = entry.update(|_| entry.word));
            }
            self.truncate(0);
        }
    }
}
