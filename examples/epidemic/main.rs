//! Recovers an epidemic's rates of infection and recovery by differentiating through a long
//! integration of its ODE. Under `checkpoint`, the memory does not grow with the number of steps.

mod bfgs;
mod heap;

use std::env;
use std::process::ExitCode;

use autodiff::{Differentiable, checkpoint, value_and_grad};

const SNAPSHOTS: usize = 50;
const WEEKS: usize = 20;
const NAMES: [&str; 2] = ["infection", "recovery"];
const TRUTH: [f64; 2] = [1.5, 0.5];
const FIRST_GUESS: [f64; 2] = [1.2, 0.6];

/// The SIR model, in shares of the population.
#[derive(Clone, Differentiable)]
struct Population {
    susceptible: f64,
    infected: f64,
}

impl Population {
    const AT_OUTBREAK: Self = Self { susceptible: 0.99, infected: 0.01 };

    /// One step of the midpoint method.
    fn advance(&mut self, &[infection, recovery]: &[f64; 2], time: f64) {
        let moved = |slope_at: &Self, time: f64| {
            let new_cases = infection * slope_at.susceptible * slope_at.infected;
            Self {
                susceptible: self.susceptible - time * new_cases,
                infected: self.infected + time * (new_cases - recovery * slope_at.infected),
            }
        };
        *self = moved(&moved(self, time / 2.0), time);
    }
}

/// The share that is infected, at the end of each week.
struct Observations {
    steps_per_week: usize,
    infected: [f64; WEEKS],
}

impl Observations {
    fn simulate(rates: &[f64; 2], steps_per_week: usize) -> Self {
        let mut population = Population::AT_OUTBREAK;
        let infected = std::array::from_fn(|_| {
            (0..steps_per_week)
                .for_each(|_| population.advance(rates, 1.0 / steps_per_week as f64));
            population.infected
        });
        Self { steps_per_week, infected }
    }

    fn misfit(&self, rates: &[f64; 2]) -> f64 {
        let per_week = self.steps_per_week;
        // A step may write only the state, so the running sum is a part of it.
        let mut state = (Population::AT_OUTBREAK, 0.0);
        checkpoint(&mut state, WEEKS * per_week, SNAPSHOTS, |(population, misfit), step| {
            population.advance(rates, 1.0 / per_week as f64);
            if (step + 1) % per_week == 0 {
                *misfit += (population.infected - self.infected[step / per_week]).powi(2);
            }
        });
        state.1
    }
}

fn steps_from_arguments() -> Option<usize> {
    match &env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => Some(100_000),
        [steps] => steps.parse().ok().filter(|steps| *steps > 0 && steps % WEEKS == 0),
        _ => None,
    }
}

fn main() -> ExitCode {
    let Some(steps) = steps_from_arguments() else {
        eprintln!("usage: epidemic [STEPS]\nSTEPS is a positive multiple of {WEEKS}, like 1000000");
        return ExitCode::FAILURE;
    };
    let observed = Observations::simulate(&TRUTH, steps / WEEKS);
    let misfit = |rates: &[f64; 2]| observed.misfit(rates);
    let misfit_and_gradient = |rates: &[f64; 2]| value_and_grad(misfit, rates);

    let peak = heap::peak_during(|| _ = misfit_and_gradient(&FIRST_GUESS));
    println!("peak memory: {peak} bytes for one gradient over {steps} steps\n");

    let fitted = bfgs::minimise(misfit, misfit_and_gradient, FIRST_GUESS);
    println!("\n{:9}  {:8}  true", "", "fitted");
    for ((name, fitted), truth) in NAMES.iter().zip(fitted).zip(TRUTH) {
        println!("{name:9}  {fitted:.6}  {truth:.6}");
    }
    if fitted.iter().zip(TRUTH).all(|(fitted, truth)| (fitted - truth).abs() < 1e-6) {
        ExitCode::SUCCESS
    } else {
        eprintln!("did not converge");
        ExitCode::FAILURE
    }
}
