//! The Euclidean norm, as a library computes it without overflow. Its gradient is `x` over the norm.

use autodiff::{Call, Operation, Outcome, Saved, Undefined, View, ViewMut, is_differentiated};

use crate::real::Real;
use crate::seam::Run;

const AT_ZERO: &str = "the norm of a zero vector twice\n\
    help: the norm has a kink there; write its square as an inner product";

/// Its input is one column. It holds the code that gives the norm.
pub struct Norm<'a, T>(pub Run<'a, T>);

pub struct Kept<T: 'static> {
    x: Saved<T>,
    norm: T,
}

// SAFETY: `run` has promised the same, and the rules touch only their arguments.
unsafe impl<T: Real> Operation<T, 1, 1> for Norm<'_, T> {
    type Kept = Kept<T>;

    fn run(&mut self, _: [View<T>; 1], [norm]: [ViewMut<T>; 1]) {
        norm.set(0, 0, (self.0)());
    }

    fn record(call: Call<'_, Self, T, 1, 1>) -> Kept<T> {
        Kept { x: call.inputs[0].save(), norm: call.run().1[0].values.get(0, 0) }
    }

    fn forward(kept: &Kept<T>, [dx]: [Option<View<T>>; 1], [slope]: [ViewMut<T>; 1]) -> Outcome {
        let (x, mut sum) = (kept.x.view(), 0.0);
        if let Some(dx) = dx.filter(|_| kept.norm != T::ZERO) {
            for row in 0..x.rows() {
                sum += (x.get(row, 0) / kept.norm * dx.get(row, 0)).widen();
            }
        }
        let outcome = kept.outcome(dx.is_some());
        slope.set(0, 0, if outcome.is_ok() { T::narrow(sum) } else { T::NAN });
        outcome
    }

    fn reverse(kept: &Kept<T>, [dx]: [Option<ViewMut<T>>; 1], [slope]: [ViewMut<T>; 1]) -> Outcome {
        let (x, seed) = (kept.x.view(), slope.get(0, 0));
        if let Some(dx) = dx.filter(|_| kept.norm != T::ZERO) {
            (0..x.rows()).for_each(|row| dx.add(row, 0, x.get(row, 0) / kept.norm * seed));
        }
        slope.set(0, 0, T::ZERO);
        kept.outcome(dx.is_some())
    }
}

impl<T: Real> Kept<T> {
    /// A slope of zero at the kink is right for the norm's square, but not to second order.
    fn outcome(&self, is_active: bool) -> Outcome {
        let x = self.x.view();
        // Some libraries give zero for any vector whose increment is not positive.
        let is_kink = self.norm == T::ZERO && x.rows() > 0 && x.is_zero();
        if is_active && is_kink && is_differentiated() { Err(Undefined(AT_ZERO)) } else { Ok(()) }
    }
}
