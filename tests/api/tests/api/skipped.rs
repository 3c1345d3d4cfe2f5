//! Active values that pass through skipped fields.

use std::cell::{Cell, RefCell};
use std::hint::black_box;
use std::rc::Rc;

use autodiff::{
    Differentiable, autodiff, checkpoint, grad, hvp, jacobian, jvp, rule, stop_gradient,
};

use crate::panic_message;

#[derive(Clone, Differentiable)]
struct State {
    amounts: Vec<f64>,
    #[differentiable(skip)]
    rate: f64,
    #[differentiable(skip)]
    history: Vec<f64>,
    #[differentiable(skip)]
    shared: Rc<f64>,
}

fn state(x: f64) -> State {
    State { amounts: vec![x], rate: x, history: vec![x], shared: Rc::new(x) }
}

fn total(state: &State) -> f64 {
    state.amounts[0] + state.rate + state.history.iter().sum::<f64>() + *state.shared
}

#[test]
fn the_state_of_a_checkpoint() {
    let f = |x: &f64| {
        let mut state = state(*x);
        checkpoint(&mut state, 2, 2, |state, _| state.amounts[0] *= *state.shared);
        total(&state)
    };
    assert_eq!((grad(f, &2.0), hvp(f, &2.0, &1.0)), (15.0, 12.0));
}

#[test]
fn a_field_that_only_the_steps_make_active() {
    let f = |x: &f64| {
        let mut state = state(1.0);
        checkpoint(&mut state, 2, 2, |state, _| state.history.push(x * x));
        total(&state)
    };
    assert_eq!(grad(f, &2.0), 8.0);
}

/// Only the rules know the slope by the amount.
#[rule(grow_forward, Forward, Dual)]
#[rule(grow_reverse, Reverse, Duplicated)]
fn grow(states: &mut [State]) {
    for state in states {
        state.amounts[0] = stop_gradient(state.amounts[0]) * state.rate;
        state.history.push(state.rate);
    }
}

fn grow_forward(states: &mut [State], shadows: &mut [State]) {
    states.iter().zip(shadows).for_each(|(state, shadow)| shadow.amounts[0] *= state.rate);
}

use grow_forward as grow_reverse;

#[test]
fn a_mutable_argument_of_a_rule() {
    let f = |x: &f64| {
        let mut states = [state(*x)];
        grow(&mut states);
        total(&states[0])
    };
    assert_eq!([grad(f, &3.0), jvp(f, &3.0, &1.0).1], [10.0; 2]);
}

#[rule(squared_reverse, Reverse, Active, Active)]
fn squared(mut state: State) -> State {
    state.amounts[0] = stop_gradient(state.amounts[0]).powi(2);
    state
}

fn squared_reverse(state: State, _: &State, mut seed: State) -> State {
    seed.amounts[0] *= 2.0 * state.amounts[0];
    seed
}

#[test]
fn from_an_argument_by_value_to_the_result() {
    let f = |x: &[f64]| total(&squared(state(x[0]))).powi(2);
    assert_eq!(grad(f, &[1.0][..]), [40.0]);
    assert_eq!(jacobian(|x| vec![f(x)], &[1.0]).as_slice(), [40.0]);
    assert_eq!(hvp(f, &[1.0][..], &[1.0]), [66.0]);
}

#[test]
fn a_field_that_is_active_for_the_enclosing_derivative() {
    let slope = |x: &f64| grad(|s: &State| s.amounts[0] * s.history[0] * s.rate, &state(*x));
    assert_eq!(grad(|x: &f64| total(&slope(x)), &3.0), 9.0);
}

#[derive(Differentiable)]
struct Layer {
    weight: f64,
    #[differentiable(skip)]
    inline: Cell<f64>,
    #[differentiable(skip)]
    boxed: RefCell<Vec<f64>>,
}

fn layer() -> Layer {
    Layer { weight: 3.0, inline: Cell::new(0.0), boxed: RefCell::new(vec![0.0]) }
}

#[test]
fn a_cell_that_is_reached_by_two_paths_is_refused() {
    let (layer, other) = (layer(), layer());
    let slopes = |written: Option<&Layer>, read: Option<&Layer>| {
        let f = |own: &Layer| {
            written.unwrap_or(own).inline.set(own.weight * own.weight);
            black_box(read.unwrap_or(own)).inline.get()
        };
        grad(f, &layer).weight
    };
    assert_eq!([slopes(None, None), slopes(Some(&layer), Some(&layer))], [6.0; 2]);
    assert_eq!([slopes(None, Some(&other)), slopes(Some(&other), None)], [0.0; 2]);
    for (written, read) in [(None, Some(&layer)), (Some(&layer), None)] {
        let message = panic_message(|| slopes(written, read));
        assert!(message.starts_with("cannot differentiate a cell that is"), "{message}");
        assert!(message.contains("skipped.rs:"), "{message}");
    }
}

#[test]
fn each_path_may_use_the_cell_in_turn_and_both_may_use_its_heap() {
    #[autodiff(d_twice, Reverse, Duplicated, Duplicated, Const, ActiveOnly)]
    fn twice(first: &Layer, second: &Layer, third: &Layer) -> f64 {
        let square = |layer: &Layer| {
            layer.inline.set(layer.weight * layer.weight);
            black_box(layer).inline.get()
        };
        first.boxed.borrow_mut()[0] = first.weight;
        square(first) + square(second) + square(third) + third.boxed.borrow()[0]
    }

    let (layer, mut first, mut second) = (layer(), layer().zeroed(), layer().zeroed());
    d_twice(&layer, &mut first, &layer, &mut second, &layer, 1.0);
    assert_eq!([first.weight, second.weight], [7.0, 6.0]);
}
