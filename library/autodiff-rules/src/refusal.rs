//! Results that depend on a matrix, but have no derivative with respect to it.

use super::real::Real;
use super::seam::refusal::Rules;
use autodiff::{Call, Operation, Outcome, Undefined, View, ViewMut, apply};

stand_behind!("refusal");

pub const fn rules<T: Real>() -> Rules<T> {
    Rules {
        // SAFETY: the closure becomes an unsafe function, whose caller passes valid matrices.
        refuse: |source, result, why| unsafe {
            apply(&mut Refusal(why), [source.view()], [result.view_mut()]);
        },
    }
}

/// Leaves its output as it is. The text says why no derivative may pass between that and the input.
pub struct Refusal(pub &'static str);

// SAFETY: it touches only its operands' derivatives.
unsafe impl<T: Real> Operation<T, 1, 1> for Refusal {
    type Kept = &'static str;

    fn run(&mut self, _: [View<T>; 1], _: [ViewMut<T>; 1]) {}

    fn record(call: Call<'_, Self, T, 1, 1>) -> &'static str {
        call.run().0.0
    }

    fn forward(why: &Self::Kept, [from]: [Option<View<T>>; 1], [to]: [ViewMut<T>; 1]) -> Outcome {
        from.map_or(Ok(()), |from| pass(from, to, why))
    }

    fn reverse(
        why: &Self::Kept,
        [to]: [Option<ViewMut<T>>; 1],
        [from]: [ViewMut<T>; 1],
    ) -> Outcome {
        to.map_or(Ok(()), |to| pass(*from, to, why))
    }
}

fn pass<T: Real>(from: View<T>, to: ViewMut<T>, why: &'static str) -> Outcome {
    // To an enclosing derivative, a zero can have a slope. That cannot pass either.
    apply(&mut Refusal(why), [from], [to]);
    if from.is_zero() {
        return Ok(());
    }
    to.fill_with(|_, _| T::NAN);
    Err(Undefined(why))
}
