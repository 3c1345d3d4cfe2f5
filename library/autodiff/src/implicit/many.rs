//! Any number of unknowns: the solve with the Jacobian is an operation, whose derivatives are solves.
//!
//! The linear algebra runs unseen, so it adds nothing to the time that a derivative takes to build.

use alloc::boxed::Box;
use alloc::rc::Rc;
use alloc::vec;
use alloc::vec::Vec;
use core::mem::transmute;

use super::linear::{Accuracy, Idle, Jacobian, Product};
use super::unseen::{depth, probed, solved, unseen};
use super::verdict::{Caller, Fault, judge, largest};
use super::{entries, slopes};
use crate::operation::{Call, Operation, Outcome, View, ViewMut, apply};
use crate::{Differentiable, stop_gradient};

#[inline]
pub fn root<X: Differentiable>(
    solve: impl FnOnce() -> X,
    residual: &impl Fn(&X) -> X,
    caller: Caller,
) -> X {
    let mut solution = solved(solve);
    let mut jacobian = None;
    for _ in 0..depth() {
        let mut values = listed(&residual(&solution), entries::measure(&solution).0, caller);
        // The residual's derivatives run unseen. They write what it does, so this speaks for them.
        probed(|| drop(residual(&solution)));
        let slope = Slope { residual, solution: &solution };
        // SAFETY: apart from what has been probed, it writes only its own memory.
        let prepare = || unsafe { unseen(|| slope.prepare(&values, caller)) };
        let jacobian = jacobian.get_or_insert_with(prepare).clone();
        values.iter_mut().for_each(|value| *value -= stop_gradient(*value));
        // SAFETY: `Solve` uses the pointer only until `apply` returns.
        let slope = Some(unsafe { transmute::<&dyn Product, *const dyn Product>(&slope) });
        let mut solve = Solve { jacobian, is_transposed: false, slope };
        apply(&mut solve, [], [ViewMut::vector(&mut values)]);
        entries::update(&mut solution, |at, old| old - values[at]);
    }
    solution
}

/// The floats of `value`, which must be as many as the `unknowns`.
#[inline]
fn listed<X: Differentiable>(value: &X, unknowns: usize, caller: Caller) -> Vec<f64> {
    let equations = entries::measure(value).0;
    if equations != unknowns {
        Fault::Counts { unknowns, equations }.raise(caller);
    }
    let mut list = vec![0.0; unknowns];
    entries::read(value, &mut list);
    list
}

/// Multiplies by the Jacobian, for as long as the residual can be called.
struct Slope<'a, X, R> {
    residual: &'a R,
    solution: &'a X,
}

impl<X: Differentiable, R: Fn(&X) -> X> Slope<'_, X, R> {
    fn point(&self) -> Vec<f64> {
        let mut point = vec![0.0; entries::measure(self.solution).0];
        entries::read(self.solution, &mut point);
        point
    }

    fn at(&self, point: &[f64], direction: &[f64]) -> Vec<f64> {
        let mut slope = vec![0.0; point.len()];
        entries::read(
            &slopes::forward(self.residual, self.solution, point, direction).1,
            &mut slope,
        );
        slope
    }

    /// Makes the Jacobian ready for solves, and judges the solution, where the residual is `value`.
    fn prepare(&self, value: &[f64], caller: Caller) -> Shared {
        let (point, epsilon) = (self.point(), entries::measure(self.solution).1);
        if !(largest(&point).is_finite() && largest(value).is_finite()) {
            Fault::ValueNotFinite.raise(caller);
        }
        let pullback: Box<dyn Product> =
            Box::new(Pullback(slopes::reverse(self.residual, self.solution, &point)));
        // SAFETY: only its type mentions the residual's borrows.
        let pullback = unsafe { transmute::<Box<dyn Product>, Box<dyn Product>>(pullback) };
        let jacobian = Jacobian::new(point.len(), epsilon, self, pullback, caller);
        let solve = |it: Vec<f64>| jacobian.solve(it, false, Accuracy::Rough, Some(self));
        judge(&point, value.to_vec(), epsilon, solve, |point, direction| self.at(point, direction))
            .unwrap_or_else(|fault| fault.raise(caller));
        Shared(Rc::into_raw(Rc::new(jacobian)))
    }
}

impl<X: Differentiable, R: Fn(&X) -> X> Product for Slope<'_, X, R> {
    fn times(&self, vector: Vec<f64>, _: Idle) -> Vec<f64> {
        self.at(&self.point(), &vector)
    }
}

struct Pullback<P>(P);

impl<P: Fn(&Vec<f64>) -> Vec<f64>> Product for Pullback<P> {
    fn times(&self, vector: Vec<f64>, _: Idle) -> Vec<f64> {
        (self.0)(&vector)
    }
}

/// An `Rc` that no derivative looks into.
struct Shared(*const Jacobian);

impl Clone for Shared {
    #[inline]
    fn clone(&self) -> Self {
        let jacobian = self.0;
        // SAFETY: the pointer is that of a live `Rc`, which was made unseen.
        unsafe { unseen(move || Rc::increment_strong_count(jacobian)) };
        Self(jacobian)
    }
}

impl Drop for Shared {
    #[inline]
    fn drop(&mut self) {
        let jacobian = self.0;
        // SAFETY: as for `clone`, and this gives up one count.
        unsafe { unseen(move || Rc::decrement_strong_count(jacobian)) }
    }
}

/// Multiplies a vector, in place, by the inverse of the Jacobian or of its transpose.
#[derive(Clone)]
struct Solve {
    jacobian: Shared,
    is_transposed: bool,
    /// Valid while this is being applied, which is when the forward rule runs.
    slope: Option<*const dyn Product>,
}

// SAFETY: the Jacobian is constant. What its products write has been probed.
unsafe impl Operation<f64, 0, 1> for Solve {
    type Kept = Self;

    fn run(&mut self, []: [View<f64>; 0], [vector]: [ViewMut<f64>; 1]) {
        // SAFETY: the count keeps the Jacobian alive, and this is being applied.
        let (jacobian, slope) = unsafe { (&*self.jacobian.0, self.slope.map(|it| &*it)) };
        let given = (0..vector.rows()).map(|row| vector.get(row, 0)).collect();
        let solved = jacobian.solve(given, self.is_transposed, Accuracy::Full, slope);
        // Adding zero leaves no negative zero, whose subtraction could change the solution's sign.
        vector.fill_with(|row, _| solved[row] + 0.0);
    }

    fn record(call: Call<'_, Self, f64, 0, 1>) -> Self {
        call.run().0.clone()
    }

    fn forward(kept: &Self, []: [Option<View<f64>>; 0], tangent: [ViewMut<f64>; 1]) -> Outcome {
        apply(&mut kept.clone(), [], tangent);
        Ok(())
    }

    fn reverse(kept: &Self, []: [Option<ViewMut<f64>>; 0], adjoint: [ViewMut<f64>; 1]) -> Outcome {
        let (jacobian, is_transposed) = (kept.jacobian.clone(), !kept.is_transposed);
        apply(&mut Self { jacobian, is_transposed, slope: None }, [], adjoint);
        Ok(())
    }
}
