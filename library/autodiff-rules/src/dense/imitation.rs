//! A crate's own result, with the derivatives of a model that computes the same in another way.

use crate::real::Real;
use crate::seam::Run;
use autodiff::{Call, Operation, Outcome, View, ViewMut};

/// Its input is the model.
pub struct Imitation<'a>(pub Run<'a>);

// SAFETY: `run` has promised the same, and the rules touch only their arguments.
unsafe impl<T: Real> Operation<T, 1, 1> for Imitation<'_> {
    type Kept = ();

    fn run(&mut self, _: [View<T>; 1], _: [ViewMut<T>; 1]) {
        (self.0)();
    }

    fn record(call: Call<'_, Self, T, 1, 1>) {
        call.run();
    }

    fn forward((): &(), [model]: [Option<View<T>>; 1], [result]: [ViewMut<T>; 1]) -> Outcome {
        match model {
            Some(model) => result.copy_from(model),
            None => result.fill_with(|_, _| T::ZERO),
        }
        Ok(())
    }

    fn reverse((): &(), [model]: [Option<ViewMut<T>>; 1], [result]: [ViewMut<T>; 1]) -> Outcome {
        if let Some(model) = model {
            model.add_from(*result);
        }
        result.fill_with(|_, _| T::ZERO);
        Ok(())
    }
}
