//! The stack that carries values from the forward sweep to the reverse sweep.

use alloc::alloc::{Layout, alloc, dealloc, realloc};
use core::ptr;

use super::out_of_memory;
use super::twins::ALIGN;

const SMALLEST: usize = 1 << 12;

#[repr(C)]
pub(super) struct Tape {
    /// Generated code reads this, and keeps the top itself.
    pub bottom: *mut u8,
    end: *mut u8,
}

impl Tape {
    pub fn new() -> Tape {
        Tape { bottom: ptr::null_mut(), end: ptr::null_mut() }
    }

    /// Makes room for `bytes` above `top`, and returns where the top is then.
    #[inline]
    pub fn reserve(&mut self, top: *mut u8, bytes: usize) -> *mut u8 {
        let room = self.end.addr().wrapping_sub(top.addr());
        if bytes <= room { top } else { self.grow(top, bytes) }
    }

    pub fn capacity(&self) -> usize {
        self.end.addr() - self.bottom.addr()
    }

    fn layout(&self) -> Layout {
        Layout::from_size_align(self.capacity(), ALIGN).expect("the tape was allocated with it")
    }

    #[cold]
    #[inline(never)]
    fn grow(&mut self, top: *mut u8, bytes: usize) -> *mut u8 {
        let (used, old) = (top.addr() - self.bottom.addr(), self.layout());
        let least = used.saturating_add(bytes);
        // Doubling keeps growth cheap, but near the limit less may be all that there is.
        for size in [2 * old.size(), old.size() + old.size() / 8].map(|it| it.max(least)) {
            let Ok(layout) = Layout::from_size_align(size.max(SMALLEST), ALIGN) else { continue };
            // SAFETY: the size is not zero, and a tape that is not null was allocated as `old`.
            let bottom = unsafe {
                if self.bottom.is_null() {
                    alloc(layout)
                } else {
                    realloc(self.bottom, old, layout.size())
                }
            };
            if !bottom.is_null() {
                (self.bottom, self.end) = (bottom, bottom.wrapping_add(layout.size()));
                return bottom.wrapping_add(used);
            }
        }
        out_of_memory("tape", least)
    }
}

impl Drop for Tape {
    fn drop(&mut self) {
        if !self.bottom.is_null() {
            // SAFETY: `grow` allocated it so.
            unsafe { dealloc(self.bottom, self.layout()) };
        }
    }
}
