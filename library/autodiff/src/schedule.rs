//! Lets the patches of a thread pool choose how a task is run.

use crate::markers::{call_chosen, never_waits};

/// Calls `defer(task)` if the task can safely wait until its scope ends, and else `start(task)`.
///
/// It cannot if some part of the derivative may wait for another, as on a channel.
///
/// # Safety
///
/// Both functions must be safe to call with `task`.
#[inline]
pub unsafe fn defer_or_start(task: *mut u8, defer: unsafe fn(*mut u8), start: unsafe fn(*mut u8)) {
    type Choice = (*mut u8, unsafe fn(*mut u8), unsafe fn(*mut u8));
    fn deferring((task, defer, _): Choice) {
        // SAFETY: the caller's promise. The marker takes nothing.
        unsafe {
            never_waits();
            defer(task);
        }
    }
    // SAFETY: the caller's promise.
    let starting = |(task, _, start): Choice| unsafe { start(task) };
    call_chosen((task, defer, start), starting, [deferring; 2], [deferring; 2]);
}
