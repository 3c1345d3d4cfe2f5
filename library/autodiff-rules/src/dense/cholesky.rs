//! The Cholesky factorisation, in place.
//!
//! The rules are the derivatives of the algorithm that works by halves: factorise `a11`, then
//! `l21 = a21 l11⁻ᵀ`, then factorise `a22 - l21 l21ᵀ`. They need only the factor, and cost twice as much.

use super::parts::{Quarters, quarters};
use super::product::add_product;
use super::solve::solve;
use super::undefined::block;
use super::values::half;
use crate::real::Real;
use crate::seam::Part::{Lower, Upper, Whole};
use crate::seam::{Kernel, Run};
use autodiff::{Call, Operation, Outcome, Saved, View, ViewMut};

const FAILED: &str = "what a failed Cholesky factorisation left behind\n\
    help: the matrix is not positive definite; test whether the factorisation succeeded";

pub struct Cholesky<'a, T> {
    pub kernel: Kernel<T>,
    pub run: Run<'a, bool>,
    /// What `run` said.
    pub has_factor: bool,
}

// SAFETY: `run` has promised the same, and the rules touch only their arguments.
unsafe impl<T: Real> Operation<T, 0, 1> for Cholesky<'_, T> {
    type Kept = (Kernel<T>, Option<Saved<T>>);

    fn run(&mut self, _: [View<T>; 0], _: [ViewMut<T>; 1]) {
        self.has_factor = (self.run)();
    }

    fn record(call: Call<'_, Self, T, 0, 1>) -> Self::Kept {
        let (operation, [factor]) = call.run();
        (operation.kernel, operation.has_factor.then(|| factor.save()))
    }

    fn forward(kept: &Self::Kept, _: [Option<View<T>>; 0], [d]: [ViewMut<T>; 1]) -> Outcome {
        let Some(factor) = &kept.1 else { return block(d, Lower, FAILED) };
        push(kept.0, factor.view(), d);
        Ok(())
    }

    fn reverse(kept: &Self::Kept, _: [Option<ViewMut<T>>; 0], [d]: [ViewMut<T>; 1]) -> Outcome {
        let Some(factor) = &kept.1 else { return block(d, Lower, FAILED) };
        pull(kept.0, factor.view(), d);
        Ok(())
    }
}

fn push<T: Real>(kernel: Kernel<T>, l: View<T>, d: ViewMut<T>) {
    let Some(([l11, _, l21, l22], [d11, _, d21, d22])) = split(l, d) else { return };
    let subtract = |c, a, b| add_product(kernel, c, -T::ONE, a, b);
    push(kernel, l11, d11);
    subtract((d21, Whole), (l21, Whole), (*d11.transposed(), Upper));
    solve(kernel, (l11, Lower), d21.transposed());
    subtract((d22, Lower), (*d21, Whole), (l21.transposed(), Whole));
    subtract((d22, Lower), (l21, Whole), (*d21.transposed(), Whole));
    push(kernel, l22, d22);
}

fn pull<T: Real>(kernel: Kernel<T>, l: View<T>, d: ViewMut<T>) {
    let Some(([l11, _, l21, l22], [d11, _, d21, d22])) = split(l, d) else { return };
    let subtract = |c, a, b| add_product(kernel, c, -T::ONE, a, b);
    pull(kernel, l22, d22);
    subtract((d21, Whole), (*d22, Lower), (l21, Whole));
    subtract((d21, Whole), (*d22.transposed(), Upper), (l21, Whole));
    solve(kernel, (l11.transposed(), Upper), d21.transposed());
    subtract((d11, Lower), (*d21.transposed(), Whole), (l21, Whole));
    pull(kernel, l11, d11);
}

/// Gives the blocks, or else does all there is to do: one entry's factor is its square root.
fn split<'a, T: Real>(l: View<'a, T>, d: ViewMut<'a, T>) -> Option<Quarters<'a, T>> {
    if l.rows() == 1 {
        d.set(0, 0, d.get(0, 0) / (l.get(0, 0) + l.get(0, 0)));
    }
    (l.rows() > 1).then(|| quarters(l, d, half(l.rows())))
}
