// Solves with the parts of a factorisation, which a rule keeps after the factorisation itself is gone.

use dyn_stack::{MemBuffer, MemStack};
use faer_traits::math_utils::{mul, neg, one, recip, sub};
use faer_traits::ComplexField;
use reborrow::{Reborrow, ReborrowMut};

use super::{ColPivQr, FullPivLu, Lblt, Ldlt, Llt, PartialPivLu, Qr, SelfAdjointEigen, Svd};
use crate::__autodiff::{Part, Strided};
use crate::__rules::views::{diagonal, empty, strided, view, view_mut};
use crate::linalg::matmul::matmul;
use crate::linalg::{cholesky, householder, lu, temp_mat_scratch};
use crate::perm::{permute_rows_in_place, Perm, PermRef};
use crate::{get_global_parallelism, Accum, Conj, Mat, MatMut, MatRef, Par};

/// The matrix, if it is remembered, and then the factors and the permutations.
pub type Parts<'a, T> = (&'a Option<Mat<T>>, [Strided<T>; 3], [&'a [usize]; 2]);

pub trait Factored<T> {
    /// What the factorisation reads of its matrix.
    const PART: Part;

    fn parts(&self) -> Parts<'_, T>;

    fn solve(task: Task<'_, T>);
}

pub struct Task<'a, T> {
    factors: [MatRef<'a, T>; 3],
    orders: [PermRef<'a, usize>; 2],
    b: MatMut<'a, T>,
    is_transposed: bool,
    par: Par,
    stack: &'a mut MemStack,
}

/// The seam's `Solver`.
pub unsafe fn solver<T: ComplexField, F: Factored<T>>(
    factors: [Strided<T>; 3],
    orders: [&[usize]; 2],
    b: Strided<T>,
    is_transposed: bool,
) {
    let [rows, columns] = orders.map(|order| {
        let mut inverse = alloc::vec![0; order.len()];
        order.iter().enumerate().for_each(|(at, &source)| inverse[source] = at);
        Perm::new_checked(order.into(), inverse.into(), order.len())
    });
    let rows_of_scratch = Ord::max(b.shape[0], factors[1].shape[0]);
    let mut scratch = MemBuffer::new(temp_mat_scratch::<T>(rows_of_scratch, b.shape[1]));
    F::solve(Task {
        factors: factors.map(|it| view(it)),
        orders: [rows.as_ref(), columns.as_ref()],
        b: view_mut(b),
        is_transposed,
        par: get_global_parallelism(),
        stack: MemStack::new(&mut scratch),
    })
}

macro_rules! factored {
    ($($name:ident, $part:ident, |$it:ident| $first:ident, $others:expr, $orders:expr, $solve:expr;)*) => {$(
        impl<T: ComplexField> Factored<T> for $name<T> {
            const PART: Part = Part::$part;

            #[inline(always)]
            fn parts(&self) -> Parts<'_, T> {
                let $it = self;
                let [second, third] = $others;
                (&$it.$first.matrix, [strided($it.$first.as_ref()), second, third], $orders)
            }

            fn solve(task: Task<'_, T>) {
                $solve(task)
            }
        }
    )*};
}

factored! {
    Llt, SymmetricLower, |it| L, [empty(), empty()], [&[], &[]], by_llt;
    Ldlt, SymmetricLower, |it| L, [diagonal(it.D()), empty()], [&[], &[]], by_ldlt;
    Lblt, SymmetricLower, |it| L, [diagonal(it.B_diag()), diagonal(it.B_subdiag())], [order(it.P()), &[]], by_lblt;
    PartialPivLu, Whole, |it| L, [strided(it.U()), empty()], [order(it.P()), &[]], by_lu;
    FullPivLu, Whole, |it| L, [strided(it.U()), empty()], [order(it.P()), order(it.Q())], by_lu;
    Qr, Whole, |it| Q_basis, [strided(it.Q_coeff()), strided(it.R())], [&[], &[]], by_qr;
    ColPivQr, Whole, |it| Q_basis, [strided(it.Q_coeff()), strided(it.R())], [&[], order(it.P())], by_qr;
    Svd, Whole, |it| U, [diagonal(it.S()), strided(it.V())], [&[], &[]], by_svd;
    SelfAdjointEigen, SymmetricLower, |it| U, [diagonal(it.S()), strided(it.U())], [&[], &[]], by_svd;
}

#[inline(always)]
fn order(permutation: PermRef<'_, usize>) -> &[usize] {
    permutation.arrays().0
}

/// An empty permutation stands for none.
fn permute<T: ComplexField>(b: MatMut<'_, T>, order: PermRef<'_, usize>, stack: &mut MemStack) {
    if order.len() > 0 {
        permute_rows_in_place(b, order, stack);
    }
}

fn by_llt<T: ComplexField>(Task { factors: [l, ..], b, par, stack, .. }: Task<'_, T>) {
    cholesky::llt::solve::solve_in_place_with_conj(l, Conj::No, b, par, stack);
}

fn by_ldlt<T: ComplexField>(Task { factors: [l, d, _], b, par, stack, .. }: Task<'_, T>) {
    let d = d.col(0).as_diagonal();
    cholesky::ldlt::solve::solve_in_place_with_conj(l, d, Conj::No, b, par, stack);
}

fn by_lblt<T: ComplexField>(Task { factors, orders: [rows, _], b, par, stack, .. }: Task<'_, T>) {
    let [l, on, beside] = factors;
    let (on, beside) = (on.col(0).as_diagonal(), beside.col(0).as_diagonal());
    cholesky::lblt::solve::solve_in_place_with_conj(l, on, beside, Conj::No, rows, b, par, stack);
}

fn by_lu<T: ComplexField>(task: Task<'_, T>) {
    use lu::partial_pivoting::solve::*;

    let Task { factors: [l, u, _], orders: [rows, columns], mut b, par, stack, .. } = task;
    if task.is_transposed {
        permute(b.rb_mut(), columns, stack);
        solve_transpose_in_place_with_conj(l, u, rows, Conj::No, b, par, stack);
    } else {
        solve_in_place_with_conj(l, u, rows, Conj::No, b.rb_mut(), par, stack);
        permute(b, columns.inverse(), stack);
    }
}

fn by_qr<T: ComplexField>(task: Task<'_, T>) {
    use householder::{
        apply_block_householder_sequence_on_the_left_in_place_with_conj as times_q,
        apply_block_householder_sequence_transpose_on_the_left_in_place_with_conj as over_q,
    };

    let Task { factors: [basis, blocks, r], orders: [_, columns], b, par, stack, .. } = task;
    let (m, n) = basis.shape();
    let over_r = |mut b: MatMut<'_, T>, stack: &mut MemStack| {
        r.solve_upper_triangular_in_place(b.rb_mut());
        permute(b, columns.inverse(), stack);
    };
    let over_r_transposed = |mut b: MatMut<'_, T>, stack: &mut MemStack| {
        permute(b.rb_mut(), columns, stack);
        r.transpose().solve_lower_triangular_in_place(b);
    };
    let (mut first, mut second) = b.split_at_row_mut(m);
    if m > n {
        over_r_transposed(second.rb_mut(), stack);
        over_q(basis, blocks, Conj::No, first.rb_mut(), par, stack);
        crate::zip!(first.rb_mut().get_mut(..n, ..), second.rb_mut()).for_each(
            |crate::unzip!(inside, wanted)| {
                (*inside, *wanted) = (wanted.clone(), sub(inside, wanted))
            },
        );
        over_r(second, stack);
    } else if task.is_transposed {
        over_r_transposed(first.rb_mut(), stack);
    } else {
        over_q(basis, blocks, Conj::No, first.rb_mut(), par, stack);
        return over_r(first, stack);
    }
    times_q(basis, blocks, Conj::No, first, par, stack);
}

fn by_svd<T: ComplexField>(Task { factors: [u, s, v], b, is_transposed, par, .. }: Task<'_, T>) {
    let (m, n) = (u.nrows(), v.nrows());
    let (u, v) = if is_transposed && m == n { (v, u) } else { (u.get(.., ..n), v) };
    let over_s =
        |it: Mat<T>| Mat::from_fn(n, it.ncols(), |i, j| mul(&it[(i, j)], &recip(&s[(i, 0)])));
    let (mut first, second) = b.split_at_row_mut(m);
    let mut inside = u.transpose() * first.rb();
    if m > n {
        inside -= over_s(v.transpose() * second.rb());
        matmul(first.rb_mut(), Accum::Add, u, inside.as_ref(), neg(&one::<T>()), par);
    }
    matmul(if m > n { second } else { first }, Accum::Replace, v, over_s(inside), one(), par);
}
