//! Shadows of the wrong shape, and functions that change a shape.

use autodiff::{Differentiable, autodiff, jvp};

use crate::panic_message;

#[autodiff(reverse_copy, Reverse, Duplicated, Duplicated)]
#[autodiff(forward_copy, Forward, Dual, Dual)]
fn copy(out: &mut f64, x: &[f64]) {
    *out = x[0];
}

#[test]
fn wrong_length_panics_before_anything_is_written() {
    let (mut out, mut dout, mut dx) = (1.0, 2.0, [3.0]);
    assert_eq!(
        panic_message(|| reverse_copy(&mut out, &mut dout, &[4.0, 5.0], &mut dx)),
        "`reverse_copy`: the shadow of `x` has the wrong shape: \
         `x` has length 2, but its shadow has length 1"
    );
    assert_eq!(
        panic_message(|| forward_copy(&mut out, &mut dout, &[4.0], &[0.0; 3])),
        "`forward_copy`: the tangent of `x` has the wrong shape: \
         `x` has length 1, but its tangent has length 3"
    );
    assert_eq!((out, dout, dx), (1.0, 2.0, [3.0]));
}

#[derive(Debug, PartialEq, Differentiable)]
enum Layer {
    Identity,
    Dense { weights: Vec<f64>, bias: Option<f64> },
}

#[autodiff(d_depth, Reverse, Duplicated, Active)]
fn depth(layers: &[Layer]) -> f64 {
    layers.len() as f64
}

#[test]
fn mismatch_is_located_at_any_depth() {
    let dense = |length, bias| Layer::Dense { weights: vec![0.0; length], bias };
    let layers = [Layer::Identity, dense(2, Some(1.0))];
    let complaint = |shadow| {
        let message = panic_message(|| d_depth(&layers, &mut [Layer::Identity, shadow], 1.0));
        message.replace("`d_depth`: the shadow of `layers` has the wrong shape: ", "")
    };
    assert_eq!(
        complaint(dense(3, Some(0.0))),
        "`layers[1].weights` has length 2, but its shadow has length 3"
    );
    assert_eq!(complaint(dense(2, None)), "`layers[1].bias` is `Some`, but its shadow is `None`");
    assert_eq!(complaint(Layer::Identity), "`layers[1]` is `Dense`, but its shadow is `Identity`");
}

#[autodiff(d_twice, Reverse, Duplicated, Active)]
fn twice(x: &[f64]) -> Vec<f64> {
    x.repeat(2)
}

#[test]
fn seed_is_checked_against_the_result() {
    let mut dx = [7.0];
    assert_eq!(
        panic_message(|| d_twice(&[1.0], &mut dx, vec![1.0])),
        "`d_twice`: the seed of `result` has the wrong shape: \
         `result` has length 2, but its seed has length 1"
    );
    assert_eq!(dx, [7.0]);
}

#[test]
fn direction_of_a_closure_is_checked() {
    assert_eq!(
        panic_message(|| jvp(|x: &[f64]| x[0], &[1.0][..], &[])),
        "`jvp`: the tangent of `x` has the wrong shape: \
         `x` has length 1, but its tangent has length 0"
    );
}

#[autodiff(reverse_grow, Reverse, Duplicated)]
#[autodiff(forward_grow, Forward, Dual)]
fn grow(rows: &mut [Vec<f64>]) {
    let last = rows[1].pop().unwrap();
    rows[0].push(last * last);
}

#[test]
fn forward_mode_reshapes_the_tangent() {
    let (mut rows, mut tangent) = ([vec![1.0], vec![2.0, 3.0]], [vec![4.0], vec![5.0, 6.0]]);
    forward_grow(&mut rows, &mut tangent);
    assert_eq!(rows, [vec![1.0, 9.0], vec![2.0]]);
    assert_eq!(tangent, [vec![4.0, 36.0], vec![5.0]]);
}

#[autodiff(d_materialise, Forward, Dual, Dual)]
fn materialise(layer: &mut Layer, x: f64) {
    *layer = Layer::Dense { weights: vec![x, 1.0], bias: Some(x * x) };
}

#[test]
fn forward_mode_follows_a_change_of_variant() {
    let mut tangent = Layer::Identity;
    d_materialise(&mut Layer::Identity, &mut tangent, 3.0, 1.0);
    assert_eq!(tangent, Layer::Dense { weights: vec![1.0, 0.0], bias: Some(6.0) });
}

#[test]
fn reverse_mode_refuses_a_changed_shape() {
    let (mut rows, mut shadow) = ([vec![1.0], vec![2.0, 3.0]], [vec![4.0], vec![5.0, 6.0]]);
    assert_eq!(
        panic_message(|| reverse_grow(&mut rows, &mut shadow)),
        "`reverse_grow`: the function changed the shape of `rows`: `rows[0]` now has length 2, \
         but its shadow has length 1; reverse mode takes the seed of a new shape only for a \
         result, so return the value, as `vjp` expects"
    );
    assert_eq!(rows, [vec![1.0, 9.0], vec![2.0]]);
    assert_eq!(shadow, [vec![4.0], vec![5.0, 6.0]]);
}
