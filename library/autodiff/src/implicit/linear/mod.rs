//! Solves linear systems with a Jacobian that is known only by its products.
//!
//! It tries the [`Stage`]s in turn, and keeps the first that can solve for a random vector. That also
//! finds a singular matrix whose own systems happen to have solutions. If a later solve fails, it goes
//! on to the next stage. Every result comes from a factorisation of the whole matrix, or has been
//! checked against the products.
//!
//! Its functions are generic or `#[inline]`, so that only the programs which use them compile them.

mod gmres;
mod lu;
mod ordering;
mod probing;
mod sparse;
mod vectors;

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;
use core::cell::RefCell;
use core::slice;

use self::gmres::Gmres;
use self::lu::Lu;
use self::sparse::Sparse;
use self::vectors::{Noise, add_multiple, divided, dot, norm, unit, weighted};
use super::verdict::{Caller, Fault, is_singular, largest};

/// A matrix, as far as it can multiply a vector.
pub trait Product {
    fn times(&self, vector: Vec<f64>, idle: Idle) -> Vec<f64>;
}

/// Gives a function a rare signature. A derivative may have to follow every function that has the
/// signature of a call through a pointer, and these must not be among them.
#[derive(Default)]
pub struct Idle(#[expect(dead_code)] u16, #[expect(dead_code)] f32);

#[derive(Clone, Copy)]
pub enum Accuracy {
    /// Enough to judge a size.
    Rough,
    Full,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// GMRES, for as long as it converges fast.
    Quick,
    /// Factors of the sparse part. If that is not all, they precondition GMRES.
    Sparse,
    /// Factors of the matrix, from one product for each row.
    Whole,
    /// GMRES with long cycles, for as long as it converges at all.
    Patient,
}

/// Up to this size, the whole matrix takes no more products than iteration does.
const SMALL: usize = 128;
/// Up to this size, it takes no more than finding its sparse part does.
const MEDIUM: usize = 512;
/// The most entries, of 12 bytes each, in a matrix or in its factors.
const MOST_ENTRIES: usize = 1 << 25;

pub struct Jacobian {
    /// What each equation is multiplied by, to give the matrix a norm of about 1.
    scales: Vec<f64>,
    epsilon: f64,
    caller: Caller,
    state: RefCell<State>,
}

/// Its matrices are those of the scaled Jacobian's transpose, whose products are always at hand.
struct State {
    method: Method,
    later: slice::Iter<'static, Stage>,
}

enum Method {
    Direct { matrix: Sparse, factors: Lu },
    Iterative { pullback: Box<dyn Product>, stage: Stage, preconditioner: Option<Lu> },
}

impl Jacobian {
    /// `slope` multiplies by it, and `pullback` by its transpose. Panics if it cannot be solved.
    #[inline]
    pub fn new(
        size: usize,
        epsilon: f64,
        slope: &dyn Product,
        pullback: Box<dyn Product>,
        caller: Caller,
    ) -> Self {
        let (scales, stages): (_, &[Stage]) = if size <= SMALL {
            (Ok(vec![1.0; size]), &[Stage::Whole])
        } else if size <= MEDIUM {
            (scales(size, slope), &[Stage::Quick, Stage::Whole])
        } else {
            (scales(size, slope), &[Stage::Quick, Stage::Sparse, Stage::Whole, Stage::Patient])
        };
        let scales = scales.unwrap_or_else(|fault| fault.raise(caller));
        let method = Method::Iterative { pullback, stage: Stage::Quick, preconditioner: None };
        let state = RefCell::new(State { method, later: stages.iter() });
        let jacobian = Self { scales, epsilon, caller, state };
        if size > 0 {
            jacobian.advance().unwrap_or_else(|fault| fault.raise(caller));
        }
        jacobian
    }

    /// Multiplies by the inverse, or by its transpose. Without `slope`, the first may be slow.
    #[inline]
    pub fn solve(
        &self,
        given: Vec<f64>,
        is_transposed: bool,
        accuracy: Accuracy,
        slope: Option<&dyn Product>,
    ) -> Vec<f64> {
        let given = if is_transposed { given } else { weighted(given, &self.scales) };
        let size = largest(&given);
        if size == 0.0 {
            return given;
        } else if !size.is_finite() {
            return vec![f64::NAN; given.len()];
        }
        let given = divided(given, size);
        loop {
            let found =
                self.attempt(&self.state.borrow().method, &given, is_transposed, accuracy, slope);
            if let Some(mut solution) = found {
                solution.iter_mut().for_each(|it| *it *= size);
                return if is_transposed { weighted(solution, &self.scales) } else { solution };
            }
            self.advance().unwrap_or_else(|fault| fault.raise(self.caller));
        }
    }

    /// Solves a system with the scaled matrix.
    #[inline]
    fn attempt(
        &self,
        method: &Method,
        given: &[f64],
        is_transposed: bool,
        accuracy: Accuracy,
        slope: Option<&dyn Product>,
    ) -> Option<Vec<f64>> {
        let (pullback, stage, preconditioner) = match method {
            Method::Direct { matrix, factors } => {
                // One refinement makes up for pivots that a bad scaling has chosen.
                let mut solution = factors.solve(given.to_vec(), !is_transposed);
                let mut excess = matrix.times(&solution, !is_transposed);
                add_multiple(&mut excess, -1.0, given);
                add_multiple(&mut solution, -1.0, &factors.solve(excess, !is_transposed));
                return Some(solution);
            }
            Method::Iterative { pullback, stage, preconditioner } => {
                (&**pullback, *stage, preconditioner)
            }
        };
        if stage == Stage::Quick && !is_transposed && slope.is_none() {
            return None;
        }
        let size = given.len();
        let times = |vector: Vec<f64>| match slope {
            _ if is_transposed => self.pull(pullback, vector),
            Some(slope) => weighted(slope.times(vector, Idle::default()), &self.scales),
            // Only reverse mode over reverse mode needs this product when the residual is gone.
            None => {
                (0..size).map(|row| dot(&self.pull(pullback, unit(size, row)), &vector)).collect()
            }
        };
        let precondition = |vector| match preconditioner {
            Some(factors) => factors.solve(vector, !is_transposed),
            None => vector,
        };
        let (length, gain) = if stage == Stage::Quick { (30, 3.0) } else { (120, 1.5) };
        let goal = if matches!(accuracy, Accuracy::Rough) { 1e-6 } else { 0.0 };
        Gmres { length, gain, goal, epsilon: self.epsilon }.solve(given, times, precondition)
    }

    #[inline]
    fn pull(&self, pullback: &dyn Product, vector: Vec<f64>) -> Vec<f64> {
        pullback.times(weighted(vector, &self.scales), Idle::default())
    }

    /// Goes on to the next stage that works.
    #[inline]
    fn advance(&self) -> Result<(), Fault> {
        let (State { method, later }, size) = (&mut *self.state.borrow_mut(), self.scales.len());
        let mut is_too_dense = false;
        for &next in later {
            let Method::Iterative { pullback, stage, preconditioner } = method else { break };
            (*stage, *preconditioner) = (next, None);
            let times = |vector| self.pull(&**pullback, vector);
            let found = match next {
                Stage::Quick | Stage::Patient => None,
                Stage::Sparse => {
                    let (matrix, is_all) = probing::sparse_part(size, times);
                    let is_all = is_all && self.agrees(&matrix, times);
                    Some((matrix, is_all))
                }
                Stage::Whole if is_too_dense => continue,
                Stage::Whole => match probing::whole(size, MOST_ENTRIES / 2, times) {
                    Some(matrix) => Some((matrix, true)),
                    None => continue,
                },
            };
            if let Some((matrix, is_all)) = found {
                if !largest(matrix.values()).is_finite() {
                    return Err(Fault::SlopeNotFinite);
                }
                let Some(factors) = Lu::new(&matrix, MOST_ENTRIES.max(256 * size)) else {
                    is_too_dense = is_all;
                    continue;
                };
                if is_all {
                    if is_singular(factors.condition(&matrix), self.epsilon) {
                        return Err(Fault::Singular);
                    }
                    *method = Method::Direct { matrix, factors };
                    return Ok(());
                }
                *preconditioner = Some(factors);
            }
            if self.converges(method, next) {
                return Ok(());
            }
        }
        Err(Fault::Unsolved)
    }

    /// Whether `matrix` has the right product with a random vector, in every row.
    fn agrees(&self, matrix: &Sparse, times: impl Fn(Vec<f64>) -> Vec<f64>) -> bool {
        let vector = Noise::new().vector(matrix.columns());
        let sizes = matrix.magnitudes().times(&vec![1.0; vector.len()], false);
        let mut errors = matrix.times(&vector, false);
        add_multiple(&mut errors, -1.0, &times(vector));
        errors.iter().zip(sizes).all(|(error, size)| error.abs() <= 100.0 * self.epsilon * size)
    }

    /// Whether an iterative method can solve for a random vector, and finds the matrix regular.
    #[inline]
    fn converges(&self, method: &Method, stage: Stage) -> bool {
        let size = self.scales.len();
        let solve = |given: Vec<f64>| {
            let length = norm(&given);
            self.attempt(method, &divided(given, length), true, Accuracy::Rough, None)
        };
        let Some(first) = solve(Noise::new().vector(size)) else { return false };
        // Unknowns in very different units look like this, and factors serve those better.
        if stage == Stage::Quick && norm(&first) > 1e4 {
            return false;
        }
        // A random vector has only a small share of the worst direction. The solution has more.
        let (root, noise) = (size.isqrt() as f64, size.isqrt() as f64 * self.epsilon);
        if !is_singular(100.0 * root * norm(&first), noise) {
            return true;
        }
        let length = norm(&first);
        let worst = divided(first, length);
        let (Some(second), Method::Iterative { pullback, .. }) = (solve(worst.clone()), method)
        else {
            return false;
        };
        // The product with a null vector is the rounding of long sums, which may pass for a small
        // eigenvalue. But it does not scale with the vector.
        let scales = |divisor: f64| {
            let mut error = self.pull(&**pullback, divided(second.clone(), divisor));
            add_multiple(&mut error, -1.0 / divisor, &worst);
            divisor * norm(&error) <= 0.05
        };
        !is_singular(norm(&second), noise) && [1.1, 1.3, 1.7].into_iter().all(scales)
    }
}

/// The reciprocal of the length of each row, from a few random products.
#[inline]
fn scales(size: usize, slope: &dyn Product) -> Result<Vec<f64>, Fault> {
    const SAMPLES: usize = 6;
    let (mut lengths, mut noise) = (vec![0.0; size], Noise::new());
    for _ in 0..SAMPLES {
        let product = slope.times(noise.vector(size), Idle::default());
        lengths.iter_mut().zip(product).for_each(|(sum, it)| *sum += it.abs() / SAMPLES as f64);
    }
    let longest = largest(&lengths);
    if !longest.is_finite() {
        return Err(Fault::SlopeNotFinite);
    } else if lengths.contains(&0.0) {
        return Err(Fault::Singular);
    }
    // The estimates are rough, and would spread the eigenvalues of a matrix that needs no scaling.
    let shortest = longest / 100.0;
    Ok(lengths.into_iter().map(|it| 1.0 / if it > shortest { longest } else { it }).collect())
}
