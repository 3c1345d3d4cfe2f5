//! Runs code that the engine does not follow, as an operation without operands.

use autodiff::{Call, Operation, Outcome, View, ViewMut, apply};

/// # Safety
///
/// As for an [`Operation`]: the code reads no active float, and writes only what was declared.
#[inline(never)]
pub unsafe fn hide(code: &mut dyn FnMut()) {
    apply::<f64, _, 0, 0>(&mut Hidden(code), [], []);
}

struct Hidden<'a>(&'a mut dyn FnMut());

// SAFETY: the caller of `hide` has promised that.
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
