//! Widths above 1, mostly against one call per direction.

use std::array::from_fn;
use std::cell::Cell;

use autodiff::{Differentiable, autodiff, autodiff_forward, autodiff_reverse, grad, jvp};

use crate::panic_message;

#[autodiff(forward, Forward, Dual, Dual, Const, Dual)]
#[autodiff(forward_3, Forward, 3, Dual, Dual, Const, Dual)]
#[autodiff_forward(tangents_2, 2, DualOnly, Dual, Const, DualOnly)]
#[autodiff(stacked_2, Forward, 2, Dualv, Const, Const, Dualv)]
#[autodiff(stacked_1, Forward, DualvOnly, Dualv, Const, DualvOnly)]
#[autodiff(reverse, Reverse, Duplicated, Active, Const, Active)]
#[autodiff(reverse_3, Reverse, 3, Duplicated, Active, Const, Active)]
#[autodiff_reverse(gradients_2, 2, Const, Active, Const, ActiveOnly)]
#[autodiff(shadows_2, Reverse, 2, Dup, Const, Const, ActiveOnly)]
fn energy(x: &[f64], scale: f32, calls: &Cell<u32>) -> f64 {
    calls.set(calls.get() + 1);
    f64::from(scale) * x.windows(2).map(|w| w[0] * w[0] * w[1]).sum::<f64>()
}

const X: [f64; 3] = [1.0, 2.0, 3.0];
const DX: [[f64; 3]; 3] = [[1.0, 0.0, 0.0], [0.0, 2.0, -1.0], [3.0, 1.0, 5.0]];

#[test]
fn forward_results() {
    let calls = &Cell::new(0);
    let single = |k: usize, dscale| forward(&X, &DX[k], 2.0, dscale, calls).1;
    let batch = forward_3(&X, &DX[0], &DX[1], &DX[2], 2.0, 0.0, 1.0, 4.0, calls);
    assert_eq!(calls.get(), 1);
    assert_eq!(batch, [28.0, single(0, 0.0), single(1, 1.0), single(2, 4.0)]);
    assert_eq!(tangents_2(&X, &DX[1], &DX[2], 2.0, 1.0, 4.0, calls), batch[2..]);
}

#[test]
fn one_slice_holds_every_direction() {
    let calls = &Cell::new(0);
    let single = |k: usize| forward(&X, &DX[k], 2.0, 0.0, calls).1;
    assert_eq!(stacked_2(&X, DX[1..].as_flattened(), 2.0, calls), [28.0, single(1), single(2)]);
    assert_eq!(stacked_1(&X, &DX[2], 2.0, 0.0, calls), single(2));
    assert_eq!(stacked_2(&[], &[], 2.0, calls), [0.0; 3]);
}

#[test]
fn reverse_results() {
    let (calls, seeds) = (&Cell::new(0), [1.0, 0.0, -3.0]);
    let mut shadows = DX;
    let [a, b, c] = &mut shadows;
    let (value, dscale) = reverse_3(&X, a, b, c, 2.0, calls, seeds);
    assert_eq!(calls.get(), 1);
    for k in 0..3 {
        let mut shadow = DX[k];
        assert_eq!(reverse(&X, &mut shadow, 2.0, calls, seeds[k]), (value, dscale[k]));
        assert_eq!(shadow, shadows[k]);
    }
    assert_eq!(gradients_2(&X, 2.0, calls, [1.0, 2.0]), [14.0, 28.0]);
    let (mut a, mut b) = ([0.0; 3], [1.0; 3]);
    let () = shadows_2(&X, &mut a, &mut b, 1.0, calls, [1.0, 2.0]);
    assert_eq!([a, b], [[4.0, 13.0, 4.0], [9.0, 27.0, 9.0]]);
}

#[autodiff(step_forward, Forward, 2, Dual, Dual, Const, Const)]
#[autodiff(step_stacked, Forward, 2, DualvOnly, Const, Const, Const)]
#[autodiff(step_reverse, Reverse, 2, Duplicated, Active, Const, Const)]
#[autodiff(step_reverse_only, Reverse, 2, DuplicatedOnly, Const, Const, Const)]
fn step(x: &mut [f64], by: f64, scratch: &mut [f64]) -> usize {
    scratch[0] = x[0] * by;
    x[0] = x[1] * x[1];
    x[1] = scratch[0];
    x.len()
}

#[test]
fn mutable_slices_and_constant_results() {
    let (mut x, mut a, mut b) = ([2.0, 3.0], [1.0, 0.0], [0.0, 1.0]);
    assert_eq!(step_forward(&mut x, &mut a, &mut b, 5.0, 0.0, 1.0, &mut [0.0]), 2);
    assert_eq!([x, a, b], [[9.0, 10.0], [0.0, 5.0], [6.0, 2.0]]);

    let mut stacked = [1.0, 0.0, 0.0, 1.0];
    step_stacked(&mut [2.0, 3.0], &mut stacked, 5.0, &mut [0.0]);
    assert_eq!(stacked, [0.0, 5.0, 6.0, 0.0]);

    let (mut x, mut a, mut b) = ([2.0, 3.0], [1.0, 0.0], [0.0, 1.0]);
    assert_eq!(step_reverse(&mut x, &mut a, &mut b, 5.0, &mut [0.0]), (2, [0.0, 2.0]));
    assert_eq!([x, a, b], [[9.0, 10.0], [0.0, 6.0], [5.0, 0.0]]);
    step_reverse_only(&mut [2.0, 3.0], &mut a, &mut b, 5.0, &mut [0.0]);
    assert_eq!([a, b], [[30.0, 0.0], [0.0, 30.0]]);
}

#[autodiff(d_store, Reverse, 2, Duplicated, Active, Active)]
fn store(out: &mut f64, a: f64, b: [f32; 2]) {
    *out = a * f64::from(b[0] * b[1]);
}

#[test]
fn gradients_without_a_result() {
    let (mut first, mut second) = (1.0, 2.0);
    let gradients = d_store(&mut 0.0, &mut first, &mut second, 2.0, [3.0, 4.0]);
    assert_eq!(gradients, ([12.0, 24.0], [[8.0, 6.0], [16.0, 12.0]]));
    assert_eq!((first, second), (0.0, 0.0));
}

#[derive(Clone, Debug, PartialEq, Differentiable)]
enum Gain {
    Off,
    Linear(f32, f64),
}

#[derive(Clone, Debug, PartialEq, Differentiable)]
struct Model {
    bias: f32,
    weights: Vec<f64>,
    name: String,
    gains: Vec<Gain>,
}

fn model(start: u8) -> Model {
    let [a, b, c, d, e] = from_fn(|i| start + i as u8);
    let gains = vec![Gain::Off, Gain::Linear(d.into(), e.into())];
    Model { bias: a.into(), weights: vec![b.into(), c.into()], name: "m".into(), gains }
}

impl Model {
    #[autodiff(mix_forward, Forward, Dual)]
    #[autodiff(mix_forward_2, Forward, 2, Dual)]
    #[autodiff(mix_reverse, Reverse, Duplicated)]
    #[autodiff(mix_reverse_2, Reverse, 2, Duplicated)]
    fn mix(&mut self) {
        if let Gain::Linear(single, double) = &mut self.gains[1] {
            *double *= self.weights[0] * f64::from(*single);
            *single *= self.bias;
        }
        self.weights[1] *= f64::from(self.bias);
    }

    #[autodiff(mixed_forward_2, Forward, 2, Dual, Dual)]
    #[autodiff(mixed_reverse_2, Reverse, 2, Duplicated, Active)]
    fn mixed(&self) -> Self {
        self.clone().into_mixed()
    }

    #[autodiff(into_forward_2, Forward, 2, Dual, DualOnly)]
    #[autodiff(into_reverse_2, Reverse, 2, Active, ActiveOnly)]
    fn into_mixed(mut self) -> Self {
        self.mix();
        self
    }
}

#[test]
fn structs_in_forward_mode() {
    let (mut value, [mut a, mut b]) = (model(1), [model(2), model(7)]);
    let mut expected = [a.clone(), b.clone()];
    expected.iter_mut().for_each(|tangent| model(1).mix_forward(tangent));
    assert_eq!(value.clone().into_forward_2(a.clone(), b.clone()), expected);
    let [result, tangents @ ..] = value.mixed_forward_2(&a, &b);
    value.mix_forward_2(&mut a, &mut b);
    assert_eq!(result, value);
    assert_eq!([tangents, [a, b]], [expected.clone(), expected]);
}

#[test]
fn structs_in_reverse_mode() {
    let seeds = [model(2), model(7)];
    let mut expected = seeds.clone();
    expected.iter_mut().for_each(|shadow| model(1).mix_reverse(shadow));
    assert_eq!(model(1).into_reverse_2(seeds.clone()), expected);

    let [mut a, mut b] = [model(1).zeroed(), model(1).zeroed()];
    assert_eq!(model(1).mixed_reverse_2(&mut a, &mut b, seeds.clone()), model(1).into_mixed());
    assert_eq!([a, b], expected);

    let [mut a, mut b] = seeds;
    model(1).mix_reverse_2(&mut a, &mut b);
    assert_eq!([a, b], expected);
}

#[autodiff(grow_forward, Forward, 2, Dual)]
#[autodiff(grow_reverse, Reverse, 2, Duplicated)]
fn grow(x: &mut Vec<f64>) {
    x.push(x[0] * x[0]);
}

#[test]
fn change_of_shape() {
    let (mut x, mut a, mut b) = (vec![3.0], vec![1.0], vec![2.0]);
    grow_forward(&mut x, &mut a, &mut b);
    assert_eq!([&x, &a, &b], [&[3.0, 9.0], &[1.0, 6.0], &[2.0, 12.0]]);
    let message = panic_message(|| grow_reverse(&mut x, &mut a, &mut b));
    assert!(message.starts_with("`grow_reverse`: the function changed the shape of `x`"));
    assert_eq!([a, b], [[1.0, 6.0], [2.0, 12.0]]);
}

#[test]
fn wrong_shape_names_its_direction_before_anything_is_written() {
    let (mut x, mut a, mut b) = ([2.0, 3.0], [1.0, 0.0], [1.0]);
    assert_eq!(
        panic_message(|| step_reverse(&mut x, &mut a, &mut b, 5.0, &mut [0.0])),
        "`step_reverse`: the shadow of `x` in direction 1 has the wrong shape: \
         `x` has length 2, but its shadow has length 1"
    );
    assert_eq!(
        panic_message(|| step_stacked(&mut x, &mut a, 5.0, &mut [0.0])),
        "`step_stacked`: the tangent of `x` has the wrong shape: \
         `x` has length 2, but its tangent has length 2, and not 2 times 2"
    );
    assert_eq!((x, a, b), ([2.0, 3.0], [1.0, 0.0], [1.0]));

    let short = Model { gains: vec![Gain::Off; 2], ..model(1) };
    assert_eq!(
        panic_message(|| model(1).into_reverse_2([short, model(1)])),
        "`into_reverse_2`: the seed of `result` in direction 0 has the wrong shape: \
         `result.gains[1]` is `Linear`, but its seed is `Off`"
    );
}

#[autodiff(root_forward, Forward, 2, Dual, DualOnly)]
#[autodiff(root_reverse, Reverse, 2, Active, ActiveOnly)]
fn root(x: f64) -> f64 {
    x.sqrt()
}

#[test]
fn zero_wins_in_each_direction() {
    let x = std::hint::black_box(0.0);
    assert_eq!(root_forward(x, 0.0, 1.0), [0.0, f64::INFINITY]);
    assert_eq!(root_reverse(x, [1.0, 0.0]), [f64::INFINITY, 0.0]);
}

#[autodiff(square_64, Reverse, 64, Active, ActiveOnly)]
fn square<T: Copy + std::ops::Mul<Output = T>>(x: T) -> T {
    x * x
}

#[test]
fn widest_batch_of_a_generic_function() {
    assert_eq!(square_64(3.0_f32, from_fn(|k| k as f32)), from_fn(|k| 6.0 * k as f32));
}

#[autodiff(cubes_forward, Forward, 2, Dualv, DualOnly)]
#[autodiff(cubes_reverse, Reverse, 2, Duplicated, ActiveOnly)]
fn cubes(x: &[f64]) -> f64 {
    x.iter().map(|v| v * v * v).sum()
}

#[autodiff(d_slope, Forward, 2, Dual, DualOnly)]
fn slope(x: f64) -> f64 {
    grad(|x: &f64| x * x * x, &x)
}

#[test]
fn batches_nest() {
    let forward = |x: &f64| cubes_forward(&[*x], &[1.0, 2.0])[1];
    assert_eq!(grad(forward, &2.0), 24.0);
    let reverse = |x: &f64| {
        let (mut a, mut b) = ([0.0], [0.0]);
        cubes_reverse(&[*x], &mut a, &mut b, [1.0, 2.0]);
        [a[0], b[0]]
    };
    assert_eq!(jvp(reverse, &2.0, &1.0), ([12.0, 24.0], [12.0, 24.0]));
    assert_eq!(d_slope(2.0, 1.0, 3.0), [12.0, 36.0]);
}
