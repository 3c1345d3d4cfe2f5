//! Solves a linear system from products alone, by restarted GMRES.
//!
//! Success is judged only by the true residual, which is computed anew after each cycle.

use alloc::vec;
use alloc::vec::Vec;

use super::vectors::{add_multiple, divided, dot, norm, sqrt};

/// When to stop. The matrix must have a norm of about 1.
#[derive(Clone, Copy)]
pub struct Gmres {
    /// The most iterations in a cycle.
    pub length: usize,
    /// It gives up after a cycle that does not divide the residual by this.
    pub gain: f64,
    /// A relative residual that will do, though rounding would allow a smaller one.
    pub goal: f64,
    /// The rounding error of a product.
    pub epsilon: f64,
}

/// A relative residual that is accepted if it is the products' own noise which stops the progress.
const NOISY: f64 = 1e-5;

impl Gmres {
    /// `precondition` is an approximate inverse of `times`.
    #[inline]
    pub fn solve(
        self,
        given: &[f64],
        times: impl Fn(Vec<f64>) -> Vec<f64>,
        precondition: impl Fn(Vec<f64>) -> Vec<f64>,
    ) -> Option<Vec<f64>> {
        let (mut solution, mut residual) = (vec![0.0; given.len()], given.to_vec());
        let whole = norm(given);
        let (mut left, mut rounding) = (whole, self.epsilon * whole);
        while left > rounding.max(self.goal * whole) {
            // Rounding limits what one cycle can gain on an ill-conditioned matrix.
            let ambition = left * 1e-7_f64.max(100.0 * self.epsilon);
            let target = ambition.max(0.5 * rounding.max(self.goal * whole));
            let (step, promised) = self.cycle(residual, target, |it| times(precondition(it)));
            add_multiple(&mut solution, 1.0, &precondition(step));
            residual = given.to_vec();
            add_multiple(&mut residual, -1.0, &times(solution.clone()));
            let needed = left / self.gain;
            (left, rounding) = (norm(&residual), self.epsilon * (whole + norm(&solution)));
            if !(left.is_finite() && rounding.is_finite()) {
                return None;
            }
            if left > needed.max(rounding).max(self.goal * whole) {
                let noise = (NOISY * whole).max(8.0 * given.len().isqrt() as f64 * rounding);
                return (promised <= needed.max(target) && left <= noise).then_some(solution);
            }
        }
        Some(solution)
    }

    /// The best step in one Krylov space, and the residual that it would leave in exact arithmetic.
    #[inline]
    fn cycle(
        self,
        residual: Vec<f64>,
        target: f64,
        times: impl Fn(Vec<f64>) -> Vec<f64>,
    ) -> (Vec<f64>, f64) {
        let (size, mut left) = (residual.len(), norm(&residual));
        let mut basis = vec![divided(residual, left)];
        // The least-squares problem, which the rotations have made triangular.
        let (mut columns, mut sides) = (Vec::<Vec<f64>>::new(), Vec::new());
        let mut rotations = Vec::<(f64, f64)>::new();
        while columns.len() < self.length && left.abs() > target {
            let last = columns.len();
            let mut next = times(basis[last].clone());
            let mut column = Vec::with_capacity(last + 1);
            for earlier in &basis {
                let share = dot(&next, earlier);
                add_multiple(&mut next, -share, earlier);
                column.push(share);
            }
            for (at, &(cosine, sine)) in rotations.iter().enumerate() {
                let (a, b) = (column[at], column[at + 1]);
                (column[at], column[at + 1]) = (cosine * a + sine * b, cosine * b - sine * a);
            }
            let beyond = norm(&next);
            let diagonal = sqrt(column[last] * column[last] + beyond * beyond);
            let (cosine, sine) = (column[last] / diagonal, beyond / diagonal);
            column[last] = diagonal;
            columns.push(column);
            rotations.push((cosine, sine));
            sides.push(cosine * left);
            left *= -sine;
            basis.push(divided(next, beyond));
        }
        let mut step = vec![0.0; size];
        for (at, column) in columns.iter().enumerate().rev() {
            let share = sides[at] / column[at];
            add_multiple(&mut sides[..at], -share, column);
            add_multiple(&mut step, share, &basis[at]);
        }
        (step, left.abs())
    }
}
