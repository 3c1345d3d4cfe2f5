//! Notices when another thread changes active bytes in foreign memory.
//!
//! Such a thread knows nothing of shadows. So a derivative that takes a lock there remembers the
//! active bytes that it writes, and looks for them when it reads them again.

use core::ptr;

use super::pages;
use crate::runtime::context::Context;
use crate::runtime::message;

const WORD: usize = 8;

/// What is remembered of an aligned word. It lies in the pages, at an address that is no memory's.
#[repr(C)]
struct Record {
    bytes: [u8; WORD],
    is_remembered: [bool; WORD],
}

/// Gives `visit` the part of some memory in each word whose shadow is not zero, as a range of that
/// word, with the word's record and shadow.
unsafe fn each_active_word(
    context: &mut Context,
    start: *const u8,
    bytes: usize,
    mut visit: impl FnMut(*const u8, core::ops::Range<usize>, &mut Record, &mut u64),
) {
    let (first, end) = (pages::key(start), pages::key(start) + bytes);
    for word in (first & !(WORD - 1)..end).step_by(WORD) {
        let shadow = pages::find(context, word).cast::<u64>();
        // SAFETY: a page is aligned, and holds whole words and whole records. Zeros are a record.
        unsafe {
            if !shadow.is_null() && *shadow != 0 {
                let beyond = ptr::without_provenance(word << 1 | 1 << (usize::BITS - 1));
                let record = pages::locate(context, beyond, size_of::<Record>()).0;
                let part = first.max(word) - word..end.min(word + WORD) - word;
                visit(start.with_addr(word), part, &mut *record.cast(), &mut *shadow);
            }
        }
    }
}

pub(super) unsafe extern "C-unwind" fn witness(
    context: &mut Context,
    start: *const u8,
    bytes: usize,
) {
    // SAFETY: the memory has just been written.
    unsafe {
        each_active_word(context, start, bytes, |word, part, record, _| {
            for at in part {
                (record.bytes[at], record.is_remembered[at]) = (word.add(at).read_volatile(), true);
            }
        });
    }
}

pub(super) unsafe extern "C-unwind" fn verify(
    context: &mut Context,
    start: *const u8,
    bytes: usize,
    text: *const u8,
    length: usize,
) {
    let (mut lost_float, mut lost_address) = (false, false);
    // SAFETY: the memory is about to be read, and the engine passes one of its messages.
    let message = unsafe {
        each_active_word(context, start, bytes, |word, mut part, record, shadow| {
            if part.any(|at| {
                record.is_remembered[at] && record.bytes[at] != word.add(at).read_volatile()
            }) {
                // Each half of the mark is NaN and no ticket: an error only on the way to an output.
                let is_distance = (*shadow as i64).unsigned_abs() < 1 << 56;
                *shadow = if is_distance { 0 } else { 0x7fff_ffff_7fff_ffff };
                *if is_distance { &mut lost_address } else { &mut lost_float } = true;
            }
        });
        message(text, length)
    };
    if lost_float {
        (context.spoiled, context.tickets.has_misread) = (Some(message), true);
    }
    if lost_address {
        context.refusal.get_or_insert(message);
    }
}
