//! The shadows of foreign memory, keyed by address and kept for one call.
//!
//! Nobody knows where a foreign allocation ends. But a loop knows which addresses it will touch, and
//! wants their shadows in one piece. So a *span* covers a stretch of addresses, and is replaced by
//! a longer one when it is asked for more.

use alloc::alloc::{Layout, alloc_zeroed, dealloc};
use alloc::vec::Vec;
use core::ptr;

use super::twins::ALIGN;
use super::{out_of_memory, push};

/// Spans start and end at multiples of this.
const GRAIN: usize = 1 << 10;
const RECENT: usize = 16;

#[derive(Clone, Copy)]
struct Span {
    start: usize,
    end: usize,
    shadow: *mut u8,
}

impl Default for Span {
    fn default() -> Span {
        Span { start: 0, end: 0, shadow: ptr::null_mut() }
    }
}

impl Span {
    #[inline]
    fn at(self, address: usize, scale: usize) -> *mut u8 {
        self.shadow.wrapping_add((address - self.start) * scale)
    }

    fn layout(self, scale: usize) -> Layout {
        let bytes = (self.end - self.start).saturating_mul(scale);
        Layout::from_size_align(bytes, ALIGN).unwrap_or_else(|_| out_of_memory("shadows", bytes))
    }
}

/// An address outside every span has a shadow of zero.
#[derive(Default)]
pub(super) struct Spans {
    /// In order, and apart.
    all: Vec<Span>,
    /// Those last asked for, by some bits of the address.
    recent: [Span; RECENT],
    /// How many bytes of shadow stand for one of the primal's. It is the same throughout a call.
    scale: usize,
}

impl Spans {
    /// The shadow of `bytes`, in one piece. Any other may move.
    #[inline]
    pub fn cover(&mut self, address: usize, bytes: usize, scale: usize) -> *mut u8 {
        let slot = address / GRAIN % RECENT;
        let mut span = self.recent[slot];
        if address < span.start || address + bytes > span.end {
            span = self.search(address, address + bytes, scale);
            self.recent[slot] = span;
        }
        span.at(address, scale)
    }

    /// The positions of the spans that meet or touch some addresses.
    fn near(&self, start: usize, end: usize) -> core::ops::Range<usize> {
        self.all.partition_point(|it| it.end < start)
            ..self.all.partition_point(|it| it.start <= end)
    }

    #[inline(never)]
    fn search(&mut self, start: usize, end: usize, scale: usize) -> Span {
        let next = self.all.get(self.all.partition_point(|it| it.end < end));
        next.copied().filter(|it| it.start <= start).unwrap_or_else(|| self.grow(start, end, scale))
    }

    #[cold]
    fn grow(&mut self, start: usize, end: usize, scale: usize) -> Span {
        let (mut start, mut end) = (start / GRAIN * GRAIN, end.next_multiple_of(GRAIN));
        // Doubling keeps a walk along an array from copying its shadow again and again.
        if let near @ [first, ..] = &self.all[self.near(start, end)] {
            let length: usize = near.iter().map(|it| it.end - it.start).sum();
            start = start.saturating_sub(if start < first.start { length } else { 0 });
            end += if end > near[near.len() - 1].end { length } else { 0 };
        }
        let near = self.near(start, end);
        for old in &self.all[near.clone()] {
            (start, end) = (start.min(old.start), end.max(old.end));
        }
        let mut span = Span { start, end, shadow: ptr::null_mut() };
        // The list grows first, so that nothing can fail between here and the end.
        push(&mut self.all, span);
        self.all.pop();
        // SAFETY: the span is not empty.
        span.shadow = unsafe { alloc_zeroed(span.layout(scale)) };
        if span.shadow.is_null() {
            out_of_memory("shadows", span.layout(scale).size());
        }
        for old in self.all.drain(near.clone()) {
            // SAFETY: the new span covers the old one, which was allocated as above.
            unsafe {
                let layout = old.layout(scale);
                span.at(old.start, scale).copy_from_nonoverlapping(old.shadow, layout.size());
                dealloc(old.shadow, layout);
            }
        }
        self.all.insert(near.start, span);
        (self.recent, self.scale) = (Default::default(), scale);
        span
    }

    /// Zeroes the shadow that `bytes` have.
    pub fn zero(&mut self, address: usize, bytes: usize) {
        for span in &self.all[self.near(address, address + bytes)] {
            let (start, end) = (address.max(span.start), (address + bytes).min(span.end));
            // SAFETY: these addresses lie in the span.
            unsafe { span.at(start, self.scale).write_bytes(0, (end - start) * self.scale) };
        }
    }

    pub fn clear(&mut self) {
        while let Some(span) = self.all.pop() {
            self.recent = Default::default();
            // SAFETY: `grow` allocated it so.
            unsafe { dealloc(span.shadow, span.layout(self.scale)) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shadows_stay_with_their_addresses_as_spans_grow_and_merge() {
        const SCALE: usize = 3;
        let mut spans = Spans::default();
        let address = |index: usize| (1 << 20) + index * 7919 % 1000 * 1000;
        // SAFETY: each access is to the shadow that was just asked for.
        unsafe {
            (0..1000).for_each(|it| *spans.cover(address(it), 8, SCALE) = (it % 250 + 1) as u8);
            let whole = spans.cover(1 << 20, 1_000_000, SCALE);
            for index in 0..1000 {
                let found = spans.cover(address(index), 8, SCALE);
                assert_eq!(found, whole.add((address(index) - (1 << 20)) * SCALE));
                assert_eq!(usize::from(*found), index % 250 + 1);
            }
            spans.zero(0, address(0) + 1);
            assert_eq!([*whole, *spans.cover(address(1), 8, SCALE)], [0, 2]);
        }
        spans.clear();
    }
}
