//! What stands behind `seam::dense`.
//!
//! Every function here has the seam's contract: the matrices are valid, and `run` keeps to its own.

use super::cholesky::Cholesky;
use super::determinant::determinant;
use super::imitation::Imitation;
use super::lu::{Lu, is_nearly_singular};
use super::need::needs;
use super::product::product;
use super::solve::Solve;
use super::system::System;
use crate::real::{Real, with_slopes};
use crate::seam::dense::{self as seam, Rules};
use autodiff::{View, apply, overwrites_numbers};

stand_behind!("dense");

pub const fn rules<T: Real>() -> Rules<T> {
    // SAFETY: each closure becomes an unsafe function, whose caller keeps the contract.
    unsafe {
        Rules {
            product: |it, kernel, run| {
                let (a, b) = ((it.a.0.view(), it.a.1), (it.b.0.view(), it.b.1));
                product((kernel, run), ((it.c.0.view_mut(), it.c.1), it.beta), it.alpha, a, b);
            },
            solve: |(a, part), b, kernel, run| {
                apply(&mut Solve { part, kernel, run }, [a.view()], [b.view_mut()]);
            },
            system: |it, b, kernel, run| {
                let seam::System { matrix: (a, part), orders, solver, is_transposed, .. } = it;
                let [first, second, third] = it.factors;
                let mut system = System { part, is_transposed, orders, solver, kernel, run };
                apply(
                    &mut system,
                    [a.view(), first.view(), second.view(), third.view()],
                    [b.view_mut()],
                );
            },
            cholesky: |matrix, kernel, run| {
                apply(&mut Cholesky { kernel, run, has_factor: false }, [], [matrix.view_mut()]);
            },
            lu: |matrix, kernel, run| {
                let rows = &mut alloc::vec![0; matrix.shape[0]];
                overwrites_numbers(rows.as_mut_ptr().cast(), size_of_val(&rows[..]));
                apply(&mut Lu { kernel, run, rows }, [], [matrix.view_mut()]);
            },
            is_nearly_singular: |factors| is_nearly_singular(factors.view()),
            determinant: |matrix| determinant(matrix.view()),
            imitate: |model, result, run| {
                apply(&mut Imitation(run), [model.view()], [result.view_mut()]);
            },
            is_needed: |matrix| needs(View::by_columns(&[], 0, 0), matrix.view_mut()) > 0,
            with_slopes,
            overwrites: overwrites_numbers,
        }
    }
}
