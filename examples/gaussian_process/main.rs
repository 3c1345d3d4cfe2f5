//! Draws noisy curves from a Gaussian process, and then recovers its hyperparameters from them.
//!
//! The likelihood is written with nalgebra's Cholesky factorisation, just as it would be without a
//! derivative. `argmin`'s L-BFGS follows its gradient.

use std::f64::consts::TAU;

use argmin::core::{CostFunction, Error, Executor, Gradient, State};
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::quasinewton::LBFGS;
use autodiff::grad;
use nalgebra::{Cholesky, DMatrix, Dyn};

const POINTS: usize = 150;
const CURVES: usize = 20;
const NAMES: [&str; 3] = ["length", "amplitude", "noise"];
const TRUTH: [f64; 3] = [0.7, 1.8, 0.25];

/// Factorises the covariance at these times. The hyperparameters are logarithms, to stay positive.
fn factorise(logarithms: &[f64], times: &[f64]) -> Cholesky<f64, Dyn> {
    let [length, amplitude, noise] = [0, 1, 2].map(|at| logarithms[at].exp());
    let covariance = DMatrix::from_fn(times.len(), times.len(), |i, j| {
        let distance = (times[i] - times[j]) / length;
        let signal = amplitude.powi(2) * (-0.5 * distance.powi(2)).exp();
        if i == j { signal + noise.powi(2) } else { signal }
    });
    covariance.cholesky().expect("the noise makes the covariance positive definite")
}

struct Observations {
    times: Vec<f64>,
    /// One curve in each column.
    values: DMatrix<f64>,
}

impl Observations {
    fn draw() -> Self {
        let mut state = 1_u64;
        let mut uniform = || {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            ((state >> 11) + 1) as f64 / (1_u64 << 53) as f64
        };
        let times: Vec<f64> = (0..POINTS).map(|_| 20.0 * uniform()).collect();
        // The Box-Muller transform gives normal numbers.
        let normal = |_, _| (-2.0 * uniform().ln()).sqrt() * (TAU * uniform()).cos();
        let white = DMatrix::from_fn(POINTS, CURVES, normal);
        Self { values: factorise(&TRUTH.map(f64::ln), &times).l() * white, times }
    }

    /// The negative log marginal likelihood for each value, less a constant.
    fn surprise(&self, logarithms: &[f64]) -> f64 {
        let factor = factorise(logarithms, &self.times);
        let misfit = self.values.dot(&factor.solve(&self.values));
        0.5 * (misfit + CURVES as f64 * factor.ln_determinant()) / self.values.len() as f64
    }
}

impl CostFunction for Observations {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, logarithms: &Vec<f64>) -> Result<f64, Error> {
        Ok(self.surprise(logarithms))
    }
}

impl Gradient for Observations {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;

    fn gradient(&self, logarithms: &Vec<f64>) -> Result<Vec<f64>, Error> {
        Ok(grad(|logarithms| self.surprise(logarithms), logarithms.as_slice()))
    }
}

fn main() -> Result<(), Error> {
    let lbfgs = LBFGS::new(MoreThuenteLineSearch::new(), 7).with_tolerance_grad(1e-6)?;
    let solved = Executor::new(Observations::draw(), lbfgs)
        .configure(|state| state.param(vec![0.0; NAMES.len()]).max_iters(50))
        .run()?;
    let best = solved.state().get_best_param().ok_or(Error::msg("the solver gave no result"))?;

    println!("{CURVES} curves of {POINTS} points, {} iterations\n", solved.state().get_iter());
    println!("           true  fitted");
    let mut is_recovered = true;
    for ((name, truth), logarithm) in NAMES.iter().zip(TRUTH).zip(best) {
        println!("{name:9}  {truth:.2}  {:6.3}", logarithm.exp());
        // So many values pin each hyperparameter down to a few percent.
        is_recovered &= (logarithm.exp() / truth - 1.0).abs() < 0.1;
    }
    if is_recovered { Ok(()) } else { Err(Error::msg("the fit is more than 10% off")) }
}
