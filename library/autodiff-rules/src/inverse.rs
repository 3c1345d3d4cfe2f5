//! The inverse `p` of a matrix of any shape and full rank. What stands behind `seam::inverse`.
//!
//! If `a` is square, `dp = -p da p`. If it is tall, `p pᵀ daᵀ (1 - a p)` is added. Neither needs the
//! singular values to differ.

use super::dense::{add_product, block, times};
use super::real::Real;
use super::seam::Part::Whole;
use super::seam::inverse::Rules;
use super::seam::{Kernel, Run};

use autodiff::{
    Call, Dense, Operation, Outcome, Saved, Undefined, View, ViewMut, apply, is_differentiated,
};

const SINGULAR: &str = "what a failed inversion left behind\n\
    help: the matrix is singular; test whether the inversion succeeded";

stand_behind!("inverse");

pub const fn rules<T: Real>() -> Rules<T> {
    Rules {
        invert: |a, p, kernel, run| {
            let is_wide = a.shape[0] < a.shape[1];
            let (a, p) = if is_wide { (a.transposed(), p.transposed()) } else { (a, p) };
            let mut operation = Inverse { kernel, run, exists: false };
            // SAFETY: the closure becomes an unsafe function, whose caller keeps the seam's contract.
            unsafe { apply(&mut operation, [a.view()], [p.view_mut()]) };
            operation.exists
        },
    }
}

/// For a matrix that is not wide.
pub struct Inverse<'a, T> {
    pub kernel: Kernel<T>,
    pub run: Run<'a, bool>,
    /// What `run` said.
    pub exists: bool,
}

pub struct Kept<T: 'static> {
    kernel: Kernel<T>,
    p: Saved<T>,
    /// Only a tall matrix is needed again.
    a: Option<Saved<T>>,
}

// SAFETY: `run` has promised the same, and the rules touch only their arguments.
unsafe impl<T: Real> Operation<T, 1, 1> for Inverse<'_, T> {
    type Kept = Option<Kept<T>>;

    fn run(&mut self, _: [View<T>; 1], _: [ViewMut<T>; 1]) {
        self.exists = (self.run)();
    }

    fn record(call: Call<'_, Self, T, 1, 1>) -> Self::Kept {
        let [a] = call.inputs;
        let (&mut Inverse { kernel, exists, .. }, [p]) = call.run();
        let is_tall = a.values.rows() > a.values.columns();
        exists.then(|| Kept { kernel, p: p.save(), a: is_tall.then(|| a.save()) })
    }

    fn forward(kept: &Self::Kept, [da]: [Option<View<T>>; 1], [dp]: [ViewMut<T>; 1]) -> Outcome {
        dp.fill_with(|_, _| T::ZERO);
        let Some(da) = da.filter(|it| is_differentiated() || !it.is_zero()) else { return Ok(()) };
        let Some(kept) = kept else {
            dp.fill_with(|_, _| T::NAN);
            return Err(Undefined(SINGULAR));
        };
        let p = kept.p.view();
        kept.add(dp, -T::ONE, times(kept.kernel, p, da).view(), p);
        if let Some(a) = &kept.a {
            kept.add_outside(dp, a.view(), da.transposed());
        }
        Ok(())
    }

    fn reverse(kept: &Self::Kept, [da]: [Option<ViewMut<T>>; 1], [dp]: [ViewMut<T>; 1]) -> Outcome {
        match (kept, da) {
            (Some(kept), Some(da)) => {
                let turned = kept.p.view().transposed();
                kept.add(da, -T::ONE, turned, times(kept.kernel, *dp, turned).view());
                if let Some(a) = &kept.a {
                    kept.add_outside(da.transposed(), a.view(), *dp);
                }
            }
            (None, Some(_)) => block(dp, Whole, SINGULAR)?,
            (_, None) => {}
        }
        dp.fill_with(|_, _| T::ZERO);
        Ok(())
    }
}

impl<T: Real> Kept<T> {
    /// Adds `p pᵀ x (1 - a p)`. That map is its own transpose, so it serves both modes.
    fn add_outside(&self, sum: ViewMut<T>, a: View<T>, x: View<T>) {
        let (p, outside) = (self.p.view(), Dense::copy_of(x));
        self.add(outside.view_mut(), -T::ONE, times(self.kernel, x, a).view(), p);
        self.add(sum, T::ONE, times(self.kernel, p, p.transposed()).view(), outside.view());
    }

    fn add(&self, sum: ViewMut<T>, alpha: T, a: View<T>, b: View<T>) {
        add_product(self.kernel, (sum, Whole), alpha, (a, Whole), (b, Whole));
    }
}
