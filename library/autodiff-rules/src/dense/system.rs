//! `b = a⁻¹ b`, for a matrix that has been factorised. With `x` for the result, `dx = a⁻¹ (db - da x)`.
//! That costs far less than the derivative of the factors.
//!
//! A tall `a` stands for the symmetric `[1 a; aᵀ 0]`. That takes the residual and the solution of least
//! squares to the right-hand side and zeros.

use alloc::vec::Vec;

use super::parts::transposed;
use super::product::{add_adjoint, add_product};
use crate::real::Real;
use crate::seam::Part::Whole;
use crate::seam::dense::Solver;
use crate::seam::{Kernel, Part, Run, Strided};
use autodiff::{Call, Operation, Outcome, Saved, View, ViewMut, apply, is_differentiated};

/// Its inputs are the matrix, of which only the derivatives count, and then its factors.
pub struct System<'a, 'r, T> {
    pub part: Part,
    pub is_transposed: bool,
    pub orders: [&'a [usize]; 2],
    pub solver: Solver<T>,
    pub kernel: Kernel<T>,
    pub run: Option<Run<'r>>,
}

pub struct Kept<T: 'static> {
    part: Part,
    is_transposed: bool,
    orders: [Vec<usize>; 2],
    solver: Solver<T>,
    kernel: Kernel<T>,
    /// Only an enclosing derivative needs it.
    a: Option<Saved<T>>,
    factors: [Saved<T>; 3],
    /// Only an active `a` needs it.
    x: Option<Saved<T>>,
}

// SAFETY: `run` and the solver have promised the same, and the rules touch only their arguments.
unsafe impl<T: Real> Operation<T, 4, 1> for System<'_, '_, T> {
    type Kept = Kept<T>;

    const CONSTANTS: usize = 3;

    fn run(&mut self, [_, factors @ ..]: [View<T>; 4], [b]: [ViewMut<T>; 1]) {
        let (factors, b) = (factors.map(Strided::of), Strided::of(*b));
        match &mut self.run {
            Some(run) => run(),
            // SAFETY: these are the factors that came with the solver, or copies of them.
            None => unsafe { (self.solver)(factors, self.orders, b, self.is_transposed) },
        }
    }

    fn record(call: Call<'_, Self, T, 4, 1>) -> Kept<T> {
        let [a, factors @ ..] = call.inputs;
        let (&mut System { part, is_transposed, orders, solver, kernel, .. }, [x]) = call.run();
        Kept {
            part,
            is_transposed,
            orders: orders.map(<[usize]>::to_vec),
            solver,
            kernel,
            a: is_differentiated().then(|| a.save()),
            factors: factors.map(|it| it.save()),
            x: a.is_active.then(|| x.save()),
        }
    }

    fn forward(kept: &Kept<T>, [da, ..]: [Option<View<T>>; 4], [db]: [ViewMut<T>; 1]) -> Outcome {
        if let Some(da) = da {
            kept.each_block(da, db, |is_transposed, db, x| {
                let da = if is_transposed { transposed((da, kept.part)) } else { (da, kept.part) };
                add_product(kept.kernel, (db, Whole), -T::ONE, da, (x, Whole));
            });
        }
        kept.solve(kept.is_transposed, db);
        Ok(())
    }

    fn reverse(
        kept: &Kept<T>,
        [da, ..]: [Option<ViewMut<T>>; 4],
        [db]: [ViewMut<T>; 1],
    ) -> Outcome {
        kept.solve(!kept.is_transposed, db);
        if let Some(da) = da {
            kept.each_block(*da, db, |is_transposed, db, x| {
                let (left, right) = if is_transposed { (x, *db) } else { (*db, x) };
                add_adjoint(kept.kernel, (da, kept.part), -T::ONE, left, right.transposed());
            });
        }
        Ok(())
    }
}

impl<T: Real> Kept<T> {
    /// Visits each place that `a` has in the system: whether it is transposed there, the rows of `b`
    /// beside it, and those of `x` that it multiplies.
    fn each_block(&self, a: View<T>, b: ViewMut<T>, visit: impl Fn(bool, ViewMut<T>, View<T>)) {
        let Some(x) = self.x.as_ref().map(Saved::view).filter(|_| a.columns() > 0) else { return };
        let (all, upper, lower) = (0..b.columns(), 0..a.rows(), a.rows()..b.rows());
        if lower.is_empty() {
            return visit(self.is_transposed, b, x);
        }
        visit(false, b.block(upper.clone(), all.clone()), x.block(lower.clone(), all.clone()));
        visit(true, b.block(lower, all.clone()), x.block(upper, all));
    }

    fn solve(&self, is_transposed: bool, b: ViewMut<T>) {
        let (&Kept { part, solver, kernel, .. }, [rows, columns]) = (self, &self.orders);
        let a = self.a.as_ref().map_or(View::by_columns(&[], 0, 0), Saved::view);
        let [first, second, third] = self.factors.each_ref().map(Saved::view);
        let orders = [&rows[..], &columns[..]];
        let mut system = System { part, is_transposed, orders, solver, kernel, run: None };
        apply(&mut system, [a, first, second, third], [b]);
    }
}
