//! What stands behind `seam::spectral`.

use super::decomposition::Decomposition;
use super::polar::polar;
use super::schur::Schur;
use super::ties::Ties;
use super::vectors::Vectors;
use crate::dense::{Factor, needs};
use crate::real::Real;
use crate::seam::spectral::Rules;
use crate::seam::{Kernel, Part, Run, Strided};
use autodiff::{Dense, ViewMut, apply};

stand_behind!("spectral");

pub const fn rules<T: Real>() -> Rules<T> {
    // SAFETY: each closure becomes an unsafe function, whose caller keeps the seam's contract.
    unsafe {
        Rules {
            eigen: |it, kernel, run| {
                let (a, s, u) = (it.matrix.0.view(), it.values.view_mut(), it.vectors.view_mut());
                decompose((a, it.matrix.1), s, (u, None), it.only_values, kernel, run)
            },
            svd: |it, kernel, run| {
                let (a, u, v) = (it.matrix.view(), it.left.view_mut(), it.right.view_mut());
                let (a, u, v) =
                    if a.rows() < a.columns() { (a.transposed(), v, u) } else { (a, u, v) };
                let s = it.values.view_mut();
                decompose((a, Part::Whole), s, (u, Some(v)), it.only_values, kernel, run)
            },
            polar: |matrix, values, rotation, kernel| {
                let (a, q) = (matrix.view(), rotation.view_mut());
                let is_wide = a.rows() < a.columns();
                let (a, q) = if is_wide { (a.transposed(), q.transposed()) } else { (a, q) };
                polar(kernel, a, values.view(), q)
            },
            schur: |it, kernel, run| {
                let mut schur = Schur { kernel, run, has_converged: false };
                apply(&mut schur, [it.matrix.view()], [it.basis.view_mut(), it.form.view_mut()]);
                schur.has_converged
            },
        }
    }
}

#[inline(always)]
fn decompose<T: Real>(
    (a, part): Factor<T>,
    s: ViewMut<T>,
    (u, v): (ViewMut<T>, Option<ViewMut<T>>),
    only_values: bool,
    kernel: Kernel<T>,
    run: Run<bool>,
) -> bool {
    // The rules work on vectors of their own. So only the caller can make its vectors active, and
    // `needs` finds out whether it does.
    let side = v.map_or(0, |it| it.rows());
    let (left, right) = (Dense::zeros(u.rows(), u.columns()), Dense::zeros(side, side));
    let mut run = move |[left, right]: [ViewMut<T>; 2]| {
        let has_converged = run();
        left.copy_from(*u);
        if let Some(v) = v {
            right.copy_from(*v);
        }
        has_converged
    };
    let mut decomposition = Decomposition::new(part, kernel, only_values, &mut run);
    apply(&mut decomposition, [a], [s, left.view_mut(), right.view_mut()]);
    let Decomposition { has_converged, is_valid, is_doubtful, uses, .. } = decomposition;

    let side = if is_doubtful { s.rows() } else { 0 };
    let (chosen, mut is_used) = (Dense::zeros(side, side), [false; 2]);
    if is_doubtful {
        // An enclosing derivative sees less sharply what is used, so the innermost one decides.
        let is_needed = |vectors| !only_values && needs(a, vectors) >= uses.max(1);
        is_used = [is_needed(u), v.is_some_and(is_needed)];
        let chosen = Strided::of(chosen.view());
        let mut ties = Ties { part, kernel, is_used, chosen, is_nested: false };
        apply(&mut ties, [a], [s, left.view_mut(), right.view_mut()]);
    }
    let vectors = |side| Vectors {
        kernel,
        side,
        is_singular: v.is_some(),
        is_doubtful: is_doubtful || is_valid && u.columns() > s.rows(),
        is_used,
        chosen: chosen.view(),
    };
    if !only_values {
        apply(&mut vectors(0), [a, *s, left.view()], [u]);
        if let Some(v) = v {
            apply(&mut vectors(1), [a, *s, right.view()], [v]);
        }
    }
    has_converged
}
