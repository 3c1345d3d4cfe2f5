//! Squared error of a small residual network held as `Vec<Box<dyn Layer>>`. Each layer owns its
//! parameters and returns a new vector, so every float is reached through pointers.
//! tolerance: 1e-7

use crate::harness::Lcg;

pub struct Data {
    blocks: usize,
    width: usize,
    samples: Vec<(Vec<f64>, f64)>,
}

const FEATURES: usize = 8;

/// `x` holds the parameters, in the order in which `network` takes them.
pub fn setup(large: bool) -> (Vec<f64>, Data) {
    let (blocks, width, count) = if large { (6, 32, 4000) } else { (3, 16, 300) };
    let mut rng = Lcg(32);
    let parameters = (FEATURES + 1) * width + blocks * 2 * (width + 1) * width + width + 1;
    let x = rng.vector(parameters, -0.25, 0.25);
    let samples = (0..count).map(|_| (rng.vector(FEATURES, -1.0, 1.0), rng.uniform(-1.0, 1.0)));
    (x, Data { blocks, width, samples: samples.collect() })
}

trait Layer {
    fn apply(&self, input: &[f64]) -> Vec<f64>;
}

struct Neuron {
    weights: Vec<f64>,
    bias: f64,
}

struct Dense(Vec<Neuron>);

impl Dense {
    /// Takes its parameters from the front of `supply`.
    fn new(supply: &mut &[f64], inputs: usize, outputs: usize) -> Self {
        let (own, rest) = supply.split_at((inputs + 1) * outputs);
        *supply = rest;
        let neuron = |row: &[f64]| Neuron { weights: row[..inputs].to_vec(), bias: row[inputs] };
        Dense(own.chunks_exact(inputs + 1).map(neuron).collect())
    }
}

impl Layer for Dense {
    fn apply(&self, input: &[f64]) -> Vec<f64> {
        let respond = |neuron: &Neuron| {
            neuron.bias + neuron.weights.iter().zip(input).map(|(w, x)| w * x).sum::<f64>()
        };
        self.0.iter().map(respond).collect()
    }
}

struct Softsign;

impl Layer for Softsign {
    fn apply(&self, input: &[f64]) -> Vec<f64> {
        input.iter().map(|x| x / (1.0 + x.abs())).collect()
    }
}

struct Residual(Vec<Box<dyn Layer>>);

impl Layer for Residual {
    fn apply(&self, input: &[f64]) -> Vec<f64> {
        run(&self.0, input).iter().zip(input).map(|(change, x)| x + change).collect()
    }
}

fn run(layers: &[Box<dyn Layer>], input: &[f64]) -> Vec<f64> {
    layers.iter().fold(input.to_vec(), |signal, layer| layer.apply(&signal))
}

fn network(mut supply: &[f64], data: &Data) -> Vec<Box<dyn Layer>> {
    let width = data.width;
    let mut dense = |inputs, outputs| Box::new(Dense::new(&mut supply, inputs, outputs));
    let mut layers: Vec<Box<dyn Layer>> = vec![dense(FEATURES, width), Box::new(Softsign)];
    for _ in 0..data.blocks {
        let block = Residual(vec![dense(width, width), Box::new(Softsign), dense(width, width)]);
        layers.push(Box::new(block));
    }
    layers.push(dense(width, 1));
    layers
}

pub fn objective(x: &[f64], data: &Data) -> f64 {
    let layers = network(x, data);
    let errors = data.samples.iter().map(|(features, label)| run(&layers, features)[0] - label);
    errors.map(|error| error * error).sum::<f64>() / data.samples.len() as f64
}
