//! Turns the vectors that a matrix does not determine, so that no zero can hide their use.
//!
//! A solver gives the axes as the vectors of a diagonal matrix. Entry `(0, 1)` of `v ln(s) vᵀ` at the
//! identity then has no slope in any vector or value, though it has one in the matrix. In a *generic*
//! basis, which bears no relation to the program, that slope shows in the values. The basis is as much
//! the matrix's as the solver's is.

use super::spectrum::Spectrum;
use crate::dense::{add_product, times};
use crate::real::Real;
use crate::seam::Kernel;
use crate::seam::Part::Whole;
use autodiff::{Dense, View, ViewMut};

/// The rotation that takes the vectors of a tie to a generic basis.
pub fn generic<T: Real>(count: usize) -> Dense<T> {
    let rotation = Dense::zeros(count, count);
    rotation.view_mut().diagonal().fill_with(|_, _| T::ONE);
    mirror(rotation.view_mut(), weights(count, 0).view());
    rotation
}

/// Turns the vectors of each tie that is not at zero: by its block of `chosen`, or else generically.
pub fn turn_ties<T: Real>(
    kernel: Kernel<T>,
    spectrum: &Spectrum<T>,
    chosen: View<T>,
    vectors: ViewMut<T>,
) {
    for tie in spectrum.regular_ties() {
        let block = Dense::zeros(tie.len(), tie.len());
        block.view_mut().fill_with(|i, j| chosen.get(tie[i], tie[j]));
        let rotation = if block.view().is_zero() { generic(tie.len()) } else { block };
        scatter(
            vectors,
            &tie,
            times(kernel, gather(*vectors, &tie).view(), rotation.view()).view(),
        );
    }
}

/// Turns the vectors that the matrix takes to zero. Each `side` has its own turn.
pub fn turn_null_space<T: Real>(spectrum: &Spectrum<T>, side: usize, vectors: ViewMut<T>) {
    let (null, regular): (alloc::vec::Vec<_>, alloc::vec::Vec<_>) =
        (0..spectrum.count()).partition(|&at| spectrum.is_negligible(at));
    if null.is_empty() || vectors.rows() - regular.len() < 2 {
        return;
    }
    // A thin decomposition lacks a part of that space, so the axis is found by projection.
    let (axis, regular) = (weights(vectors.rows(), side), gather(*vectors, &regular));
    for _ in 0..2 {
        let inside = times(None, regular.view().transposed(), axis.view());
        let (regular, inside) = ((regular.view(), Whole), (inside.view(), Whole));
        add_product(None, (axis.view_mut(), Whole), -T::ONE, regular, inside);
    }
    let null = [null, (spectrum.count()..vectors.columns()).collect()].concat();
    let turned = gather(*vectors, &null);
    mirror(turned.view_mut(), axis.view());
    scatter(vectors, &null, turned.view());
}

/// Numbers between which no simple relation holds.
fn weights<T: Real>(count: usize, variant: usize) -> Dense<T> {
    let step = [core::f64::consts::E, core::f64::consts::LN_2][variant];
    let weights = Dense::zeros(count, 1);
    weights.view_mut().fill_with(|i, _| T::narrow(1.0 + step * i as f64).sqrt());
    weights
}

/// Reflects the columns along `axis`, and negates the first, since a program may test the determinant.
fn mirror<T: Real>(columns: ViewMut<T>, axis: View<T>) {
    let square = times(None, axis.transposed(), axis).view().get(0, 0);
    let along = times(None, axis.transposed(), *columns);
    let factor = -(T::ONE + T::ONE) / square;
    add_product(None, (columns, Whole), factor, (axis, Whole), (along.view(), Whole));
    let first = columns.block(0..columns.rows(), 0..1);
    first.combine(*first, |_, it| -it);
}

/// A copy of some columns.
pub fn gather<T: Real>(all: View<T>, columns: &[usize]) -> Dense<T> {
    let some = Dense::zeros(all.rows(), columns.len());
    some.view_mut().fill_with(|i, j| all.get(i, columns[j]));
    some
}

/// Puts them back.
pub fn scatter<T: Real>(all: ViewMut<T>, columns: &[usize], some: View<T>) {
    Whole.each(some.shape(), |i, j| all.set(i, columns[j], some.get(i, j)));
}
