//! `b = a⁻¹ b`, for a triangular `a`. With `x` for the result, `dx = a⁻¹ (db - da x)`.

use super::parts::{Factor, spell_out, transposed};
use super::product::add_product;
use super::values;
use crate::real::Real;
use crate::seam::{Kernel, Part, Run};
use autodiff::{Call, Links, Operation, Outcome, Saved, View, ViewMut, apply};

pub struct Solve<'a, T> {
    pub part: Part,
    pub kernel: Kernel<T>,
    pub run: Option<Run<'a>>,
}

pub struct Kept<T: 'static> {
    part: Part,
    kernel: Kernel<T>,
    a: Saved<T>,
    /// Only an active `a` needs it.
    x: Option<Saved<T>>,
}

/// `b = a⁻¹ b`, as an operation to any derivative that sees it.
pub fn solve<T: Real>(kernel: Kernel<T>, (a, part): Factor<T>, b: ViewMut<T>) {
    apply(&mut Solve { part, kernel, run: None }, [a], [b]);
}

// SAFETY: `run` has promised the same, and the rules touch only their arguments.
unsafe impl<T: Real> Operation<T, 1, 1> for Solve<'_, T> {
    type Kept = Kept<T>;

    fn run(&mut self, [a]: [View<T>; 1], [b]: [ViewMut<T>; 1]) {
        match &mut self.run {
            Some(run) => run(),
            None => values::substitute(self.kernel, (a, self.part), b),
        }
    }

    fn record(call: Call<'_, Self, T, 1, 1>) -> Kept<T> {
        let (a, is_active) = (call.inputs[0].save(), call.inputs[0].is_active);
        let (&mut Solve { part, kernel, .. }, [x]) = call.run();
        Kept { part, kernel, a, x: is_active.then(|| x.save()) }
    }

    fn forward(kept: &Kept<T>, [da]: [Option<View<T>>; 1], [db]: [ViewMut<T>; 1]) -> Outcome {
        if let Some((da, x)) = da.zip(kept.x.as_ref()) {
            let (da, x) = ((da, kept.part.of_tangent()), (x.view(), Part::Whole));
            add_product(kept.kernel, (db, Part::Whole), -T::ONE, da, x);
        }
        solve(kept.kernel, (kept.a.view(), kept.part), db);
        Ok(())
    }

    fn reverse(kept: &Kept<T>, [da]: [Option<ViewMut<T>>; 1], [db]: [ViewMut<T>; 1]) -> Outcome {
        solve(kept.kernel, transposed((kept.a.view(), kept.part)), db);
        if let Some((da, x)) = da.zip(kept.x.as_ref()) {
            let x = (x.view().transposed(), Part::Whole);
            add_product(kept.kernel, (da, kept.part), -T::ONE, (*db, Part::Whole), x);
        }
        Ok(())
    }

    /// An unknown depends on the equations up to its own.
    fn structure(
        &self,
        links: &mut Links,
        _: [View<T>; 1],
        [a]: [Option<View<T>>; 1],
        [b]: [ViewMut<T>; 1],
    ) {
        let (a, size) = (a.map(|a| spell_out((a, self.part.of_tangent()))), b.rows());
        let (mut coefficients, mut previous) = (T::ZERO, None);
        for step in 0..size {
            let i = if self.part.is_lower() { step } else { size - 1 - step };
            let row =
                a.as_ref().map_or(T::ZERO, |a| links.sum_of(a.view().block(i..i + 1, 0..size)));
            coefficients = links.sum(coefficients, row);
            let inverse = links.curve(coefficients);
            for j in 0..b.columns() {
                let known = links.sum(b.get(i, j), previous.map_or(T::ZERO, |it| b.get(it, j)));
                b.set(i, j, links.product(inverse, known));
            }
            previous = Some(i);
        }
    }
}
