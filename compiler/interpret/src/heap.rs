//! The table of all allocations of one run. It hands out addresses, and never touches their memory.
//!
//! No address is used twice, and a gap follows each allocation, so every stray access shows.

use std::ops::Range;

use crate::stop::{Outcome, fault};

const GAP: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Stack,
    /// From Rust's allocator, which the program and the runtime share.
    Rust {
        by_runtime: bool,
    },
    C,
    /// A global, or memory of the caller's. It outlives the run.
    Lasting {
        is_writable: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Allocation {
    pub start: u64,
    pub bytes: u64,
    pub align: u64,
    pub kind: Kind,
    pub is_live: bool,
}

#[derive(Default)]
pub struct Heap {
    /// What has not been handed out.
    room: Range<u64>,
    /// By rising address.
    all: Vec<Allocation>,
}

impl Allocation {
    pub fn gap(&self) -> Range<u64> {
        self.start + self.bytes..self.start + self.bytes + GAP
    }
}

impl Heap {
    pub fn new(room: Range<u64>) -> Heap {
        Heap { room, all: Vec::new() }
    }

    pub fn all(&self) -> &[Allocation] {
        &self.all
    }

    pub fn allocate(&mut self, bytes: u64, align: u64, kind: Kind) -> Option<Allocation> {
        let start = self.room.start.checked_next_multiple_of(align)?;
        let end = start.checked_add(bytes)?.checked_add(GAP).filter(|&end| end <= self.room.end)?;
        self.room.start = end;
        self.all.push(Allocation { start, bytes, align, kind, is_live: true });
        self.all.last().copied()
    }

    /// Has Rust's allocator take over the allocation of C's that starts at `address`.
    pub fn take_from_c(&mut self, address: u64) -> Option<Allocation> {
        let found = self.all.iter_mut().find(|it| it.start == address && it.kind == Kind::C)?;
        found.kind = Kind::Rust { by_runtime: false };
        Some(*found)
    }

    /// Frees the allocation that starts at `address`, if it `fits` the way in which it is freed.
    pub fn free(
        &mut self,
        address: u64,
        fits: impl Fn(&Allocation) -> bool,
    ) -> Outcome<Allocation> {
        let Ok(index) = self.all.binary_search_by_key(&address, |it| it.start) else {
            return fault("a free of what was not allocated");
        };
        let found = &mut self.all[index];
        if !found.is_live {
            return fault("a second free");
        } else if !fits(found) {
            let Allocation { bytes, align, kind, .. } = *found;
            return fault(format!("a free that does not fit {bytes} bytes at {align} of {kind:?}"));
        }
        found.is_live = false;
        Ok(*found)
    }

    pub fn check(&self, address: u64, bytes: u64, is_write: bool) -> Outcome<()> {
        if bytes == 0 {
            return Ok(());
        }
        let what = if is_write { "a write" } else { "a read" };
        let before = &self.all[..self.all.partition_point(|it| it.start <= address)];
        let Some(found) = before.last().filter(|it| address < it.gap().end) else {
            return fault(format!("{what} outside every allocation"));
        };
        let (offset, size) = (address - found.start, found.bytes);
        if !found.is_live {
            fault(format!("{what} of memory that was freed"))
        } else if offset.saturating_add(bytes) > size {
            fault(format!("{what} out of bounds: {bytes} bytes at offset {offset} of {size}"))
        } else if is_write && found.kind == (Kind::Lasting { is_writable: false }) {
            fault("a write to constant memory")
        } else {
            Ok(())
        }
    }
}
