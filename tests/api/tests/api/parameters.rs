//! A value's floats as a list of numbers.

use std::collections::{BTreeMap, HashMap};

use autodiff::{Differentiable, Parameters};

use crate::panic_message;

#[derive(Clone, Debug, Differentiable, PartialEq)]
struct Model {
    bias: f32,
    #[differentiable(skip)]
    rate: f64,
    rows: Vec<Vec<f64>>,
    count: usize,
    extra: Option<f64>,
}

fn model() -> Model {
    Model {
        bias: 1.0,
        rate: 0.5,
        rows: vec![vec![2.0], vec![3.0, 4.0]],
        count: 7,
        extra: Some(5.0),
    }
}

#[test]
fn floats_come_in_the_order_of_the_fields() {
    let mut changed = model();
    assert_eq!(changed.to_flat(), [1.0, 2.0, 3.0, 4.0, 5.0]);
    changed.set_flat(&[5.0, 4.0, 3.0, 2.0, 1.0]);
    let rows = vec![vec![4.0], vec![3.0, 2.0]];
    assert_eq!(changed, Model { bias: 5.0, rows, extra: Some(1.0), ..model() });
    changed.add_scaled(-2.0, &model());
    assert_eq!((changed.to_flat(), changed.rate), (vec![3.0, 0.0, -3.0, -6.0, -9.0], 0.5));

    let slice = &mut [1.0, 2.0, 3.0][1..];
    slice.add_scaled(10.0, &[1.0, 2.0]);
    assert_eq!(slice.to_flat(), [12.0, 23.0]);
}

#[test]
fn order_in_memory_does_not_matter() {
    #[derive(Differentiable)]
    struct Reordered(f64, [f64; 2], f64, [f64; 4]);

    let mut value = Reordered(1.0, [2.0, 3.0], 4.0, [5.0, 6.0, 7.0, 8.0]);
    let counted = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0];
    assert_eq!(value.to_flat(), counted);
    value.set_flat(&counted.map(|v| -v));
    assert_eq!((value.0, value.2), (-1.0, -4.0));
    assert_eq!(vec![(1.0, [2.0, 3.0]), (4.0, [5.0, 6.0])].to_flat(), counted[..6]);
}

#[test]
fn a_misfit_writes_nothing() {
    let mut value = model();
    let message = panic_message(|| value.set_flat(&[0.0; 6]));
    assert!(message.ends_with("the value has 5 floats, but the slice has length 6"), "{message}");
    let message = panic_message(|| value.add_scaled(1.0, &Model { extra: None, ..model() }));
    assert!(message.ends_with("`self.extra` is `Some`, but `other.extra` is `None`"), "{message}");
    assert_eq!(value, model());
}

#[test]
fn maps_come_in_the_order_of_their_keys() {
    let entries = || (-150..150).map(|key| ((key / 10, format!("{key}")), f64::from(key)));
    let (mut hashed, ordered): (HashMap<_, _>, BTreeMap<_, _>) =
        (entries().collect(), entries().collect());
    let expected: Vec<f64> = ordered.values().copied().collect();
    assert_eq!((hashed.to_flat(), ordered.to_flat()), (expected.clone(), expected));
    hashed.add_scaled(2.0, &entries().rev().collect());
    assert!(entries().all(|(key, value)| hashed[&key] == 3.0 * value));
    assert!(hashed.zeroed().keys().eq(hashed.keys()));
}
