//! A derivative whose forward sweep has run, and whose reverse sweep can run any number of times.

use alloc::boxed::Box;

use crate::runtime::context::Context;

pub(super) type Reverse = unsafe extern "C-unwind" fn(*mut Context, top: *mut u8) -> *mut u8;

/// The data of a split request starts with an `Option` of this.
pub struct Suspended {
    context: Box<Context>,
    top: *mut u8,
    reverse: Reverse,
    has_run: bool,
}

impl Suspended {
    pub(super) fn new(context: Box<Context>, top: *mut u8, reverse: Reverse) -> Self {
        Suspended { context, top, reverse, has_run: false }
    }

    /// Runs the reverse sweep.
    ///
    /// # Safety
    ///
    /// All that the request was given must still be valid, and where it was.
    pub unsafe fn reverse(&mut self) {
        if core::mem::replace(&mut self.has_run, true) {
            self.context.derivatives.zero_again();
            self.context.twins.zero_again();
            self.context.tickets.zero_again();
            self.context.spans.clear();
        }
        let sweep = Sweep(&raw mut *self.context);
        // SAFETY: the engine wrote `reverse` for this tape, which a reverse sweep only reads.
        unsafe { (self.reverse)(sweep.0, self.top) };
        drop(sweep);
        self.context.raise_refusal();
    }
}

/// Brings memory up to date again when a reverse sweep ends, by return or by panic.
struct Sweep(*mut Context);

impl Drop for Sweep {
    fn drop(&mut self) {
        // SAFETY: the context outlives the sweep.
        unsafe { (*self.0).journal.roll_forward(0) }
    }
}

pub(super) unsafe extern "C-unwind" fn suspend(
    forward: unsafe extern "C-unwind" fn(*mut u8, *mut Context, top: *mut u8) -> *mut u8,
    reverse: Reverse,
    data: *mut u8,
) {
    let mut context = Context::new();
    let bottom = context.tape.bottom;
    // SAFETY: the engine wrote `forward` for the request's data, which starts with `None`.
    unsafe {
        let top = forward(data, &raw mut *context, bottom);
        data.cast::<Option<Suspended>>().write(Some(Suspended::new(context, top, reverse)));
    }
}
