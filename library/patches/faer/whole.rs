// Solves and inverses whose derivatives do not pass through the factors.

use core::fmt;
use core::ops::Deref;

use faer_traits::math_utils::{abs, eps, from_f64, max, mul, zero};
use faer_traits::ComplexField;
use reborrow::{Reborrow, ReborrowMut};

use super::factored::{solver, Factored};
use super::{ShapeCore, SolveCore, SolveLstsqCore};
use crate::__autodiff::{dense, inverse, Run};
use crate::__rules::outside::{outside, refuse};
use crate::__rules::reflections::{kept_every_column, DEPENDENT};
use crate::__rules::views::{empty, kernel, optional, strided};
use crate::diag::DiagRef;
use crate::{get_global_parallelism, Conj, Mat, MatMut, MatRef};

/// A factor, with the matrix that it came from. One that was made outside the derivative has none.
#[derive(Clone)]
pub struct Remembering<M> {
    pub factor: M,
    pub matrix: Option<M>,
}

impl<M> Deref for Remembering<M> {
    type Target = M;

    #[inline(always)]
    fn deref(&self) -> &M {
        &self.factor
    }
}

impl<M: fmt::Debug> fmt::Debug for Remembering<M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.factor.fmt(formatter)
    }
}

/// What to factorise in place, and what to remember. That is the original, which has derivatives anyway.
#[inline(always)]
pub fn set_aside<T: ComplexField>(matrix: Mat<T>) -> (Mat<T>, Option<Mat<T>>) {
    match dense::rules::<T>() {
        Some(_) => (matrix.to_owned(), Some(matrix)),
        None => (matrix, None),
    }
}

#[inline(always)]
pub fn copy_aside<T: ComplexField>(matrix: MatRef<'_, T>) -> Option<Mat<T>> {
    dense::rules::<T>().map(|_| matrix.to_owned())
}

/// Refuses the derivatives of a matrix whose `R` shows that its columns are linearly dependent.
#[inline(always)]
pub fn if_independent<T: ComplexField>(mut matrix: Mat<T>, r: &Mat<T>) -> Mat<T> {
    let (rows, rules) = (matrix.nrows(), dense::rules::<T>());
    if rules.is_some_and(|rules| !outside(rules, || kept_every_column(r.as_ref(), rows))) {
        let source = matrix.clone();
        refuse(matrix.as_mut(), source.as_ref(), source.as_ref(), DEPENDENT);
    }
    matrix
}

/// Gives the right-hand side back if there is no rule, and so it is still to be solved.
#[inline(always)]
pub fn solve_by_rule<'a, T: ComplexField, F: Factored<T> + SolveCore<T>>(
    factors: &F,
    mut rhs: MatMut<'a, T>,
    is_transposed: bool,
) -> Option<MatMut<'a, T>> {
    let Some(rules) = dense::rules::<T>() else { return Some(rhs) };
    let fits = factors.nrows() == factors.ncols() && factors.nrows() == rhs.nrows();
    core::assert!(fits, "the shapes of the system do not fit");
    let target = strided(rhs.rb());
    let mut run = || match is_transposed {
        true => factors.solve_transpose_in_place_with_conj(Conj::No, rhs.rb_mut()),
        false => factors.solve_in_place_with_conj(Conj::No, rhs.rb_mut()),
    };
    // SAFETY: the right-hand side is borrowed exclusively.
    unsafe { solve(rules, factors, is_transposed, target, Some(&mut run)) };
    None
}

/// Least squares. The rows below the solution get no derivatives.
#[inline(always)]
#[track_caller]
pub fn fit<T: ComplexField, F: Factored<T> + SolveLstsqCore<T>>(
    factors: &F,
    conj: Conj,
    mut rhs: MatMut<'_, T>,
) {
    let Some(rules) = dense::rules::<T>() else {
        return factors.solve_lstsq_in_place_with_conj(conj, rhs);
    };
    let (m, n) = (factors.nrows(), factors.ncols());
    core::assert!(m >= n && m == rhs.nrows(), "the shapes of the system do not fit");
    let start = if m > n { m } else { 0 };
    let mut model = Mat::zeros(start + n, rhs.ncols());
    model.get_mut(..m, ..).copy_from(rhs.rb());
    let (solution, result) = (strided(model.get(start.., ..)), strided(rhs.rb().get(..n, ..)));
    // SAFETY: the model is this function's own, and the right-hand side is borrowed exclusively.
    unsafe {
        solve(rules, factors, false, strided(model.as_ref()), None);
        (rules.imitate)(solution, result, &mut || {
            factors.solve_lstsq_in_place_with_conj(conj, rhs.rb_mut())
        });
    }
}

#[inline(always)]
unsafe fn solve<T: ComplexField, F: Factored<T>>(
    rules: &dense::Rules<T>,
    factors: &F,
    is_transposed: bool,
    rhs: crate::__autodiff::Strided<T>,
    run: Option<Run<'_>>,
) {
    let (matrix, factors, orders) = factors.parts();
    let matrix = (optional(matrix.as_ref().map(|it| it.as_ref())), F::PART);
    let system = dense::System { matrix, factors, orders, solver: solver::<T, F>, is_transposed };
    (rules.system)(system, rhs, kernel(get_global_parallelism()), run)
}

/// Gives nothing if there is no rule, or if `find` gives nothing.
#[inline(always)]
pub fn invert_by_rule<T: ComplexField, F: Factored<T> + ShapeCore>(
    factors: &F,
    find: impl Fn() -> Option<Mat<T>>,
) -> Option<Mat<T>> {
    let rules = inverse::rules::<T>()?;
    let whole;
    let matrix = match factors.parts().0 {
        None => empty(),
        Some(it) if F::PART == crate::__autodiff::Part::Whole => strided(it.as_ref()),
        Some(it) => {
            let entry = |i, j| it[(Ord::max(i, j), Ord::min(i, j))].clone();
            whole = Mat::from_fn(it.nrows(), it.ncols(), entry);
            strided(whole.as_ref())
        }
    };
    let mut result = Mat::zeros(factors.ncols(), factors.nrows());
    let (target, kernel) = (strided(result.as_ref()), kernel(get_global_parallelism()));
    let mut run = || find().map(|found| result.copy_from(found)).is_some();
    // SAFETY: the result is this function's own.
    unsafe { (rules.invert)(matrix, target, kernel, &mut run) }.then_some(result)
}

/// A little stricter than the test by which a pseudo-inverse drops a value.
pub fn has_full_rank<T: ComplexField>(factors: &impl ShapeCore, values: DiagRef<'_, T>) -> bool {
    let sizes = || values.column_vector().iter().map(abs);
    let side = Ord::max(factors.nrows(), factors.ncols());
    let noise = mul(&eps::<T::Real>(), &from_f64(2.0 * side as f64));
    let least = mul(&noise, &sizes().fold(zero(), |most, it| max(&most, &it)));
    sizes().all(|it| it > least)
}
