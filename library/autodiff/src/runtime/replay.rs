//! Runs and reverses the steps of a checkpoint, each in the room that the last one has left.

use core::mem;

use super::context::Context;
use super::tape::Tape;

pub(super) unsafe extern "C-unwind" fn replay(
    context: *mut Context,
    journal_length: usize,
    step: unsafe extern "C-unwind" fn(*const u8, *mut u8, *mut Context, u64),
    closure: *const u8,
    shadow: u64,
    record: *mut u8,
    next: unsafe extern "C-unwind" fn(*mut u8) -> bool,
) {
    // SAFETY: the engine passes the call's context, which only `step` uses meanwhile, and the
    // arguments of the `replay` marker.
    unsafe {
        (*context).journal.roll_back(journal_length);
        let _outer = OuterTape { context, tape: mem::replace(&mut (*context).tape, Tape::new()) };
        while next(record) {
            // The reverse sweep may be using those of the function, and those of the last step are gone.
            (*context).forget_spare_twins();
            let mark = (*context).mark();
            (*context).watch.begin_step();
            step(closure, record, context, shadow);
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
