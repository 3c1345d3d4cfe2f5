//! What stands behind `seam::spectral`.

use super::decomposition::Decomposition;
use super::schur::Schur;
use super::values::Values;
use super::vectors::Vectors;
use crate::dense::Factor;
use crate::real::Real;
use crate::seam::spectral::Rules;
use crate::seam::{Kernel, Part, Run};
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
    // `Vectors` finds out whether it does.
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
    let Decomposition { has_converged, is_valid, is_degenerate, uses, .. } = decomposition;

    let is_doubtful = is_degenerate || is_valid && a.rows() > a.columns();
    let vectors = || Vectors { is_singular: v.is_some(), is_doubtful, uses: 0 };
    let (mut on_left, mut on_right) = (vectors(), vectors());
    if !only_values {
        apply(&mut on_left, [a, *s, left.view()], [u]);
        if let Some(v) = v {
            apply(&mut on_right, [a, *s, right.view()], [v]);
        }
    }
    if is_degenerate {
        // An enclosing derivative sees less sharply what is used, so the innermost one decides.
        let uses_vectors = on_left.uses.max(on_right.uses) >= uses;
        let mut values = Values { part, kernel, uses_vectors, is_nested: false };
        let right = if v.is_some() { &right } else { &left };
        apply(&mut values, [a, left.view(), right.view()], [s]);
    }
    has_converged
}
