//! What is left to do for a decomposition, if some values are tied or zero.
//!
//! A function that treats tied values alike is smooth, and gets its slopes from any basis of their
//! space. Any other function of the values has a kink, which only the adjoints show. If the program
//! uses vectors too, those of a tie are turned, so that the values show what the result needs of them.

use core::cell::Cell;

use super::curvature::{Curvature, TWICE};
use super::invariance::complete;
use super::space::Space;
use super::spectrum::{Spectrum, largest, moves, spread, tolerance};
use super::vectors::{ARBITRARY, repeated};
use crate::dense::block;
use crate::real::Real;
use crate::seam::Part::Whole;
use crate::seam::{Kernel, Part, Strided};
use autodiff::{
    Call, Operation, Outcome, Saved, Undefined, View, ViewMut, apply, is_differentiated,
};

const UNEQUAL: &str = "a result that treats equal eigenvalues or singular values differently\n\
    help: it has a kink there; start where the values differ";
const ZERO: &str = "a singular value of zero\n\
    help: it has a kink there; start from a matrix of full rank, or use its square";

/// Its input is the matrix. Its outputs are those of the decomposition, which it leaves as they are.
pub struct Ties<T> {
    pub part: Part,
    pub kernel: Kernel<T>,
    /// Whether the result may depend on the vectors of either side.
    pub is_used: [bool; 2],
    /// Zeros, with a row and a column for each value. Forward mode writes its bases here.
    pub chosen: Strided<T>,
    /// Whether a derivative within the one that meets it has met it too.
    pub is_nested: bool,
}

pub struct Kept<T: 'static> {
    space: Space<T>,
    /// The matrix and its values, for an enclosing derivative.
    operands: Option<[Saved<T>; 2]>,
    is_used: [bool; 2],
    /// It is valid only until the forward rules have run.
    chosen: Strided<T>,
    /// Whether an earlier direction of the batch has chosen the bases.
    has_chosen: Cell<bool>,
    is_nested: bool,
}

// SAFETY: apart from its operands it writes only `chosen`, which holds constants for `Vectors`.
unsafe impl<T: Real> Operation<T, 1, 3> for Ties<T> {
    type Kept = Kept<T>;

    fn run(&mut self, _: [View<T>; 1], _: [ViewMut<T>; 3]) {}

    fn record(call: Call<'_, Self, T, 1, 3>) -> Kept<T> {
        let is_nested = core::mem::replace(&mut call.operation.is_nested, true);
        let [a] = call.inputs;
        let (&mut Ties { part, kernel, is_used, chosen, .. }, [s, u, v]) = call.run();
        let spectrum = Spectrum::new(s.values, !part.is_symmetric());
        let vectors = [u.save(), if part.is_symmetric() { u } else { v }.save()];
        let space = Space { part, kernel, spectrum, vectors };
        let operands = is_differentiated().then(|| [a.save(), s.save()]);
        Kept { space, operands, is_used, chosen, has_chosen: Cell::new(false), is_nested }
    }

    fn forward(kept: &Kept<T>, [da]: [Option<View<T>>; 1], [ds, ..]: [ViewMut<T>; 3]) -> Outcome {
        let Some(da) = da.filter(|_| moves(da)) else { return Ok(()) };
        let mut outcome = if is_differentiated() { Ok(()) } else { kept.split(da, ds) };
        for at in 0..ds.rows() {
            if let Some(why) = kept.objection(at, is_differentiated()) {
                ds.set(at, 0, T::NAN);
                outcome = Err(Undefined(why));
            }
        }
        outcome
    }

    fn reverse(kept: &Kept<T>, [da]: [Option<ViewMut<T>>; 1], outputs: [ViewMut<T>; 3]) -> Outcome {
        let (Some(da), Space { part, kernel, spectrum, vectors }) = (da, &kept.space) else {
            return Ok(());
        };
        let [ds, du, dv] = outputs;
        for at in 0..ds.rows() {
            if let Some(why) = kept.objection(at, kept.is_nested) {
                block(ds.block(at..at + 1, 0..1), Whole, why)?;
            }
        }
        let why = repeated(!part.is_symmetric());
        if !is_differentiated() && kept.uses_vectors() && !kept.is_nested {
            let mut ties = spectrum.regular_ties();
            let is_known = ties.all(|tie| complete(&kept.space, &tie, da, outputs));
            return if is_known { Ok(()) } else { Err(Undefined(why)) };
        }
        for at in (0..ds.rows()).filter(|&at| spectrum.is_tied(at)) {
            block(du.block(0..du.rows(), at..at + 1), Whole, why)?;
            if !part.is_symmetric() {
                block(dv.block(0..dv.rows(), at..at + 1), Whole, why)?;
            }
        }
        // Values that differ at all take the slopes of the path taken, as in `max`.
        let allowed = T::EPSILON.sqrt() * largest(*ds);
        if spectrum.equals().any(|equal| spread(&equal, |at| ds.get(at, 0)) > allowed) {
            return Err(Undefined(UNEQUAL));
        }
        if let Some([a, s]) = &kept.operands {
            let inputs = [a.view(), *ds, s.view(), vectors[0].view(), vectors[1].view()];
            apply(&mut Curvature { part: *part, kernel: *kernel }, inputs, [da]);
        }
        Ok(())
    }
}

impl<T: Real> Kept<T> {
    fn uses_vectors(&self) -> bool {
        self.is_used != [false; 2]
    }

    /// Why a value has no derivative. Tied ones have none if they are `out_of_order`: the derivatives
    /// are nested in another way than forward over reverse.
    fn objection(&self, at: usize, out_of_order: bool) -> Option<&'static str> {
        let Space { part, spectrum, vectors, .. } = &self.space;
        let is_arbitrary = |side: usize| {
            self.is_used[side] && spectrum.is_arbitrary(vectors[side].view().rows(), at)
        };
        let is_twice = self.is_nested || is_differentiated();
        if spectrum.vanishes(at) {
            Some(ZERO)
        } else if is_arbitrary(0) || is_arbitrary(1) {
            Some(ARBITRARY)
        } else if spectrum.is_tied(at) && is_twice && self.uses_vectors() {
            Some(repeated(!part.is_symmetric()))
        } else {
            (spectrum.is_tied(at) && out_of_order).then_some(TWICE)
        }
    }

    /// Gives tied values the tangents with which they come apart.
    fn split(&self, da: View<T>, ds: ViewMut<T>) -> Outcome {
        let space @ Space { spectrum, .. } = &self.space;
        let lose = |tie: &[usize]| tie.iter().for_each(|&at| ds.set(at, 0, T::NAN));
        if self.is_nested {
            for tie in spectrum.ties() {
                if spectrum.is_close(&tie) {
                    space.split(&tie, da).assign(&tie, ds)
                } else {
                    lose(&tie)
                }
            }
            // The derivative within may have refused, by a NaN that only shows in this one's result.
            return Err(Undefined(TWICE));
        }
        if !self.uses_vectors() {
            spectrum.equals().for_each(|equal| space.split(&equal, da).assign(&equal, ds));
            return Ok(());
        }
        // The tangents belong to one basis, which the vectors take. A later direction would need its own.
        // It gets NaN, and the generic basis then carries that wherever the first one's tangents go.
        // SAFETY: the caller of the operation waits, and has no reference to the entries.
        let (chosen, is_first) = (unsafe { self.chosen.view_mut() }, !self.has_chosen.get());
        let mut outcome = Ok(());
        for tie in spectrum.regular_ties() {
            let split = spectrum.is_close(&tie).then(|| space.split(&tie, da));
            let block = [tie.len(); 2];
            match split {
                Some(split) if split.speed() <= tolerance(split.slopes.view()) => {
                    split.assign(&tie, ds)
                }
                Some(split) if is_first => {
                    self.has_chosen.set(true);
                    Whole.each(block, |i, j| {
                        chosen.set(tie[i], tie[j], split.basis.view().get(i, j))
                    });
                    split.assign(&tie, ds);
                }
                _ => {
                    Whole.each(block, |i, j| chosen.set(tie[i], tie[j], T::ZERO));
                    lose(&tie);
                    outcome = Err(Undefined(repeated(!space.part.is_symmetric())));
                }
            }
        }
        outcome
    }
}
