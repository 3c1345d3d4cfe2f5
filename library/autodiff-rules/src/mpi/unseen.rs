//! Hides the rules' bookkeeping from an enclosing derivative, which would have to follow all of it.

use core::mem::MaybeUninit;

use autodiff::{Call, Operation, Outcome, View, ViewMut, apply, overwrites};

/// Runs code that no derivative looks into. What it gives is a constant.
///
/// # Safety
///
/// Of what a derivative reads, the code may write only new memory, and it must free none.
#[inline]
pub unsafe fn unseen<R>(mut code: impl FnMut() -> R) -> R {
    let mut result = MaybeUninit::<R>::uninit();
    let slot = result.as_mut_ptr();
    // SAFETY: the closure runs once, and fills the slot that has been declared.
    unsafe {
        overwrites(slot.cast(), size_of::<R>());
        hide(&mut || slot.write(code()));
        result.assume_init()
    }
}

#[inline(never)]
fn hide(code: &mut dyn FnMut()) {
    apply::<f64, _, 0, 0>(&mut Hidden(code), [], []);
}

struct Hidden<'a>(&'a mut dyn FnMut());

// SAFETY: the caller of `unseen` has promised that.
unsafe impl Operation<f64, 0, 0> for Hidden<'_> {
    type Kept = ();

    fn run(&mut self, []: [View<f64>; 0], []: [ViewMut<f64>; 0]) {
        self.0();
    }

    fn record(call: Call<'_, Self, f64, 0, 0>) {
        call.run();
    }

    fn forward((): &(), []: [Option<View<f64>>; 0], []: [ViewMut<f64>; 0]) -> Outcome {
        Ok(())
    }

    fn reverse((): &(), []: [Option<ViewMut<f64>>; 0], []: [ViewMut<f64>; 0]) -> Outcome {
        Ok(())
    }
}
