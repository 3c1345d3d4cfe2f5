//! Trains a small network to tell the inside of a circle from the outside.
//!
//! The gradient is a value of the network's own type. The loss is summed on rayon's threads, and so is
//! its gradient.

use std::process::ExitCode;

use autodiff::{Differentiable, value_and_grad};
use rayon::prelude::*;

const EPOCHS: usize = 600;
const RATE: f64 = 0.5;
const MOMENTUM: f64 = 0.9;

struct Sample {
    point: [f64; 2],
    is_inside: bool,
}

/// Points spread evenly over a square, half of which the circle covers.
fn sample(index: u32) -> Sample {
    let point = [0.754_877_666, 0.569_840_291].map(|k| 2.0 * (k * f64::from(index)).fract() - 1.0);
    Sample { point, is_inside: point[0].hypot(point[1]) < 0.8 }
}

#[derive(Differentiable)]
struct Neuron {
    weights: Vec<f64>,
    bias: f64,
}

impl Neuron {
    fn respond(&self, inputs: &[f64]) -> f64 {
        self.bias + self.weights.iter().zip(inputs).map(|(w, input)| w * input).sum::<f64>()
    }
}

#[derive(Differentiable)]
struct Network {
    hidden: Vec<Neuron>,
    output: Neuron,
}

impl Network {
    fn new(size: u8) -> Self {
        let neuron = |k: f64| Neuron { weights: vec![k.sin(), k.cos()], bias: 0.1 * k };
        Self {
            hidden: (1..=size).map(f64::from).map(neuron).collect(),
            output: Neuron { weights: vec![0.1; size.into()], bias: 0.0 },
        }
    }

    /// The log-odds that the point is inside.
    fn predict(&self, point: &[f64]) -> f64 {
        let features: Vec<f64> = self.hidden.iter().map(|it| it.respond(point).tanh()).collect();
        self.output.respond(&features)
    }

    /// The cross-entropy, averaged over the samples.
    fn loss(&self, samples: &[Sample]) -> f64 {
        let surprise = |sample: &Sample| {
            let odds = self.predict(&sample.point);
            if sample.is_inside { -odds } else { odds }.exp().ln_1p()
        };
        samples.par_iter().map(surprise).sum::<f64>() / samples.len() as f64
    }

    fn parameters(&mut self) -> impl Iterator<Item = &mut f64> {
        let neurons = self.hidden.iter_mut().chain([&mut self.output]);
        neurons.flat_map(|neuron| neuron.weights.iter_mut().chain([&mut neuron.bias]))
    }

    fn add(&mut self, factor: f64, other: &mut Self) {
        self.parameters().zip(other.parameters()).for_each(|(own, term)| *own += factor * *term);
    }
}

fn main() -> ExitCode {
    let training: Vec<Sample> = (0..512).map(sample).collect();
    let unseen: Vec<Sample> = (512..1512).map(sample).collect();
    let mut network = Network::new(6);
    let mut velocity = network.zeroed();

    println!("epoch  loss");
    for epoch in 0..=EPOCHS {
        let (loss, mut gradient) = value_and_grad(|it: &Network| it.loss(&training), &network);
        velocity.parameters().for_each(|speed| *speed *= MOMENTUM);
        velocity.add(-RATE, &mut gradient);
        network.add(1.0, &mut velocity);
        if epoch % 100 == 0 {
            println!("{epoch:5}  {loss:.4}");
        }
    }

    let is_right = |sample: &&Sample| (network.predict(&sample.point) > 0.0) == sample.is_inside;
    let accuracy = unseen.iter().filter(is_right).count() as f64 / unseen.len() as f64;
    println!("\nright on {:.1}% of {} unseen points", 100.0 * accuracy, unseen.len());
    if accuracy > 0.95 {
        ExitCode::SUCCESS
    } else {
        eprintln!("the network did not learn the circle");
        ExitCode::FAILURE
    }
}
