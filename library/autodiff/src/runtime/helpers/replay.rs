//! Runs and reverses the steps of a checkpoint, each in the room that the last one has left.

use core::mem;

use super::pages;
use crate::runtime::context::Context;
use crate::runtime::message;
use crate::runtime::tape::Tape;

pub(super) unsafe extern "C-unwind" fn replay(
    context: *mut Context,
    journal_length: usize,
    step: unsafe extern "C-unwind" fn(*const u8, *mut u8, *mut Context, usize),
    closure: *const u8,
    shadow: usize,
    record: *mut u8,
    next: unsafe extern "C-unwind" fn(*mut u8, usize) -> bool,
) {
    // SAFETY: the engine passes the call's context, which only `step` uses meanwhile, and the
    // arguments of the `replay` marker.
    unsafe {
        (*context).journal.roll_back(journal_length);
        let _outer = OuterTape { context, tape: mem::replace(&mut (*context).tape, Tape::new()) };
        let mut held = 0;
        while next(record, held) {
            // The reverse sweep may be using those of the function, and those of the last step are gone.
            (*context).forget_spare_twins();
            let mark = (*context).mark();
            (*context).watch.begin_step();
            step(closure, record, context, shadow);
            held = (*context).held_since(mark);
            (*context).release(mark);
        }
    }
}

/// The tape that the reverse sweep is reading, which must neither move nor be overwritten.
struct OuterTape {
    context: *mut Context,
    tape: Tape,
}

impl Drop for OuterTape {
    fn drop(&mut self) {
        // SAFETY: the context outlives the replay, and no step is running.
        mem::swap(unsafe { &mut (*self.context).tape }, &mut self.tape);
    }
}

pub(super) extern "C-unwind" fn open_journal(context: &mut Context) -> usize {
    context.journal.open()
}

#[inline]
pub(super) unsafe extern "C-unwind" fn preserve(
    context: &mut Context,
    address: *mut u8,
    paged: *const u8,
    bytes: usize,
) {
    if context.journal.is_open() && !(address.is_null() && paged.is_null()) {
        // SAFETY: the memory is about to be written, so it is there.
        unsafe { record(context, address, paged, bytes) }
    }
}

#[inline(never)]
unsafe fn record(context: &mut Context, address: *mut u8, paged: *const u8, bytes: usize) {
    let mut done = 0;
    while done < bytes {
        let most = (bytes - done).min(size_of::<u64>());
        let (address, bytes) = match address.is_null() {
            true => pages::locate(context, paged.wrapping_add(done), most),
            false => (address.wrapping_add(done), most),
        };
        // SAFETY: the caller vouches for the memory.
        unsafe { context.journal.record(address, bytes) };
        done += bytes;
    }
}

#[inline]
pub(super) unsafe extern "C-unwind" fn watch(
    context: &mut Context,
    address: usize,
    bytes: usize,
    kind: usize,
    text: *const u8,
    length: usize,
) {
    if context.watch.note(address..address + bytes, kind) {
        // SAFETY: the engine passes one of its messages.
        context.refusal.get_or_insert(unsafe { message(text, length) });
    }
}
