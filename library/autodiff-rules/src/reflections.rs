//! Householder's QR factorisation, in place.
//!
//! The reflections multiply to `I - V T⁻¹ Vᵀ`, where `T` is the upper triangle of `VᵀV` with its
//! diagonal halved. With `Q` for as many columns of that as `R` has rows, the rules rest on two facts:
//!
//! - `Qᵀ dA = Ω R + dR`, where `Ω` is skew and `dR` upper triangular. That settles both.
//! - `R - A = V W`, with `W = T⁻¹ V₁ᵀ R` upper triangular. So `V` changes as the lower factor of an LU.
//!
//! A subscript 1 marks the rows beside `R`, and 2 those below. Both rules are a few products and solves.

use super::dense::{add_product, block, solve, spell_out, transposed};
use super::real::Real;
use super::seam::Part::{Lower, StrictLower, UnitLower, UnitUpper, Upper, Whole};
use super::seam::reflections::Rules;
use super::seam::{Kernel, Run};
use autodiff::{Call, Dense, Operation, Outcome, Saved, View, ViewMut, apply};

const DEPENDENT: &str = "a QR factorisation whose columns are linearly dependent\n\
    help: drop those columns, or add rows that regularise the problem";

stand_behind!("reflections");

pub const fn rules<T: Real>() -> Rules<T> {
    // SAFETY: each closure becomes an unsafe function, whose caller keeps the seam's contract.
    unsafe {
        Rules {
            householder: |matrix, diagonal, kernel| {
                let run = &mut || factorise(matrix.view_mut(), diagonal.view());
                apply(&mut Householder { kernel, run }, [], [matrix.view_mut()]);
            },
            householder_by: |matrix, kernel, run| {
                apply(&mut Householder { kernel, run }, [], [matrix.view_mut()]);
            },
        }
    }
}

/// Computes the factors whose `R` has this diagonal.
pub fn factorise<T: Real>(matrix: ViewMut<T>, diagonal: View<T>) {
    let [m, n] = matrix.shape();
    for j in 0..m.min(n) {
        let (v, rest) = (matrix.block(j..m, j..j + 1), matrix.block(j..m, j + 1..n));
        let (head, mut square) = (v.get(0, 0) - diagonal.get(j, 0), T::ZERO);
        v.fill_with(|i, _| match i {
            0 => T::ONE,
            _ if head == T::ZERO => T::ZERO,
            _ => v.get(i, 0) / head,
        });
        (0..m - j).for_each(|i| square += v.get(i, 0) * v.get(i, 0));
        let weights = Dense::zeros(1, rest.columns());
        let (v, weights) = ((*v, Whole), weights.view_mut());
        add_product(None, (weights, Whole), T::ONE + T::ONE, transposed(v), (*rest, Whole));
        add_product(None, (rest, Whole), -T::ONE / square, v, (*weights, Whole));
        matrix.set(j, j, diagonal.get(j, 0));
    }
}

pub struct Householder<'a, T> {
    pub kernel: Kernel<T>,
    pub run: Run<'a>,
}

pub struct Kept<T: 'static> {
    kernel: Kernel<T>,
    factors: Saved<T>,
    /// All of `R`.
    r: Dense<T>,
    /// The square part of `R`, to divide by.
    divisor: Dense<T>,
    t: Dense<T>,
    w: Dense<T>,
}

// SAFETY: `run` has promised the same, and the rules touch only their arguments.
unsafe impl<T: Real> Operation<T, 0, 1> for Householder<'_, T> {
    type Kept = Option<Kept<T>>;

    fn run(&mut self, _: [View<T>; 0], _: [ViewMut<T>; 1]) {
        (self.run)();
    }

    fn record(call: Call<'_, Self, T, 0, 1>) -> Self::Kept {
        let (operation, [factors]) = call.run();
        has_independent_columns(factors.values).then(|| Kept::new(operation.kernel, factors.save()))
    }

    fn forward(kept: &Self::Kept, _: [Option<View<T>>; 0], [d]: [ViewMut<T>; 1]) -> Outcome {
        let Some(kept) = kept else { return block(d, Whole, DEPENDENT) };
        kept.push(d);
        Ok(())
    }

    fn reverse(kept: &Self::Kept, _: [Option<ViewMut<T>>; 0], [d]: [ViewMut<T>; 1]) -> Outcome {
        let Some(kept) = kept else { return block(d, Whole, DEPENDENT) };
        kept.pull(d);
        Ok(())
    }
}

/// Whether each pivot that has a row below it stands out from the rounding errors of its column.
fn has_independent_columns<T: Real>(factors: View<T>) -> bool {
    let noise = T::EPSILON * T::narrow(2.0 * factors.rows() as f64).sqrt();
    (0..factors.columns().min(factors.rows().saturating_sub(1)))
        .all(|j| (0..=j).all(|i| factors.get(j, j).abs() > noise * factors.get(i, j).abs()))
}

impl<T: Real> Kept<T> {
    fn new(kernel: Kernel<T>, factors: Saved<T>) -> Self {
        let all = factors.view();
        let ([m, n], size) = (all.shape(), all.diagonal().rows());
        let (v1, v2) = vectors(all);
        let r = Dense::zeros(size, n);
        r.view_mut().fill_with(|i, j| if i <= j { all.get(i, j) } else { T::ZERO });
        let divisor = spell_out((v1, Upper));
        if m == size && m > 0 {
            // The last pivot may be zero. Its column has nothing below the diagonal, so any will do.
            divisor.view_mut().set(m - 1, m - 1, T::ONE);
        }
        let (t, w) = (Dense::zeros(size, size), Dense::zeros(size, size));
        let add = |c: &Dense<T>, a, b| add_product(kernel, (c.view_mut(), Upper), T::ONE, a, b);
        add(&t, (v1.transposed(), UnitUpper), (v1, UnitLower));
        add(&t, (v2.transposed(), Whole), (v2, Whole));
        let diagonal = t.view_mut().diagonal();
        diagonal.fill_with(|i, _| diagonal.get(i, 0) * T::narrow(0.5));
        add(&w, (v1.transposed(), UnitUpper), (divisor.view(), Upper));
        solve(kernel, (t.view(), Upper), w.view_mut());
        Kept { kernel, factors, r, divisor, t, w }
    }

    fn push(&self, d: ViewMut<T>) {
        let (kernel, (v1, v2), r) = (self.kernel, vectors(self.factors.view()), self.r.view());
        let ([m, n], size) = (d.shape(), r.rows());
        let (d1, d2) = (d.block(0..size, 0..n), d.block(size..m, 0..size));
        let rooms = [Dense::zeros(size, n), Dense::copy_of(*d1), Dense::zeros(size, size)];
        let [weights, dr, x] = rooms.each_ref().map(Dense::view_mut);
        let square = |matrix| ViewMut::block(matrix, 0..size, 0..size);
        let add = |c, a, b| add_product(kernel, (c, Whole), T::ONE, a, b);
        let subtract = |c, a, b| add_product(kernel, (c, Whole), -T::ONE, a, b);

        add(weights, (v1.transposed(), UnitUpper), (*d1, Whole));
        add(square(weights), (v2.transposed(), Whole), (*d2, Whole));
        solve(kernel, (self.t.view().transposed(), Lower), weights);
        subtract(dr, (v1, UnitLower), (*weights, Whole));
        // That is `Qᵀ dA`. Divided by `R`, it has `Ω` below its diagonal.
        x.copy_from(*square(dr));
        solve(kernel, (self.divisor.view().transposed(), Lower), x.transposed());
        x.diagonal().fill_with(|_, _| T::ZERO);
        StrictLower.each(x.shape(), |i, j| x.set(j, i, -x.get(i, j)));
        subtract(dr, (*x, Whole), (r, Whole));
        StrictLower.each(x.shape(), |i, j| dr.set(i, j, T::ZERO));

        // `(dA - dR) W⁻¹ = -dV - V dW W⁻¹`.
        let both = d.block(0..m, 0..size);
        Upper.each(x.shape(), |i, j| both.add(i, j, -dr.get(i, j)));
        solve(kernel, (self.w.view().transposed(), Lower), both.transposed());
        x.copy_from(*square(d1));
        solve(kernel, (v1, UnitLower), x);
        d2.fill_with(|i, j| -d2.get(i, j));
        add(d2, (v2, Whole), (*x, Upper));
        d1.copy_from(*dr);
        add_product(kernel, (square(d1), StrictLower), -T::ONE, (v1, UnitLower), (*x, StrictLower));
    }

    /// The transpose of `push`, step by step.
    fn pull(&self, d: ViewMut<T>) {
        let (kernel, (v1, v2), r) = (self.kernel, vectors(self.factors.view()), self.r.view());
        let ([m, n], size) = (d.shape(), r.rows());
        let (d1, d2) = (d.block(0..size, 0..n), d.block(size..m, 0..size));
        let rooms = [Dense::zeros(size, n), Dense::copy_of(*d1), Dense::zeros(size, size)];
        let [weights, dr, x] = rooms.each_ref().map(Dense::view_mut);
        let square = |matrix| ViewMut::block(matrix, 0..size, 0..size);
        let add = |c, a, b| add_product(kernel, c, T::ONE, a, b);
        let subtract = |c, a, b| add_product(kernel, c, -T::ONE, a, b);

        subtract((x, StrictLower), (v1.transposed(), UnitUpper), (*square(d1), StrictLower));
        add((x, Upper), (v2.transposed(), Whole), (*d2, Whole));
        d2.fill_with(|i, j| -d2.get(i, j));
        solve(kernel, (v1.transposed(), UnitUpper), x);
        d1.fill_with(|i, j| if j < size { x.get(i, j) } else { T::ZERO });
        let both = d.block(0..m, 0..size);
        solve(kernel, (self.w.view(), Upper), both.transposed());
        Upper.each(x.shape(), |i, j| dr.add(i, j, -both.get(i, j)));

        StrictLower.each(x.shape(), |i, j| dr.set(i, j, T::ZERO));
        x.fill_with(|_, _| T::ZERO);
        subtract((x, Whole), (*dr, Whole), (r.transposed(), Whole));
        StrictLower.each(x.shape(), |i, j| x.add(i, j, -x.get(j, i)));
        Upper.each(x.shape(), |i, j| x.set(i, j, T::ZERO));
        solve(kernel, (self.divisor.view(), Upper), x.transposed());
        square(dr).add_from(*x);
        d1.add_from(*dr);
        subtract((weights, Whole), (v1.transposed(), UnitUpper), (*dr, Whole));
        solve(kernel, (self.t.view(), Upper), weights);
        add((d1, Whole), (v1, UnitLower), (*weights, Whole));
        add((d2, Whole), (v2, Whole), (*square(weights), Whole));
    }
}

/// `V₁`, which has `R` in the place of its ones and zeros, and `V₂`.
fn vectors<T: Real>(factors: View<T>) -> (View<T>, View<T>) {
    let size = factors.diagonal().rows();
    (factors.block(0..size, 0..size), factors.block(size..factors.rows(), 0..size))
}
