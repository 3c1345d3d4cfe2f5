//! The LU factorisation with exchanges of rows, in place.
//!
//! The rules are the derivatives of the algorithm that works by halves, with the rows in their final
//! order: factorise `a11`, then `u12 = l11⁻¹ a12` and `l21 = a21 u11⁻¹`, then factorise `a22 - l21 u12`.

use alloc::vec::Vec;

use super::parts::{Quarters, quarters};
use super::product::add_product;
use super::solve::solve;
use super::undefined::block;
use super::values::half;
use crate::real::Real;
use crate::seam::Kernel;
use crate::seam::Part::{Lower, StrictLower, UnitLower, UnitUpper, Upper, Whole};
use crate::seam::dense::RunLu;
use autodiff::{Call, Dense, Operation, Outcome, Saved, View, ViewMut};

const SINGULAR: &str = "the LU factors of a singular matrix\n\
    help: a pivot is zero, so the factors jump as the matrix changes; regularise the matrix";

pub struct Lu<'a, T> {
    pub kernel: Kernel<T>,
    pub run: RunLu<'a>,
    /// What `run` said: for each row of the factors, which row of the matrix it is.
    pub rows: &'a mut [usize],
}

pub struct Kept<T: 'static> {
    kernel: Kernel<T>,
    rows: Vec<usize>,
    factors: Saved<T>,
}

// SAFETY: `run` has promised the same, and the rules touch only their arguments. Nothing but `record`
// reads the rows.
unsafe impl<T: Real> Operation<T, 0, 1> for Lu<'_, T> {
    type Kept = Kept<T>;

    fn run(&mut self, _: [View<T>; 0], _: [ViewMut<T>; 1]) {
        self.rows.iter_mut().enumerate().for_each(|(at, row)| *row = at);
        (self.run)(self.rows);
    }

    fn record(call: Call<'_, Self, T, 0, 1>) -> Kept<T> {
        let (operation, [factors]) = call.run();
        Kept { kernel: operation.kernel, rows: operation.rows.to_vec(), factors: factors.save() }
    }

    fn forward(kept: &Kept<T>, _: [Option<View<T>>; 0], [d]: [ViewMut<T>; 1]) -> Outcome {
        if kept.divides_by_zero() {
            return block(d, Whole, SINGULAR);
        }
        let old = Dense::copy_of(*d);
        d.fill_with(|i, j| old.view().get(kept.rows[i], j));
        push(kept.kernel, kept.factors.view(), d);
        Ok(())
    }

    fn reverse(kept: &Kept<T>, _: [Option<ViewMut<T>>; 0], [d]: [ViewMut<T>; 1]) -> Outcome {
        if kept.divides_by_zero() {
            return block(d, Whole, SINGULAR);
        }
        pull(kept.kernel, kept.factors.view(), d);
        let old = Dense::copy_of(*d);
        Whole.each(d.shape(), |i, j| d.set(kept.rows[i], j, old.view().get(i, j)));
        Ok(())
    }
}

impl<T: Real> Kept<T> {
    fn divides_by_zero(&self) -> bool {
        let pivots = divisors(self.factors.view());
        (0..pivots.rows()).any(|i| pivots.get(i, 0) == T::ZERO)
    }
}

/// The pivots that have a row below them.
fn divisors<T: Real>(factors: View<T>) -> View<T> {
    factors.block(0..factors.rows().saturating_sub(1), 0..factors.columns()).diagonal()
}

/// Whether a pivot is so small that the derivatives of the factors would drown those of their product.
pub fn is_nearly_singular<T: Real>(factors: View<T>) -> bool {
    let (pivots, mut largest) = (divisors(factors), T::ZERO);
    let side = factors.rows().min(factors.columns());
    Upper.each([side; 2], |i, j| {
        let size = factors.get(i, j).abs();
        largest = if size > largest { size } else { largest };
    });
    (0..pivots.rows()).any(|i| pivots.get(i, 0).abs() <= T::EPSILON.sqrt() * largest)
}

fn push<T: Real>(kernel: Kernel<T>, factors: View<T>, d: ViewMut<T>) {
    let Some(([f11, u12, l21, f22], [d11, d12, d21, d22])) = split(factors, d) else { return };
    let subtract = |c, a, b| add_product(kernel, (c, Whole), -T::ONE, a, b);
    push(kernel, f11, d11);
    subtract(d12, (*d11, StrictLower), (u12, Whole));
    solve(kernel, (f11, UnitLower), d12);
    subtract(d21, (l21, Whole), (*d11, Upper));
    solve(kernel, (f11.transposed(), Lower), d21.transposed());
    subtract(d22, (*d21, Whole), (u12, Whole));
    subtract(d22, (l21, Whole), (*d12, Whole));
    push(kernel, f22, d22);
}

fn pull<T: Real>(kernel: Kernel<T>, factors: View<T>, d: ViewMut<T>) {
    let Some(([f11, u12, l21, f22], [d11, d12, d21, d22])) = split(factors, d) else { return };
    let subtract = |c, a, b| add_product(kernel, c, -T::ONE, (a, Whole), (b, Whole));
    pull(kernel, f22, d22);
    subtract((d12, Whole), l21.transposed(), *d22);
    subtract((d21, Whole), *d22, u12.transposed());
    solve(kernel, (f11, Upper), d21.transposed());
    subtract((d11, Upper), l21.transposed(), *d21);
    solve(kernel, (f11.transposed(), UnitUpper), d12);
    subtract((d11, StrictLower), *d12, u12.transposed());
    pull(kernel, f11, d11);
}

/// Gives the blocks, unless there is nothing to do: one row is its own upper factor.
fn split<'a, T: Real>(factors: View<'a, T>, d: ViewMut<'a, T>) -> Option<Quarters<'a, T>> {
    let [rows, columns] = factors.shape();
    (rows > 1 && columns > 0).then(|| quarters(factors, d, half(rows.min(columns))))
}
