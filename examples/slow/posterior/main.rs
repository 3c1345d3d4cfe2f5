//! Samples the posterior of a straight line with `nuts-rs`, which needs the log-density's gradient.
//!
//! With a flat prior on the line and on the logarithm of the noise, the posterior's moments are known
//! in closed form. The program compares its draws with them.

use std::collections::HashMap;
use std::error::Error;
use std::fmt;

use autodiff::{Differentiable, Parameters, autodiff};
use nuts_rs::rand::rngs::ChaCha8Rng;
use nuts_rs::rand::{Rng, RngExt, SeedableRng};
use nuts_rs::{
    Chain, CpuLogpFunc, CpuMath, CpuMathError, DiagNutsSettings, HasDims, LogpError, Settings,
};

const POINTS: usize = 40;
const DRAWS: usize = 2000;

#[derive(Default, Differentiable)]
struct Line {
    intercept: f64,
    slope: f64,
    log_noise: f64,
}

/// The sampler has strayed so far that the density is no number. It takes that as a divergence.
#[derive(Debug)]
struct Overflow;

impl fmt::Display for Overflow {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the log-density overflows")
    }
}

impl Error for Overflow {}

impl LogpError for Overflow {
    fn is_recoverable(&self) -> bool {
        true
    }
}

/// Points `(x, y)`, whose `x` have the mean zero.
#[derive(Clone)]
struct Observations(Vec<(f64, f64)>);

impl Observations {
    #[autodiff(d_log_density, Reverse, Const, Duplicated, Active)]
    fn log_density(&self, line: &Line) -> Result<f64, Overflow> {
        let noise = line.log_noise.exp();
        let misfits = self.0.iter().map(|(x, y)| (y - line.intercept - line.slope * x) / noise);
        let sum: f64 = misfits.map(|misfit| -0.5 * misfit * misfit - line.log_noise).sum();
        if sum.is_finite() { Ok(sum) } else { Err(Overflow) }
    }

    /// The exact mean and standard deviation of the intercept, the slope and the noise's variance.
    fn moments(&self) -> [(f64, f64); 3] {
        let sum = |term: &dyn Fn(f64, f64) -> f64| self.0.iter().map(|&(x, y)| term(x, y)).sum();
        let (count, spread): (f64, f64) = (self.0.len() as f64, sum(&|x, _| x * x));
        let (intercept, slope) = (sum(&|_, y| y) / count, sum(&|x, y| x * y) / spread);
        let variance = sum(&|x, y| (y - intercept - slope * x).powi(2)) / (count - 4.0);
        [
            (intercept, (variance / count).sqrt()),
            (slope, (variance / spread).sqrt()),
            (variance, variance * (2.0 / (count - 6.0)).sqrt()),
        ]
    }
}

impl HasDims for Observations {
    fn dim_sizes(&self) -> HashMap<String, u64> {
        [("unconstrained_parameter".to_owned(), self.dim() as u64)].into()
    }
}

impl CpuLogpFunc for Observations {
    type LogpError = Overflow;
    type FlowParameters = ();
    type ExpandedVector = Vec<f64>;

    fn dim(&self) -> usize {
        Line::default().to_flat().len()
    }

    fn logp(&mut self, position: &[f64], gradient: &mut [f64]) -> Result<f64, Overflow> {
        let (mut line, mut shadow) = (Line::default(), Line::default());
        line.set_flat(position);
        let value = self.d_log_density(&line, &mut shadow, 1.0)?;
        gradient.copy_from_slice(&shadow.to_flat());
        Ok(value)
    }

    fn expand_vector<R: Rng + ?Sized>(
        &mut self,
        _: &mut R,
        position: &[f64],
    ) -> Result<Vec<f64>, CpuMathError> {
        Ok(position.to_vec())
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let xs = (0..POINTS).map(|at| (at as f64 - (POINTS - 1) as f64 / 2.0) / 10.0);
    let points = xs.map(|x| (x, 1.5 - 0.8 * x + random.random_range(-0.5..0.5)));
    let observations = Observations(points.collect());

    let settings = DiagNutsSettings::default();
    let mut chain = settings.new_chain(0, CpuMath::new(observations.clone()), &mut random)?;
    chain.set_position(&[0.0; 3])?;
    let (mut draws, mut steps) = (Vec::new(), 0);
    while draws.len() < DRAWS {
        let (position, progress) = chain.draw()?;
        if !progress.tuning {
            draws.push([position[0], position[1], (2.0 * position[2]).exp()]);
            steps += progress.num_steps;
        }
    }

    let steps = steps as f64 / DRAWS as f64;
    println!("{DRAWS} draws, with {steps:.1} steps each\n");
    println!("           sampled          exact");
    // The sampler corrects a wrong gradient too, but only by taking many small steps.
    let mut is_right = steps < 10.0;
    let names = ["intercept", "slope", "variance"];
    for (at, (exact_mean, exact_deviation)) in observations.moments().into_iter().enumerate() {
        let mean = draws.iter().map(|draw| draw[at]).sum::<f64>() / DRAWS as f64;
        let squares: f64 = draws.iter().map(|draw| (draw[at] - mean).powi(2)).sum();
        let deviation = (squares / DRAWS as f64).sqrt();
        println!(
            "{:9}  {mean:6.3} ± {deviation:.3}   {exact_mean:6.3} ± {exact_deviation:.3}",
            names[at]
        );
        is_right &= (mean - exact_mean).abs() < 0.15 * exact_deviation;
        is_right &= (deviation / exact_deviation - 1.0).abs() < 0.15;
    }
    if is_right { Ok(()) } else { Err("the draws do not match the posterior".into()) }
}
