//! Makes room on the tape, and fetches what the reverse sweep is about to read.

use crate::runtime::context::Context;

#[inline]
pub(super) extern "C-unwind" fn reserve(
    context: &mut Context,
    top: *mut u8,
    bytes: usize,
) -> *mut u8 {
    context.tape.reserve(top, bytes)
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
