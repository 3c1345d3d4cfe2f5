//! Asks the engine whether a matrix needs derivatives at all.

use core::cell::Cell;

use crate::real::Real;
use autodiff::{Call, Links, Operation, Outcome, View, ViewMut, apply};

/// How many of the enclosing derivatives may pass through `result`, once it is computed from `source`.
#[inline]
pub fn needs<T: Real>(source: View<T>, result: ViewMut<T>) -> usize {
    let mut need = Need(Cell::new(0));
    apply(&mut need, [source], [result]);
    need.0.get()
}

/// Does nothing, but only a derivative that needs its output records it.
struct Need(Cell<usize>);

// SAFETY: it touches no operand.
unsafe impl<T: Real> Operation<T, 1, 1> for Need {
    type Kept = ();

    fn run(&mut self, _: [View<T>; 1], _: [ViewMut<T>; 1]) {}

    fn record(call: Call<'_, Self, T, 1, 1>) {
        call.run().0.0.update(|count| count + 1);
    }

    fn structure(
        &self,
        _: &mut Links,
        _: [View<T>; 1],
        _: [Option<View<T>>; 1],
        _: [ViewMut<T>; 1],
    ) {
        self.0.update(|count| count + 1);
    }

    fn forward((): &(), _: [Option<View<T>>; 1], _: [ViewMut<T>; 1]) -> Outcome {
        Ok(())
    }

    fn reverse((): &(), _: [Option<ViewMut<T>>; 1], _: [ViewMut<T>; 1]) -> Outcome {
        Ok(())
    }
}
