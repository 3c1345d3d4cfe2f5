//! The stack that carries values from the forward sweep to the reverse sweep.

use alloc::alloc::{Layout, alloc, dealloc, realloc};
use core::ptr;

use super::context::Context;
use super::out_of_memory;

const ALIGN: usize = 16;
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

    fn layout(&self) -> Layout {
        let bytes = self.end.addr() - self.bottom.addr();
        Layout::from_size_align(bytes, ALIGN).expect("the tape was allocated with it")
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

#[inline]
pub(super) extern "C-unwind" fn reserve(
    context: &mut Context,
    top: *mut u8,
    bytes: usize,
) -> *mut u8 {
    let room = context.tape.end.addr().wrapping_sub(top.addr());
    if bytes <= room { top } else { context.tape.grow(top, bytes) }
}

#[inline]
pub(super) extern "C-unwind" fn prefetch(top: *const i8, bytes: usize) {
    const LINE: usize = 64;
    /// The processor follows a longer run by itself.
    const MOST: usize = 1 << 13;
    for below in (LINE..=bytes.min(MOST)).step_by(LINE) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch may name any address, and every x86-64 processor has it.
        unsafe {
            use core::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T1>(top.wrapping_sub(below));
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = (top, below);
    }
}
