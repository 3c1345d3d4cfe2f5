//! A determinant that never divides by a pivot which is zero only at this point.
//!
//! Full pivoting leaves the smallest pivots for last, and the last block is expanded in cofactors. If
//! more pivots than that vanish, so do the derivatives up to the block's size in order.

use super::product::add_product;
use crate::real::Real;
use crate::seam::Part::Whole;
use autodiff::{Dense, View, ViewMut};

const LAST_BLOCK: usize = 4;

pub fn determinant<T: Real>(matrix: View<T>) -> T {
    let copy = Dense::copy_of(matrix);
    let (mut rest, mut product) = (copy.view_mut(), T::ONE);
    while rest.rows() > LAST_BLOCK {
        let (n, (row, column)) = (rest.rows(), largest(*rest));
        product *= bring_up(rest, row) * bring_up(rest.transposed(), column) * rest.get(0, 0);
        if rest.get(0, 0) == T::ZERO {
            return T::ZERO;
        }
        let (below, beside) = (rest.block(1..n, 0..1), rest.block(0..1, 1..n));
        below.fill_with(|i, _| below.get(i, 0) / rest.get(0, 0));
        rest = rest.block(1..n, 1..n);
        add_product(None, (rest, Whole), -T::ONE, (*below, Whole), (*beside, Whole));
    }
    product * minor(*rest, 0)
}

fn largest<T: Real>(matrix: View<T>) -> (usize, usize) {
    let (mut place, mut most) = ((0, 0), T::ZERO);
    Whole.each(matrix.shape(), |i, j| {
        if matrix.get(i, j).abs() > most {
            (place, most) = ((i, j), matrix.get(i, j).abs());
        }
    });
    place
}

/// Exchanges a row with the first. Gives what that does to the determinant.
fn bring_up<T: Real>(matrix: ViewMut<T>, row: usize) -> T {
    for j in 0..matrix.columns() {
        let first = matrix.get(0, j);
        matrix.set(0, j, matrix.get(row, j));
        matrix.set(row, j, first);
    }
    if row == 0 { T::ONE } else { -T::ONE }
}

/// The determinant without the columns in the mask `struck`, and without as many of the first rows.
fn minor<T: Real>(matrix: View<T>, struck: u32) -> T {
    let row = struck.count_ones() as usize;
    let (mut sum, mut sign) = (if row == matrix.rows() { T::ONE } else { T::ZERO }, T::ONE);
    for column in (0..matrix.columns()).filter(|column| struck >> column & 1 == 0) {
        sum += sign * matrix.get(row, column) * minor(matrix, struck | 1 << column);
        sign = -sign;
    }
    sum
}
