//! Notices an active value that enters a cell of an argument by one pointer and leaves by another.
//!
//! A derivative follows the pointer, so the two would use different shadows. The engine names each
//! pointer by its *path*, which is the distance to its twin.

use alloc::vec::Vec;
use core::ops::Range;

use autodiff_abi::codes::CellUse;

use super::push;

const DECLARE: usize = CellUse::Declare as usize;
const READ: usize = CellUse::Read as usize;
const WRITE_ACTIVE: usize = CellUse::WriteActive as usize;

/// No float is smaller.
const GRAIN: usize = size_of::<f32>();

#[derive(Default)]
pub(super) struct Cells {
    /// The skipped fields of shared arguments.
    fields: Vec<Range<usize>>,
    is_sorted: bool,
    /// Addresses between two fields, around the last access that missed them.
    gap: Range<usize>,
    /// The only path whose shadow is right, for each grain that has one. In order.
    owners: Vec<(usize, usize)>,
}

impl Cells {
    pub fn clear(&mut self) {
        self.fields.clear();
        self.owners.clear();
        self.gap = 0..0;
    }

    /// Whether the access reads what another path has written.
    #[inline]
    pub fn note(&mut self, range: Range<usize>, kind: usize, path: usize) -> bool {
        let misses = kind != DECLARE && self.gap.start <= range.start && range.end <= self.gap.end;
        !misses && self.note_outside_gap(range, kind, path)
    }

    #[inline(never)]
    fn note_outside_gap(&mut self, range: Range<usize>, kind: usize, path: usize) -> bool {
        if kind == DECLARE {
            (self.is_sorted, self.gap) = (false, 0..0);
            push(&mut self.fields, range);
            return false;
        }
        if !core::mem::replace(&mut self.is_sorted, true) {
            self.fields.sort_unstable_by_key(|field| field.start);
        }
        let next = self.fields.partition_point(|field| field.end <= range.start);
        let end = self.fields.get(next).map_or(usize::MAX, |field| field.start);
        if range.end <= end {
            self.gap = next.checked_sub(1).map_or(0, |before| self.fields[before].end)..end;
            return false;
        }
        (range.start / GRAIN..range.end.div_ceil(GRAIN)).any(|grain| {
            match (self.owners.binary_search_by_key(&grain, |owner| owner.0), kind) {
                (Ok(at), READ) => return self.owners[at].1 != path,
                (Ok(at), _) => self.owners[at].1 = path,
                (Err(at), WRITE_ACTIVE) => {
                    push(&mut self.owners, (grain, path));
                    self.owners[at..].rotate_right(1);
                }
                (Err(_), _) => {}
            }
            false
        })
    }
}
