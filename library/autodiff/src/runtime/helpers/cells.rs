//! Refuses an active value that passes through a cell of an argument by two pointers.

use crate::runtime::context::Context;
use crate::runtime::message;

#[inline]
pub(super) unsafe extern "C-unwind" fn use_cell(
    context: &mut Context,
    address: usize,
    bytes: usize,
    kind: usize,
    path: usize,
    text: *const u8,
    length: usize,
) {
    if context.cells.note(address..address + bytes, kind, path) {
        // SAFETY: the engine passes one of its messages.
        context.refusal.get_or_insert(unsafe { message(text, length) });
    }
}
