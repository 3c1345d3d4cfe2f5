//! Computes products and triangular solves. No derivative ever looks at this code.
//!
//! Triangles are halved until they are small, so that nearly all work falls to the crate's own kernel.

use core::ops::Range;

use super::parts::{Factor, Target, block_of, spell_out, transposed};
use crate::real::Real;
use crate::seam::{Kernel, Part, Strided};
use autodiff::{Dense, View, ViewMut};

/// The largest triangle that is multiplied as if it were whole.
const SMALL_TRIANGLE: usize = 48;
/// The largest triangle that is solved by substitution, and how many columns are solved side by side.
const TILE: usize = 16;
/// A kernel does not pay for packing its operands if a side is shorter, or there are fewer terms.
const THINNEST: usize = 3;
const FEWEST_TERMS: usize = 512;

/// `c = beta c`, without reading `c` if `beta` is zero.
pub fn scale<T: Real>((c, part): Target<T>, beta: T) {
    if beta == T::ONE {
        return;
    }
    let (c, part) = if c.runs_across() { (c.transposed(), part.transposed()) } else { (c, part) };
    for j in 0..c.columns() {
        let column = c.block(part.rows(j, c.rows()), j..j + 1);
        match beta == T::ZERO {
            true => column.fill_with(|_, _| T::ZERO),
            false => column.combine(*column, |_, old| beta * old),
        }
    }
}

/// `c += alpha a b`.
pub fn multiply<T: Real>(kernel: Kernel<T>, c: Target<T>, alpha: T, a: Factor<T>, b: Factor<T>) {
    let [m, k, n] = [a.0.rows(), a.0.columns(), b.0.columns()];
    assert!(c.0.shape() == [m, n] && b.0.rows() == k, "the shapes of a product do not fit");
    if alpha == T::ZERO || m.min(k).min(n) == 0 {
        return;
    }
    let [cuts_a, cuts_b, cuts_c] = [a.1, b.1, c.1].map(|part| part != Part::Whole);
    let side = if cuts_a || cuts_b { k } else { m * usize::from(cuts_c) };
    if side > SMALL_TRIANGLE {
        for rows in halves(m, cuts_a || cuts_c) {
            for columns in halves(n, cuts_b || cuts_c) {
                let block = block_of((*c.0, c.1), rows.clone(), columns.clone());
                let Some((_, part)) = block else { continue };
                let c = (c.0.block(rows.clone(), columns.clone()), part);
                for inner in halves(k, cuts_a || cuts_b) {
                    let a = block_of(a, rows.clone(), inner.clone());
                    if let Some((a, b)) = a.zip(block_of(b, inner, columns.clone())) {
                        multiply(kernel, c, alpha, a, b);
                    }
                }
            }
        }
    } else if cuts_a {
        multiply(kernel, c, alpha, (spell_out(a).view(), Part::Whole), b);
    } else if cuts_b {
        multiply(kernel, c, alpha, a, (spell_out(b).view(), Part::Whole));
    } else if cuts_c {
        let whole = Dense::zeros(m, n);
        multiply_whole(kernel, whole.view_mut(), alpha, a.0, b.0);
        c.1.each([m, n], |i, j| c.0.add(i, j, whole.view().get(i, j)));
    } else {
        multiply_whole(kernel, c.0, alpha, a.0, b.0);
    }
}

/// The same, leaving out each term that has a zero factor.
pub fn multiply_guarded<T: Real>(c: Target<T>, alpha: T, a: Factor<T>, b: Factor<T>) {
    let ((c, part), a, b) = (c, spell_out(a), spell_out(b));
    let (a, b) = (a.view(), b.view());
    Part::Whole.each(b.shape(), |l, j| {
        for i in part.rows(j, c.rows()).filter(|_| alpha != T::ZERO && b.get(l, j) != T::ZERO) {
            if a.get(i, l) != T::ZERO {
                c.add(i, j, alpha * a.get(i, l) * b.get(l, j));
            }
        }
    });
}

pub fn is_finite<T: Real>(matrix: Factor<T>) -> bool {
    let (view, part) = if matrix.0.runs_across() { transposed(matrix) } else { matrix };
    (0..view.columns()).all(|j| {
        // The square of a huge entry overflows, but a false alarm costs only time.
        let column = view.block(part.rows(j, view.rows()), j..j + 1);
        dot(column, column, 0).is_finite()
    })
}

fn halves(length: usize, is_cut: bool) -> impl Iterator<Item = Range<usize>> {
    let middle = if is_cut { half(length) } else { length };
    [0..middle, middle..length].into_iter().filter(|it| !it.is_empty())
}

/// About half, but a whole number of a kernel's tiles where that can be.
#[inline]
pub fn half(length: usize) -> usize {
    if length > TILE { (length / 2).next_multiple_of(TILE) } else { length.div_ceil(2) }
}

fn multiply_whole<T: Real>(kernel: Kernel<T>, c: ViewMut<T>, alpha: T, a: View<T>, b: View<T>) {
    let [m, k, n] = [a.rows(), a.columns(), b.columns()];
    let is_large = m.min(k).min(n) >= THINNEST && (m * n).saturating_mul(k) >= FEWEST_TERMS;
    if let Some(kernel) = kernel.filter(|_| is_large) {
        // SAFETY: a kernel takes any views whose shapes fit.
        return unsafe { kernel(alpha, Strided::of(a), Strided::of(b), T::ONE, Strided::of(*c)) };
    }
    // The inner loops run down the columns of `c`, so those should be long, and then close together.
    let turns = if m.min(n) < THINNEST { m < n } else { c.runs_across() };
    let (c, a, b) =
        if turns { (c.transposed(), b.transposed(), a.transposed()) } else { (c, a, b) };
    let m = c.rows();
    for j in 0..c.columns() {
        if a.runs_across() && k >= THINNEST {
            for i in 0..m {
                c.add(i, j, alpha * dot(a.transposed().block(0..k, i..i + 1), b, j));
            }
            continue;
        }
        for l in 0..k {
            let factor = alpha * b.get(l, j);
            let sum = |old, a| old + factor * a;
            c.block(0..m, j..j + 1).combine(a.block(0..m, l..l + 1), sum);
        }
    }
}

/// The inner product of the column `a` with a column of `b`.
fn dot<T: Real>(a: View<T>, b: View<T>, column: usize) -> T {
    const LANES: usize = 8;
    let (mut sums, mut done) = ([T::ZERO; LANES], 0);
    if a.strides()[0] == 1 && b.strides()[0] == 1 {
        let (a_start, b_start) = (a.as_ptr(), b.address(0, column));
        while done + LANES <= a.rows() {
            for (lane, sum) in sums.iter_mut().enumerate() {
                // SAFETY: both columns have this row.
                *sum +=
                    unsafe { a_start.add(done + lane).read() * b_start.add(done + lane).read() };
            }
            done += LANES;
        }
    }
    let sum = sums.into_iter().fold(T::ZERO, T::add);
    (done..a.rows()).fold(sum, |sum, i| sum + a.get(i, 0) * b.get(i, column))
}

/// `b = a⁻¹ b`, for a triangular `a`.
pub fn substitute<T: Real>(kernel: Kernel<T>, (a, part): Factor<T>, b: ViewMut<T>) {
    let [n, columns] = b.shape();
    assert!(a.shape() == [n, n], "the shapes of a triangular system do not fit");
    if n > TILE {
        let (upper, lower) = (0..half(n), half(n)..n);
        let (first, second) = if part.is_lower() { (upper, lower) } else { (lower, upper) };
        let [known, open] = [&first, &second].map(|rows| b.block(rows.clone(), 0..columns));
        substitute(kernel, (a.block(first.clone(), first.clone()), part), known);
        multiply_whole(kernel, open, -T::ONE, a.block(second.clone(), first), *known);
        return substitute(kernel, (a.block(second.clone(), second), part), open);
    }
    let mut done = 0;
    while done + TILE <= columns {
        substitute_tile::<T, TILE>((a, part), b.block(0..n, done..done + TILE));
        done += TILE;
    }
    for j in done..columns {
        substitute_tile::<T, 1>((a, part), b.block(0..n, j..j + 1));
    }
}

/// Solves `N` columns side by side, in a copy whose rows vectorise whatever the layout of `b`.
fn substitute_tile<T: Real, const N: usize>((a, part): Factor<T>, b: ViewMut<T>) {
    let (n, mut solved) = (b.rows(), [[T::ZERO; N]; TILE]);
    for step in 0..n {
        let i = if part.is_lower() { step } else { n - 1 - step };
        let mut row: [T; N] = core::array::from_fn(|j| b.get(i, j));
        for l in if part.is_lower() { 0..i } else { i + 1..n } {
            let factor = a.get(i, l);
            (0..N).for_each(|j| row[j] -= factor * solved[l][j]);
        }
        if !part.is_unit() {
            let pivot = a.get(i, i);
            row = row.map(|it| it / pivot);
        }
        (0..N).for_each(|j| b.set(i, j, row[j]));
        solved[i] = row;
    }
}
