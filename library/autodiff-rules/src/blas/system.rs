//! Solves with LAPACK's LU factors.

use autodiff::{View, ViewMut};

use super::kernel::kernel;
use super::pivots::exchange;
use super::steps::{empty, rule};
use crate::Real;
use crate::dense::{Factor, solve, transposed};
use crate::seam::Part::{UnitLower, Upper, Whole};
use crate::seam::dense::{Solver, System};
use crate::seam::{Run, Strided};

/// For an `a` that holds the values of the factors, but still the derivatives of the matrix.
#[inline]
pub unsafe fn solve_whole<T: Real>(a: Strided<T>, partners: &[usize], b: Strided<T>, run: Run) {
    // SAFETY: the routine's contract, and a solver's.
    unsafe {
        let solver: Solver<T> = |[a, ..], [partners, _], b, is_transposed| {
            substitute(a.view(), partners, is_transposed, b.view_mut());
        };
        let (factors, orders) = ([a, empty([0, 0]), empty([0, 0])], [partners, &[]]);
        let system = System { matrix: (a, Whole), factors, orders, solver, is_transposed: false };
        rule!(system)(system, b, kernel(), Some(run));
    }
}

/// A derivative that sees this passes through the factors.
pub fn substitute<T: Real>(
    factors: View<T>,
    partners: &[usize],
    is_transposed: bool,
    b: ViewMut<T>,
) {
    let (lower, upper): (Factor<T>, Factor<T>) = ((factors, UnitLower), (factors, Upper));
    if is_transposed {
        solve(kernel(), transposed(upper), b);
        solve(kernel(), transposed(lower), b);
        exchange(partners, b, true);
    } else {
        exchange(partners, b, false);
        solve(kernel(), lower, b);
        solve(kernel(), upper, b);
    }
}
