//! The real Schur form `a = q t qᵀ`.
//!
//! With `dq = q w` for a skew `w`, `dt = qᵀ da q + t w - w t`. That must vanish below the blocks on the
//! diagonal, which is a Sylvester equation for each block of `w` there.

use alloc::vec::Vec;
use core::ops::Range;

use super::decomposition::FAILED;
use super::spectrum::{largest, moves, tolerance};
use crate::dense::{add_product, block};
use crate::real::Real;
use crate::seam::Part::Whole;
use crate::seam::{Kernel, Run};
use autodiff::{Call, Dense, Operation, Outcome, Saved, Undefined, View, ViewMut};

const REPEATED: &str = "the eigenvalues of a matrix that is not symmetric, where two are equal\n\
    help: they can move infinitely fast there; start where they differ";

/// Its outputs are `q` and `t`.
pub struct Schur<'a, T> {
    pub kernel: Kernel<T>,
    pub run: Run<'a, bool>,
    /// What `run` said.
    pub has_converged: bool,
}

pub struct Kept<T: 'static> {
    kernel: Kernel<T>,
    q: Saved<T>,
    t: Saved<T>,
    blocks: Vec<Range<usize>>,
}

// SAFETY: `run` has promised the same, and the rules touch only their arguments.
unsafe impl<T: Real> Operation<T, 1, 2> for Schur<'_, T> {
    type Kept = Result<Kept<T>, &'static str>;

    fn run(&mut self, _: [View<T>; 1], _: [ViewMut<T>; 2]) {
        self.has_converged = (self.run)();
    }

    fn record(call: Call<'_, Self, T, 1, 2>) -> Self::Kept {
        let (&mut Schur { kernel, has_converged, .. }, [q, t]) = call.run();
        let blocks = has_converged.then(|| blocks(t.values)).ok_or(FAILED)??;
        Ok(Kept { kernel, q: q.save(), t: t.save(), blocks })
    }

    fn forward(kept: &Self::Kept, [da]: [Option<View<T>>; 1], outputs: [ViewMut<T>; 2]) -> Outcome {
        let why = kept.as_ref().err().filter(|_| moves(da));
        for tangents in outputs {
            tangents.fill_with(|_, _| if why.is_some() { T::NAN } else { T::ZERO });
        }
        if let (Ok(kept), Some(da)) = (kept, da) {
            kept.push(da, outputs);
        }
        why.map_or(Ok(()), |why| Err(Undefined(why)))
    }

    fn reverse(
        kept: &Self::Kept,
        [da]: [Option<ViewMut<T>>; 1],
        outputs: [ViewMut<T>; 2],
    ) -> Outcome {
        match (kept, da) {
            (Ok(kept), Some(da)) => kept.pull(da, outputs),
            (Err(why), Some(_)) => outputs.into_iter().try_for_each(|it| block(it, Whole, why))?,
            (_, None) => {}
        }
        for adjoints in outputs {
            adjoints.fill_with(|_, _| T::ZERO);
        }
        Ok(())
    }
}

impl<T: Real> Kept<T> {
    fn push(&self, da: View<T>, [dq, dt]: [ViewMut<T>; 2]) {
        let (q, t) = (self.q.view(), self.t.view());
        let moved = Dense::zeros(t.rows(), t.rows());
        self.add(moved.view_mut(), T::ONE, da, q);
        self.add(dt, T::ONE, q.transposed(), moved.view());
        let x = self.solve(*dt, false);
        let w = moved.view_mut();
        w.fill_with(|i, j| x.view().get(j, i) - x.view().get(i, j));
        self.add(dq, T::ONE, q, *w);
        self.add(dt, T::ONE, t, *w);
        self.add(dt, -T::ONE, *w, t);
        self.clear_below(dt);
    }

    fn pull(&self, da: ViewMut<T>, [dq, dt]: [ViewMut<T>; 2]) {
        let (q, t) = (self.q.view(), self.t.view());
        self.clear_below(dt);
        let rooms = [(); 2].map(|()| Dense::zeros(t.rows(), t.rows()));
        let [w, moved] = rooms.each_ref().map(Dense::view_mut);
        self.add(w, T::ONE, q.transposed(), *dq);
        self.add(w, T::ONE, t.transposed(), *dt);
        self.add(w, -T::ONE, *dt, t.transposed());
        dq.fill_with(|i, j| w.get(j, i) - w.get(i, j));
        dt.add_from(self.solve(*dq, true).view());
        self.add(moved, T::ONE, q, *dt);
        self.add(da, T::ONE, *moved, q.transposed());
    }

    /// The `x` below the blocks for which `t x - x t` is `right` there, with `t` or its transpose.
    fn solve(&self, right: View<T>, is_transposed: bool) -> Dense<T> {
        let t = if is_transposed { self.t.view().transposed() } else { self.t.view() };
        let (solution, count) = (Dense::zeros(t.rows(), t.rows()), self.blocks.len());
        let x = solution.view_mut();
        for step in 1..count {
            // A block needs those that are further from the diagonal, or else those that are nearer.
            let distance = if is_transposed { step } else { count - step };
            for (columns, rows) in self.blocks.iter().zip(&self.blocks[distance..]) {
                let rest = |i, j| {
                    let term = |k| t.get(i, k) * x.get(k, j) - x.get(i, k) * t.get(k, j);
                    (0..t.rows()).fold(right.get(i, j), |rest, k| rest - term(k))
                };
                let (entries, _) = sylvester(t, rows, columns, rest);
                let place = x.block(rows.clone(), columns.clone());
                place.fill_with(|i, j| entries[i + j * rows.len()]);
            }
        }
        solution
    }

    fn clear_below(&self, matrix: ViewMut<T>) {
        for columns in &self.blocks {
            matrix.block(columns.end..matrix.rows(), columns.clone()).fill_with(|_, _| T::ZERO);
        }
    }

    fn add(&self, sum: ViewMut<T>, alpha: T, a: View<T>, b: View<T>) {
        add_product(self.kernel, (sum, Whole), alpha, (a, Whole), (b, Whole));
    }
}

/// The rows of each block on the diagonal, if no two of them share an eigenvalue.
fn blocks<T: Real>(t: View<T>) -> Result<Vec<Range<usize>>, &'static str> {
    let (mut blocks, mut start) = (Vec::new(), 0);
    for end in (1..=t.rows()).filter(|&end| end == t.rows() || t.get(end, end - 1) == T::ZERO) {
        blocks.push(core::mem::replace(&mut start, end)..end);
    }
    if blocks.iter().any(|it| it.len() > 2) || !largest(t).is_finite() {
        return Err(FAILED);
    }
    let tolerance = tolerance(t);
    let are_apart = |at: usize| {
        blocks[..at].iter().all(|it| sylvester(t, &blocks[at], it, |_, _| T::ZERO).1 > tolerance)
    };
    if (0..blocks.len()).all(are_apart) { Ok(blocks) } else { Err(REPEATED) }
}

/// Solves `a x - x b = right` for two blocks of `t`. Gives `x` by columns, and the smallest pivot.
fn sylvester<T: Real>(
    t: View<T>,
    a: &Range<usize>,
    b: &Range<usize>,
    right: impl Fn(usize, usize) -> T,
) -> ([T; 4], T) {
    let (count, place) = (a.len() * b.len(), |at| (a.start + at % a.len(), b.start + at / a.len()));
    let (mut system, mut x) = ([[T::ZERO; 4]; 4], [T::ZERO; 4]);
    Whole.each([count; 2], |row, column| {
        let ((i, j), (k, l)) = (place(row), place(column));
        let left = if j == l { t.get(i, k) } else { T::ZERO };
        system[row][column] = if i == k { left - t.get(l, j) } else { left };
    });
    (0..count).for_each(|row| x[row] = right(place(row).0, place(row).1));
    let mut smallest = T::narrow(f64::INFINITY);
    for k in 0..count {
        let larger =
            |p: usize, i: usize| if system[i][k].abs() > system[p][k].abs() { i } else { p };
        let row = (k..count).fold(k, larger);
        system.swap(k, row);
        x.swap(k, row);
        let (upper, known) = (system[k], x[k]);
        smallest = if upper[k].abs() < smallest { upper[k].abs() } else { smallest };
        for i in (0..count).filter(|&i| i != k) {
            let factor = system[i][k] / upper[k];
            (k..count).for_each(|j| system[i][j] -= factor * upper[j]);
            x[i] -= factor * known;
        }
    }
    (0..count).for_each(|k| x[k] = x[k] / system[k][k]);
    (x, smallest)
}
