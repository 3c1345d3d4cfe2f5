//! The smooth part of `a = u diag(s) vᵀ`, for an `a` that is not wide.
//!
//! With `m = uᵀ da v`, `ds` is the diagonal of `m`. The rest of `m` turns the vectors: its symmetric
//! part turns `u` and `v` alike, by `m_ij / (s_j - s_i)`, and its skew part turns them against each
//! other, by `m_ij / (s_j + s_i)`. Vectors of tied values are not turned alike. If `a` is tall, what
//! lies outside the first columns of `u` moves them by `da v / s`.

use super::spectrum::{Spectrum, is_doubtful, largest, moves};
use crate::dense::{Factor, add_adjoint, add_product, block, times};
use crate::real::Real;
use crate::seam::Part::Whole;
use crate::seam::{Kernel, Part};
use autodiff::{Call, Dense, Operation, Outcome, Saved, Undefined, View, ViewMut};

pub const FAILED: &str = "a decomposition into eigenvalues or singular values that does not fit its matrix\n\
    help: the iteration has not converged, or the matrix is not finite";

/// Its outputs are `s`, `u` and `v`. If the part of `a` is symmetric, `v` is `u`, and has no entries.
pub struct Decomposition<'a, T> {
    part: Part,
    kernel: Kernel<T>,
    only_values: bool,
    /// Is given `u` and `v`, and says whether it converged.
    run: &'a mut dyn FnMut([ViewMut<T>; 2]) -> bool,
    pub(super) has_converged: bool,
    pub(super) is_valid: bool,
    /// Whether a value is tied, or next to zero.
    pub(super) is_doubtful: bool,
    /// How many nested derivatives have needed it.
    pub(super) uses: usize,
}

impl<'a, T> Decomposition<'a, T> {
    pub fn new(
        part: Part,
        kernel: Kernel<T>,
        only_values: bool,
        run: &'a mut dyn FnMut([ViewMut<T>; 2]) -> bool,
    ) -> Self {
        let [has_converged, is_valid, is_doubtful] = [false; 3];
        Decomposition {
            part,
            kernel,
            only_values,
            run,
            has_converged,
            is_valid,
            is_doubtful,
            uses: 0,
        }
    }
}

pub struct Kept<T: 'static> {
    part: Part,
    kernel: Kernel<T>,
    only_values: bool,
    spectrum: Spectrum<T>,
    vectors: [Saved<T>; 2],
}

// SAFETY: `run` has promised the same, and the rules touch only their arguments.
unsafe impl<T: Real> Operation<T, 1, 3> for Decomposition<'_, T> {
    type Kept = Option<Kept<T>>;

    fn run(&mut self, [a]: [View<T>; 1], [s, u, v]: [ViewMut<T>; 3]) {
        let is_singular = !self.part.is_symmetric();
        self.has_converged = (self.run)([u, v]);
        self.is_valid =
            self.has_converged && fits((a, self.part), *s, *u, if is_singular { *v } else { *u });
        self.is_doubtful = self.is_valid && is_doubtful(*s, is_singular);
    }

    fn record(call: Call<'_, Self, T, 1, 3>) -> Option<Kept<T>> {
        call.operation.uses += 1;
        // These rules read the vectors, so an enclosing derivative needs theirs.
        let only_values = core::mem::take(&mut call.operation.only_values);
        let (&mut Decomposition { part, kernel, is_valid, .. }, [s, u, v]) = call.run();
        is_valid.then(|| Kept {
            part,
            kernel,
            only_values,
            spectrum: Spectrum::new(s.values, !part.is_symmetric()),
            vectors: [u.save(), v.save()],
        })
    }

    fn forward(kept: &Self::Kept, [da]: [Option<View<T>>; 1], outputs: [ViewMut<T>; 3]) -> Outcome {
        let has_failed = kept.is_none() && moves(da);
        for tangents in outputs {
            tangents.fill_with(|_, _| if has_failed { T::NAN } else { T::ZERO });
        }
        if let Some((kept, da)) = kept.as_ref().zip(da) {
            kept.push(da, outputs);
        }
        if has_failed { Err(Undefined(FAILED)) } else { Ok(()) }
    }

    fn reverse(
        kept: &Self::Kept,
        [da]: [Option<ViewMut<T>>; 1],
        outputs: [ViewMut<T>; 3],
    ) -> Outcome {
        match (kept, da) {
            (Some(kept), Some(da)) => kept.pull(da, outputs.map(|it| *it)),
            (None, Some(_)) => outputs.into_iter().try_for_each(|it| block(it, Whole, FAILED))?,
            (_, None) => {}
        }
        for adjoints in outputs {
            adjoints.fill_with(|_, _| T::ZERO);
        }
        Ok(())
    }
}

impl<T: Real> Kept<T> {
    fn push(&self, da: View<T>, [ds, du, dv]: [ViewMut<T>; 3]) {
        let (u, v) = self.vectors();
        let ([rows, width], count) = (u.shape(), self.spectrum.count());
        let moved = Dense::zeros(rows, count);
        let moved = moved.view_mut();
        add_product(self.kernel, (moved, Whole), T::ONE, (da, self.part), (v, Whole));
        Whole.each(moved.shape(), |i, j| ds.add(j, 0, u.get(i, j) * moved.get(i, j)));
        if self.only_values {
            return;
        }
        let m = times(self.kernel, u.transposed(), *moved);
        let m = m.view();
        let turn = |i, j, sign| match (i < count, j < count) {
            (true, true) => {
                let (sum, difference) = (m.get(i, j) + m.get(j, i), m.get(i, j) - m.get(j, i));
                self.alike(sum, i, j) + sign * self.against(difference, i, j)
            }
            (false, true) => self.over(m.get(i, j), j),
            (true, false) => -self.over(m.get(j, i), i),
            (false, false) => T::ZERO,
        };
        if width < rows {
            self.add(moved, -T::ONE, u, m);
            du.fill_with(|i, j| self.over(moved.get(i, j), j));
        }
        for (tangents, vectors, sign) in [(du, u, T::ONE), (dv, v, -T::ONE)] {
            if tangents.columns() > 0 {
                let turns = Dense::zeros(vectors.columns(), vectors.columns());
                turns.view_mut().fill_with(|i, j| turn(i, j, sign));
                self.add(tangents, T::ONE, vectors, turns.view());
            }
        }
    }

    fn pull(&self, da: ViewMut<T>, [ds, du, dv]: [View<T>; 3]) {
        let (u, v) = self.vectors();
        let ([rows, width], count) = (u.shape(), self.spectrum.count());
        let moved = Dense::zeros(rows, count);
        let moved = moved.view_mut();
        moved.fill_with(|i, j| u.get(i, j) * ds.get(j, 0));
        let is_used = |adjoints: View<T>| adjoints.columns() > 0 && moves(Some(adjoints));
        if !self.only_values && (is_used(du) || is_used(dv)) {
            let g = times(self.kernel, u.transposed(), du);
            let h = is_used(dv).then(|| times(self.kernel, v.transposed(), dv));
            let skew = |it: &Dense<T>, i, j| it.view().get(i, j) - it.view().get(j, i);
            let m = Dense::zeros(width, count);
            m.view_mut().fill_with(|i, j| {
                if i >= count {
                    return self.over(skew(&g, i, j), j);
                }
                let (left, right) = (skew(&g, i, j), h.as_ref().map_or(T::ZERO, |h| skew(h, i, j)));
                let inside = if width < rows { self.over(g.view().get(i, j), j) } else { T::ZERO };
                self.alike(left + right, i, j) + self.against(left - right, i, j) - inside
            });
            self.add(moved, T::ONE, u, m.view());
            if width < rows {
                Whole.each(moved.shape(), |i, j| moved.add(i, j, self.over(du.get(i, j), j)));
            }
        }
        add_adjoint(self.kernel, (da, self.part), T::ONE, *moved, v.transposed());
    }

    fn vectors(&self) -> (View<'_, T>, View<'_, T>) {
        (self.vectors[0].view(), self.vectors[usize::from(!self.part.is_symmetric())].view())
    }

    fn alike(&self, twice: T, i: usize, j: usize) -> T {
        let gap = self.spectrum.value(j) - self.spectrum.value(i);
        if self.spectrum.are_tied(i, j) { T::ZERO } else { twice / (gap + gap) }
    }

    fn against(&self, twice: T, i: usize, j: usize) -> T {
        let sum = self.spectrum.value(j) + self.spectrum.value(i);
        let is_idle = self.part.is_symmetric() || i == j || sum == T::ZERO;
        if is_idle { T::ZERO } else { twice / (sum + sum) }
    }

    fn over(&self, entry: T, j: usize) -> T {
        if self.spectrum.vanishes(j) { T::ZERO } else { entry / self.spectrum.value(j) }
    }

    fn add(&self, sum: ViewMut<T>, alpha: T, a: View<T>, b: View<T>) {
        add_product(self.kernel, (sum, Whole), alpha, (a, Whole), (b, Whole));
    }
}

/// Whether `a v = u diag(s)` for one mixture of the columns. The rules rest on the vectors, which a
/// solver can get wrong even where its values are right.
fn fits<T: Real>((a, part): Factor<T>, s: View<T>, u: View<T>, v: View<T>) -> bool {
    let (mixture, residual) = (Dense::zeros(a.columns(), 1), Dense::zeros(a.rows(), 1));
    let (mixture, residual) = (mixture.view_mut(), residual.view_mut());
    for j in 0..s.rows() {
        let weight = T::narrow(1.0 / (1.0 + j as f64 / s.rows() as f64));
        (0..v.rows()).for_each(|i| mixture.add(i, 0, v.get(i, j) * weight));
        (0..u.rows()).for_each(|i| residual.add(i, 0, -u.get(i, j) * weight * s.get(j, 0)));
    }
    part.each(a.shape(), |i, j| {
        residual.add(i, 0, a.get(i, j) * mixture.get(j, 0));
        if part.is_symmetric() && i != j {
            residual.add(j, 0, a.get(i, j) * mixture.get(i, 0));
        }
    });
    let allowed = T::EPSILON.sqrt().sqrt() * largest(s);
    allowed.is_finite() && (0..a.rows()).all(|i| residual.get(i, 0).abs() <= allowed)
}
