//! Notices a replayed step that reads foreign memory which steps also write.
//!
//! The engine watches only writes that go to the same place in every step, so one step shows them.

use alloc::vec::Vec;
use core::ops::Range;

use autodiff_abi::codes;

use super::push;

const READ: usize = codes::Watch::Read as usize;
const SET: usize = codes::Watch::Set as usize;

#[derive(Default)]
pub(super) struct Watch {
    /// What this step has read, and had not set before.
    reads: Vec<Range<usize>>,
    /// What any step writes, and whether this one has set it afresh.
    writes: Vec<(Range<usize>, bool)>,
}

impl Watch {
    pub fn begin_step(&mut self) {
        self.reads.clear();
        self.writes.iter_mut().for_each(|write| write.1 = false);
    }

    pub fn clear(&mut self) {
        self.reads.clear();
        self.writes.clear();
    }

    /// Whether the access shows that steps depend on each other.
    #[inline]
    pub fn note(&mut self, range: Range<usize>, kind: usize) -> bool {
        let overlaps = |other: &Range<usize>| other.start < range.end && range.start < other.end;
        if kind != READ {
            let is_read = self.reads.iter().any(overlaps);
            self.writes.retain(|write| write.0 != range);
            push(&mut self.writes, (range, kind == SET));
            return is_read;
        }
        if self.writes.iter().any(|write| overlaps(&write.0)) {
            return self.writes.iter().any(|write| overlaps(&write.0) && !write.1);
        }
        match self.reads.last_mut() {
            Some(last) if last.end == range.start => last.end = range.end,
            _ => push(&mut self.reads, range),
        }
        false
    }
}
