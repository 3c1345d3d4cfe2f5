//! `b = a⁻¹ b`, for a matrix that has just been factorised. With `x` for the result,
//! `dx = a⁻¹ (db - da x)`. That costs far less than the derivative of the factors.

use alloc::vec::Vec;

use autodiff::{Call, Operation, Outcome, Saved, View, ViewMut, apply};

use super::kernel::kernel;
use super::pivots::exchange;
use crate::Real;
use crate::dense::{Factor, add_product, solve, transposed};
use crate::seam::Part::{UnitLower, Upper, Whole};
use crate::seam::Run;

/// Its input holds the values of the LU factors, but still the derivatives of the matrix.
pub struct System<'a> {
    pub partners: &'a [usize],
    pub is_transposed: bool,
    pub run: Option<Run<'a>>,
}

pub struct Kept<T: 'static> {
    partners: Vec<usize>,
    is_transposed: bool,
    a: Saved<T>,
    x: Saved<T>,
}

// SAFETY: `run` has promised the same, and the rules touch only their arguments.
unsafe impl<T: Real> Operation<T, 1, 1> for System<'_> {
    type Kept = Kept<T>;

    fn run(&mut self, [a]: [View<T>; 1], [b]: [ViewMut<T>; 1]) {
        match &mut self.run {
            Some(run) => run(),
            None => substitute(a, self.partners, self.is_transposed, b),
        }
    }

    fn record(call: Call<'_, Self, T, 1, 1>) -> Kept<T> {
        let a = call.inputs[0].save();
        let (&mut System { partners, is_transposed, .. }, [x]) = call.run();
        Kept { partners: partners.to_vec(), is_transposed, a, x: x.save() }
    }

    fn forward(kept: &Kept<T>, [da]: [Option<View<T>>; 1], [db]: [ViewMut<T>; 1]) -> Outcome {
        if let Some(da) = da {
            let da = if kept.is_transposed { da.transposed() } else { da };
            add_product(kernel(), (db, Whole), -T::ONE, (da, Whole), (kept.x.view(), Whole));
        }
        kept.solve(kept.is_transposed, db);
        Ok(())
    }

    fn reverse(kept: &Kept<T>, [da]: [Option<ViewMut<T>>; 1], [db]: [ViewMut<T>; 1]) -> Outcome {
        kept.solve(!kept.is_transposed, db);
        if let Some(da) = da {
            let da = if kept.is_transposed { da.transposed() } else { da };
            let x = (kept.x.view().transposed(), Whole);
            add_product(kernel(), (da, Whole), -T::ONE, (*db, Whole), x);
        }
        Ok(())
    }
}

impl<T: Real> Kept<T> {
    fn solve(&self, is_transposed: bool, b: ViewMut<T>) {
        let mut system = System { partners: &self.partners, is_transposed, run: None };
        apply(&mut system, [self.a.view()], [b]);
    }
}

/// Solves with LU factors. A derivative that sees this passes through those.
pub fn substitute<T: Real>(
    factors: View<T>,
    partners: &[usize],
    is_transposed: bool,
    b: ViewMut<T>,
) {
    let (lower, upper): (Factor<T>, Factor<T>) = ((factors, UnitLower), (factors, Upper));
    if is_transposed {
        solve(kernel(), transposed(upper), b);
        solve(kernel(), transposed(lower), b);
        exchange(partners, b, true);
    } else {
        exchange(partners, b, false);
        solve(kernel(), lower, b);
        solve(kernel(), upper, b);
    }
}
