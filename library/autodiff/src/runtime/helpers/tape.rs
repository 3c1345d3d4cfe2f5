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
        crate::runtime::prefetch(top.wrapping_sub(below), 1);
    }
}
