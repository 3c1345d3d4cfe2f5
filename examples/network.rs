//! Teaches a small network exclusive or. The gradient is a value of the model's own type.

use std::process::ExitCode;

use autodiff::{Differentiable, value_and_grad};

const SAMPLES: [([f64; 2], f64); 4] =
    [([0.0, 0.0], 0.0), ([0.0, 1.0], 1.0), ([1.0, 0.0], 1.0), ([1.0, 1.0], 0.0)];

#[derive(Clone, Differentiable)]
struct Neuron {
    weights: [f64; 2],
    bias: f64,
    gain: f64,
}

#[derive(Clone, Differentiable)]
struct Network {
    neurons: Vec<Neuron>,
}

impl Network {
    fn new(size: u8) -> Self {
        let neuron = |k: f64| Neuron { weights: [k.sin(), k.cos()], bias: 0.1 * k, gain: 0.5 };
        Self { neurons: (1..=size).map(f64::from).map(neuron).collect() }
    }

    fn predict(&self, [a, b]: [f64; 2]) -> f64 {
        let output = |n: &Neuron| n.gain * (n.weights[0] * a + n.weights[1] * b + n.bias).tanh();
        self.neurons.iter().map(output).sum()
    }

    fn loss(&self) -> f64 {
        SAMPLES.iter().map(|&(input, wanted)| (self.predict(input) - wanted).powi(2)).sum()
    }

    fn descend(&mut self, gradient: &Self, rate: f64) {
        for (neuron, slope) in self.neurons.iter_mut().zip(&gradient.neurons) {
            neuron.weights[0] -= rate * slope.weights[0];
            neuron.weights[1] -= rate * slope.weights[1];
            neuron.bias -= rate * slope.bias;
            neuron.gain -= rate * slope.gain;
        }
    }
}

fn main() -> ExitCode {
    let mut network = Network::new(4);
    println!("step  loss");
    for step in 0..=1000 {
        let (loss, gradient) = value_and_grad(Network::loss, &network);
        if step % 200 == 0 {
            println!("{step:4}  {loss:.3e}");
        }
        network.descend(&gradient, 0.05);
    }

    println!();
    for (input, wanted) in SAMPLES {
        println!("{input:?} gives {:6.3}, wanted {wanted}", network.predict(input));
    }
    if network.loss() < 1e-8 {
        println!("\nconverged");
        ExitCode::SUCCESS
    } else {
        eprintln!("\ndid not converge");
        ExitCode::FAILURE
    }
}
