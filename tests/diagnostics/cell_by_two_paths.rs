use std::cell::RefCell;
use std::hint::black_box;

use autodiff::{Differentiable, autodiff};

#[derive(Differentiable)]
struct Layer {
    weight: f64,
    #[differentiable(skip)]
    output: RefCell<f64>,
}

#[autodiff(d_probed, Reverse, Duplicated, Const, Active)]
fn probed(trained: &Layer, probe: &Layer) -> f64 {
    *trained.output.borrow_mut() = trained.weight * trained.weight;
    *probe.output.borrow()
}

fn main() {
    let layer = Layer { weight: 3.0, output: RefCell::default() };
    d_probed(&layer, &mut layer.zeroed(), black_box(&layer), 1.0);
}
