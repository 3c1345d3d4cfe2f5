//! Lets only a zero pass where there is no derivative.

use crate::real::Real;
use crate::seam::Part;
use autodiff::{Call, Operation, Outcome, Undefined, View, ViewMut, apply};

/// What a rule of either mode does with the derivatives that cannot pass through it.
pub fn block<T: Real>(derivatives: ViewMut<T>, part: Part, why: &'static str) -> Outcome {
    // To an enclosing derivative, a zero can have a slope. That cannot pass either.
    apply(&mut Blocked { part, why }, [], [derivatives]);
    let mut is_zero = true;
    part.each(derivatives.shape(), |i, j| is_zero &= derivatives.get(i, j) == T::ZERO);
    if is_zero {
        return Ok(());
    }
    part.each(derivatives.shape(), |i, j| derivatives.set(i, j, T::NAN));
    Err(Undefined(why))
}

/// Leaves a matrix as it is.
#[derive(Clone, Copy)]
struct Blocked {
    part: Part,
    why: &'static str,
}

// SAFETY: it touches only its output's derivatives.
unsafe impl<T: Real> Operation<T, 0, 1> for Blocked {
    type Kept = Blocked;

    fn run(&mut self, _: [View<T>; 0], _: [ViewMut<T>; 1]) {}

    fn record(call: Call<'_, Self, T, 0, 1>) -> Blocked {
        *call.run().0
    }

    fn forward(kept: &Blocked, _: [Option<View<T>>; 0], [tangents]: [ViewMut<T>; 1]) -> Outcome {
        block(tangents, kept.part, kept.why)
    }

    fn reverse(kept: &Blocked, _: [Option<ViewMut<T>>; 0], [adjoints]: [ViewMut<T>; 1]) -> Outcome {
        block(adjoints, kept.part, kept.why)
    }
}
