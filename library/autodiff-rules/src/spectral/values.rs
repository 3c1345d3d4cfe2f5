//! What is left to do for the values of a decomposition, if some are tied or zero.
//!
//! A function that treats tied values alike is smooth, and gets its slopes from any basis of their
//! space. Any other function has a kink, which only the adjoints show.

use super::curvature::{Curvature, Space, TWICE};
use super::spectrum::{Spectrum, largest, moves};
use super::vectors::{REPEATED_EIGENVALUE, REPEATED_SINGULAR_VALUE};
use crate::dense::block;
use crate::real::Real;
use crate::seam::Part::Whole;
use crate::seam::{Kernel, Part};
use autodiff::__private::is_differentiated;
use autodiff::{Call, Operation, Outcome, Saved, Undefined, View, ViewMut, apply};

const UNEQUAL: &str = "a result that treats equal eigenvalues or singular values differently\n\
    help: it has a kink there; start where the values differ";
const ZERO: &str = "a singular value of zero\n\
    help: it has a kink there; start from a matrix of full rank, or use its square";

/// Its inputs are the matrix and its vectors on either side. It leaves the values as they are.
pub struct Values<T> {
    pub part: Part,
    pub kernel: Kernel<T>,
    pub uses_vectors: bool,
    /// Whether a derivative within the one that meets it has met it too.
    pub is_nested: bool,
}

pub struct Kept<T: 'static> {
    space: Space<T>,
    /// The matrix and its values, for an enclosing derivative.
    operands: Option<[Saved<T>; 2]>,
    uses_vectors: bool,
    is_nested: bool,
}

// SAFETY: it touches only its operands.
unsafe impl<T: Real> Operation<T, 3, 1> for Values<T> {
    type Kept = Kept<T>;

    fn run(&mut self, _: [View<T>; 3], _: [ViewMut<T>; 1]) {}

    fn record(call: Call<'_, Self, T, 3, 1>) -> Kept<T> {
        let is_nested = core::mem::replace(&mut call.operation.is_nested, true);
        let [a, u, v] = call.inputs;
        let (&mut Values { part, kernel, uses_vectors, .. }, [s]) = call.run();
        let spectrum = Spectrum::new(s.values, !part.is_symmetric());
        let space = Space { part, kernel, spectrum, vectors: [u.save(), v.save()] };
        let operands = is_differentiated().then(|| [a.save(), s.save()]);
        Kept { space, operands, uses_vectors, is_nested }
    }

    /// If all values are equal, no vector has a derivative. Zeros among their entries could hide that.
    fn judge(kept: &Kept<T>) -> Outcome {
        let count = kept.space.spectrum.count();
        let is_hopeless = kept.uses_vectors && count > 1 && kept.equals(0) == count;
        if is_hopeless { Err(Undefined(kept.repeated())) } else { Ok(()) }
    }

    fn forward(kept: &Kept<T>, [da, ..]: [Option<View<T>>; 3], [ds]: [ViewMut<T>; 1]) -> Outcome {
        let Some(da) = da.filter(|_| moves(da)) else { return Ok(()) };
        let mut outcome = Ok(());
        if kept.is_nested && !is_differentiated() {
            kept.space.split_ties(da, ds);
            // The derivative within may have refused, by a NaN that only shows in this one's result.
            outcome = Err(Undefined(TWICE));
        }
        for at in 0..ds.rows() {
            let is_lost = is_differentiated() && kept.space.spectrum.is_tied(at);
            if let Some(why) = kept.objection(at).or(is_lost.then_some(TWICE)) {
                ds.set(at, 0, T::NAN);
                outcome = Err(Undefined(why));
            }
        }
        outcome
    }

    fn reverse(
        kept: &Kept<T>,
        [da, ..]: [Option<ViewMut<T>>; 3],
        [ds]: [ViewMut<T>; 1],
    ) -> Outcome {
        let (Some(da), Space { part, kernel, spectrum, vectors }) = (da, &kept.space) else {
            return Ok(());
        };
        let allowed = T::EPSILON.sqrt() * largest(*ds);
        for at in 0..ds.rows() {
            let is_lost = kept.is_nested && spectrum.is_tied(at);
            if let Some(why) = kept.objection(at).or(is_lost.then_some(TWICE)) {
                block(ds.block(at..at + 1, 0..1), Whole, why)?;
            }
            // Values that differ at all take the slopes of the path taken, as in `max`.
            let mut equal = (0..at).filter(|&other| spectrum.value(other) == spectrum.value(at));
            if equal.any(|other| (ds.get(other, 0) - ds.get(at, 0)).abs() > allowed) {
                return Err(Undefined(if kept.uses_vectors { kept.repeated() } else { UNEQUAL }));
            }
        }
        if let Some([a, s]) = &kept.operands {
            let inputs = [a.view(), *ds, s.view(), vectors[0].view(), vectors[1].view()];
            apply(&mut Curvature { part: *part, kernel: *kernel }, inputs, [da]);
        }
        Ok(())
    }
}

impl<T: Real> Kept<T> {
    fn objection(&self, at: usize) -> Option<&'static str> {
        let spectrum = &self.space.spectrum;
        if spectrum.vanishes(at) {
            return Some(ZERO);
        }
        // In `v f(s) vᵀ`, a zero of `f` hides that the vectors have no derivative, since zero times
        // NaN counts as zero. So the values are refused too.
        (self.uses_vectors && self.equals(at) > 1).then(|| self.repeated())
    }

    /// How many values equal this one, itself included.
    fn equals(&self, at: usize) -> usize {
        let spectrum = &self.space.spectrum;
        (0..spectrum.count()).filter(|&other| spectrum.value(other) == spectrum.value(at)).count()
    }

    fn repeated(&self) -> &'static str {
        if self.space.part.is_symmetric() { REPEATED_EIGENVALUE } else { REPEATED_SINGULAR_VALUE }
    }
}
