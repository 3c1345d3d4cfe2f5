//! Rules that work in place, wherever the engine keeps the shadows.

use std::cell::RefCell;
use std::hint::black_box;

use autodiff::{
    Call, Operation, Outcome, Saved, Undefined, View, ViewMut, apply, autodiff, check_operation,
    checkpoint, grad, hessian, jacobian, jvp, vjp,
};

use crate::{assert_close, panic_message};

/// `c = a b`, entry by entry. The reverse rule is off by this factor.
struct Times(f64);

// SAFETY: it touches only its operands.
unsafe impl Operation<f64, 2, 1> for Times {
    type Kept = (f64, [Saved<f64>; 2]);

    fn run(&mut self, [a, b]: [View<f64>; 2], [c]: [ViewMut<f64>; 1]) {
        // No derivative could follow this.
        let hide = |x: f64| format!("{x:?}").parse::<f64>().unwrap();
        c.fill_with(|i, j| hide(a.get(i, j) * b.get(i, j)));
    }

    fn record(call: Call<'_, Self, f64, 2, 1>) -> Self::Kept {
        let saved = call.inputs.map(|it| it.save());
        (call.run().0.0, saved)
    }

    fn forward(kept: &Self::Kept, d: [Option<View<f64>>; 2], [dc]: [ViewMut<f64>; 1]) -> Outcome {
        let term =
            |at: usize, i, j| d[at].map_or(0.0, |d| d.get(i, j) * kept.1[1 - at].view().get(i, j));
        dc.fill_with(|i, j| term(0, i, j) + term(1, i, j));
        Ok(())
    }

    fn reverse(
        kept: &Self::Kept,
        d: [Option<ViewMut<f64>>; 2],
        [dc]: [ViewMut<f64>; 1],
    ) -> Outcome {
        for (d, other) in d.into_iter().zip(kept.1.iter().rev()) {
            let Some(d) = d else { continue };
            d.fill_with(|i, j| d.get(i, j) + kept.0 * dc.get(i, j) * other.view().get(i, j));
        }
        dc.fill_with(|_, _| 0.0);
        Ok(())
    }
}

fn times(a: &[f64], b: &[f64], c: &mut [f64]) {
    apply(&mut Times(1.0), [View::vector(a), View::vector(b)], [ViewMut::vector(c)]);
}

const X: &[f64] = &[2.0, 3.0, 5.0, 7.0];

#[track_caller]
fn assert_gradient(f: impl Fn(&[f64]) -> f64 + Copy, expected: [f64; 4]) {
    assert_close(&grad(f, X), &expected);
    let along = expected[0] + 10.0 * expected[1] + 100.0 * expected[2] + 1000.0 * expected[3];
    assert_close(&[jvp(f, X, &[1.0, 10.0, 100.0, 1000.0][..]).1], &[along]);
}

#[autodiff(batch_back, Reverse, 2, Duplicated, Active)]
#[autodiff(batch_ahead, Forward, 2, Dual, Dual)]
fn halves(x: &[f64]) -> f64 {
    let mut c = vec![x[0]; x.len() / 2];
    times(&x[..2], &x[2..], &mut c);
    c[0] + c[1] * c[1]
}

#[test]
fn both_modes_and_batches() {
    assert_gradient(halves, [5.0, 294.0, 2.0, 126.0]);
    let (mut first, mut second) = ([0.0; 4], [0.0; 4]);
    batch_back(X, &mut first, &mut second, [1.0, 2.0]);
    assert_eq!([first, second], [[5.0, 294.0, 2.0, 126.0], [10.0, 588.0, 4.0, 252.0]]);
    let found = batch_ahead(X, &[1.0, 0.0, 0.0, 0.0], &[0.0, 0.0, 1.0, 1.0]);
    assert_eq!(found, [451.0, 5.0, 128.0]);
}

#[test]
fn second_derivatives() {
    let found = hessian(halves, X);
    assert_eq!([found[0][2], found[1][1], found[1][3], found[0][0]], [1.0, 98.0, 84.0, 0.0]);
    let reverse_twice = grad(|x: &[f64]| grad(halves, x)[1], X);
    assert_eq!(reverse_twice, [0.0, 98.0, 0.0, 84.0]);
}

#[test]
fn inputs_that_are_constant_or_the_same() {
    let f = |x: &[f64]| {
        let (mut squares, mut scaled) = ([0.0; 4], [0.0; 4]);
        times(x, x, &mut squares);
        times(&[1.0, 2.0, 3.0, 4.0], &squares, &mut scaled);
        scaled.iter().sum()
    };
    assert_gradient(f, [4.0, 12.0, 30.0, 56.0]);
}

#[test]
fn operands_that_are_overwritten_or_freed_later() {
    let f = |x: &[f64]| {
        let (mut power, mut next) = (x.to_vec(), vec![0.0; x.len()]);
        for _ in 0..black_box(2) {
            let factor = x.to_vec();
            times(&power, &factor, &mut next);
            std::mem::swap(&mut power, &mut next);
        }
        power.iter().sum()
    };
    assert_gradient(f, [12.0, 27.0, 75.0, 147.0]);
}

#[test]
fn an_input_that_is_the_output_or_is_broadcast() {
    let f = |x: &[f64]| {
        let mut y = x.to_vec();
        let c = ViewMut::vector(&mut y);
        // SAFETY: the first is the last entry four times, and the second runs backward.
        let (last, back) = unsafe {
            let last = x.as_ptr().add(3);
            (
                View::from_raw_parts(last, [4, 1], [0, 0]),
                View::from_raw_parts(last, [4, 1], [-1, 0]),
            )
        };
        apply(&mut Times(1.0), [*c, last], [c]);
        apply(&mut Times(1.0), [back, *c], [c]);
        y[0] + y[1]
    };
    assert_gradient(f, [49.0, 35.0, 21.0, 43.0]);
}

#[test]
fn scratch_that_the_derivative_did_not_allocate() {
    let scratch = RefCell::new(vec![0.0; 4]);
    let f = |x: &[f64]| {
        let mut scratch = scratch.borrow_mut();
        let (first, second) = scratch.split_at_mut(2);
        times(&x[..2], &x[2..], first);
        times(first, &x[..2], second);
        second[0] + second[1]
    };
    assert_gradient(f, [20.0, 42.0, 4.0, 9.0]);
}

#[test]
fn floats_that_travel_as_bytes() {
    let f = |x: &[f64]| {
        let mut c = vec![0.0; 2];
        times(&x[..2], &x[2..], &mut c);
        let mut bytes: Vec<u8> = c.iter().flat_map(|it| it.to_le_bytes()).collect();
        black_box(&mut bytes).rotate_left(8);
        let back: Vec<_> =
            bytes.chunks(8).map(|it| f64::from_le_bytes(it.try_into().unwrap())).collect();
        times(&back, &x[..2], &mut c);
        c[0]
    };
    assert_gradient(f, [21.0, 14.0, 0.0, 6.0]);
}

#[test]
fn checkpoints_and_pullbacks() {
    let f = |x: &[f64]| {
        let mut state = x.to_vec();
        checkpoint(&mut state, 3, 2, |state: &mut Vec<f64>, _| times(&state.clone(), x, state));
        state.iter().sum::<f64>()
    };
    assert_close(&grad(f, X), &[32.0, 108.0, 500.0, 1372.0]);

    let (mut x, weights) = (X.to_vec(), RefCell::new(vec![1.0, 2.0, 3.0, 4.0]));
    let weigh = |x: &[f64]| {
        let mut c = vec![0.0; 4];
        times(x, &weights.borrow(), &mut c);
        c
    };
    assert_eq!(jacobian(weigh, X)[2][2], 3.0);
    let (_, pullback) = vjp(weigh, &x[..]);
    x.fill(0.0);
    weights.borrow_mut().fill(0.0);
    assert_eq!(pullback(&vec![1.0; 4]), [1.0, 2.0, 3.0, 4.0]);
}

/// Leaves its matrix alone, and knows no derivative of the first entry.
struct Opaque;

// SAFETY: it touches only its operand.
unsafe impl Operation<f64, 0, 1> for Opaque {
    type Kept = ();

    fn run(&mut self, _: [View<f64>; 0], _: [ViewMut<f64>; 1]) {}

    fn record(call: Call<'_, Self, f64, 0, 1>) {
        call.run();
    }

    fn forward((): &(), _: [Option<View<f64>>; 0], [d]: [ViewMut<f64>; 1]) -> Outcome {
        d.set(0, 0, f64::NAN);
        Err(Undefined("the first entry\nhelp: use another"))
    }

    fn reverse((): &(), _: [Option<ViewMut<f64>>; 0], [d]: [ViewMut<f64>; 1]) -> Outcome {
        if d.get(0, 0) == 0.0 {
            Ok(())
        } else {
            Err(Undefined("the first entry\nhelp: use another"))
        }
    }
}

#[test]
fn a_derivative_that_does_not_exist_is_refused_only_if_it_is_needed() {
    let entry = |at: usize| {
        move |x: &[f64]| {
            let mut y = x.to_vec();
            apply(&mut Opaque, [], [ViewMut::vector(&mut y)]);
            y[at]
        }
    };
    let place = format!("operations.rs:{}", line!() - 4);
    assert_gradient(entry(1), [0.0, 1.0, 0.0, 0.0]);
    for message in [panic_message(|| grad(entry(0), X)), panic_message(|| jvp(entry(0), X, X))] {
        assert!(message.starts_with("cannot differentiate the first entry\n"), "{message}");
        assert!(message.contains(&place) && message.ends_with("help: use another"), "{message}");
    }
}

#[test]
fn the_checker_finds_a_wrong_rule() {
    let (mut a, mut b, mut c) = ([1.0, 2.0], [3.0, 4.0], [5.0, 6.0]);
    let (inputs, outputs) =
        ([&mut a, &mut b].map(|it| ViewMut::vector(it)), [ViewMut::vector(&mut c)]);
    check_operation(&mut Times(1.0), inputs, outputs).unwrap();
    let message = check_operation(&mut Times(1.01), inputs, outputs).unwrap_err().to_string();
    assert!(message.starts_with("the reverse rule gives"), "{message}");
    assert_eq!([a, b, c], [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]);
}
