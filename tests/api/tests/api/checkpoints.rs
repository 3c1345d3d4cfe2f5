//! `checkpoint` gives the derivative of the plain loop, whatever happens to what its steps capture.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use autodiff::{Differentiable, checkpoint, checkpoint_while, grad, hvp, jvp, value_and_grad, vjp};

use crate::{assert_close, panic_message};

/// Runs the steps under `checkpoint`, or as a plain loop if there are no snapshots.
fn run<S: Differentiable + Clone>(
    state: &mut S,
    steps: usize,
    snapshots: usize,
    step: impl Fn(&mut S, usize),
) {
    match snapshots {
        0 => (0..steps).for_each(|index| step(state, index)),
        _ => checkpoint(state, steps, snapshots, step),
    }
}

fn agrees_with_plain_loop(f: impl Fn(&[f64], usize) -> f64) {
    let x = [0.7, 1.3, -0.4];
    let [(value, expected), others @ ..] =
        [0, 1, 3, 500].map(|snapshots| value_and_grad(|x: &[f64]| f(x, snapshots), &x[..]));
    assert!(expected.iter().all(|&slope| slope != 0.0), "{expected:?}");
    for (other_value, gradient) in others {
        assert_eq!(other_value.to_bits(), value.to_bits());
        assert_close(&gradient, &expected);
    }
}

fn oscillator(p: &[f64], snapshots: usize) -> f64 {
    let mut state = [p[0], 0.0];
    run(&mut state, 37, snapshots, |[q, v], index| {
        *v += 0.05 * (p[2] * *v - p[1] * q.sin() + (0.1 * index as f64).cos());
        *q += 0.05 * *v;
    });
    state[0] * state[1] + p[1]
}

#[test]
fn differentiates_the_state_and_the_captures() {
    agrees_with_plain_loop(oscillator);
}

#[test]
fn a_loop_of_unknown_length() {
    let adaptive = |p: &[f64], snapshots: usize| {
        let (mut state, end) = ((0.0, vec![p[0], 1.0]), Box::new(3.0));
        let step = |(time, y): &mut (f64, Vec<f64>)| {
            let length = 0.05 / (1.0 + y[0] * y[0]);
            y[1] += length * (p[2] * y[1] - p[1] * y[0].sin());
            y[0] += length * y[1];
            *time += length;
            *time < *end
        };
        match snapshots {
            0 => while step(&mut state) {},
            _ => checkpoint_while(&mut state, snapshots, step),
        }
        state.0 * state.1[0]
    };
    agrees_with_plain_loop(adaptive);
    let x = &[0.7, 1.3, -0.4][..];
    let [plain, checkpointed] = [0, 4].map(|it| hvp(|p: &[f64]| adaptive(p, it), x, x));
    assert_close(&checkpointed, &plain);
}

#[test]
fn captures_may_be_overwritten_grown_and_freed_afterwards() {
    #[inline(never)]
    fn segment(state: &mut Vec<f64>, rates: &[f64], gain: f64, snapshots: usize) {
        let scaled: Vec<f64> = rates.iter().map(|rate| rate * gain).collect();
        run(state, 5, snapshots, |state, _| {
            *state =
                state.iter().zip(&scaled).map(|(y, k)| y + 0.1 * (k * y).sin() * gain).collect();
        });
    }
    agrees_with_plain_loop(|x, snapshots| {
        let (mut state, mut rates, mut loss) = (x.to_vec(), x.to_vec(), 0.0);
        for round in 0..4 {
            segment(&mut state, &rates, 1.0 + loss / 10.0, snapshots);
            run(&mut state, 3, snapshots, |state, _| state[0] += 0.1 * rates[round] * state[1]);
            loss += state[0] * state[2];
            rates[0] = rates[1] * state[0];
            rates.push(loss);
            rates.shrink_to_fit();
        }
        loss
    });
}

#[derive(Clone, Differentiable)]
struct Swarm {
    time: f32,
    members: Vec<Option<f64>>,
    #[differentiable(skip)]
    weights: Rc<[f64]>,
}

#[test]
fn the_state_may_mix_types_and_change_shape() {
    struct Model {
        gains: Vec<f64>,
        offset: f64,
    }
    let weights: Rc<[f64]> = Rc::new([0.5, 0.25]);
    agrees_with_plain_loop(|x, snapshots| {
        let mut model = Box::new(Model { gains: x.to_vec(), offset: x[0] * x[1] });
        let mut swarm = Swarm { time: 0.0, members: vec![Some(x[2])], weights: weights.clone() };
        run(&mut swarm, 9, snapshots, |swarm, index| {
            let total: f64 = swarm.members.iter().flatten().sum();
            let born = (total * model.gains[index % 3] + model.offset).sin();
            swarm.members.push((index % 4 != 1).then_some(born * swarm.weights[index % 2]));
            swarm.time += 0.5;
        });
        *model = Model { gains: vec![1.0], offset: x[2] };
        swarm.members.iter().flatten().sum::<f64>() * f64::from(swarm.time) * model.offset
    });
    assert_eq!(Rc::strong_count(&weights), 1);
}

#[test]
fn checkpoints_nest() {
    agrees_with_plain_loop(|x, snapshots| {
        let mut y = x[0];
        run(&mut y, 6, snapshots, |y, _| {
            let mut rate = x[1] * *y;
            run(y, 7, snapshots, |y, _| *y += 0.1 * (rate * *y + x[2]).cos());
            rate = 0.01 * rate * rate;
            *y += std::hint::black_box(&rate);
        });
        y
    });
}

#[test]
fn keeps_few_clones_and_replays_binomially() {
    static LIVE: AtomicUsize = AtomicUsize::new(1);
    static MOST: AtomicUsize = AtomicUsize::new(1);
    #[derive(Differentiable)]
    struct Counted(f64);
    impl Clone for Counted {
        fn clone(&self) -> Self {
            MOST.fetch_max(LIVE.fetch_add(1, Relaxed) + 1, Relaxed);
            Counted(self.0)
        }
    }
    impl Drop for Counted {
        fn drop(&mut self) {
            LIVE.fetch_sub(1, Relaxed);
        }
    }
    let (steps, taken) = (1000, Cell::new(0));
    let slope = grad(
        |rate: &f64| {
            let mut state = Counted(1.0);
            checkpoint(&mut state, steps, 10, |state, _| {
                taken.set(taken.get() + 1);
                state.0 *= rate;
            });
            state.0
        },
        &1.0,
    );
    assert_eq!(slope, 1000.0);
    // Ten snapshots, the state itself and the one that a step works on.
    assert_eq!((LIVE.load(Relaxed), MOST.load(Relaxed)), (0, 12));
    // C(10 + 4, 10) exceeds the steps, so none runs more than four times before its own reversal.
    assert!((3 * steps..5 * steps).contains(&taken.get()), "{}", taken.get());
}

#[test]
fn works_in_every_kind_of_derivative() {
    let (x, v) = (&[0.7, 1.3, -0.4][..], &[1.0, -2.0, 0.5][..]);
    let results = [0, 4].map(|snapshots| {
        let f = |x: &[f64]| oscillator(x, snapshots);
        let pullback = vjp(f, x).1;
        let over_reverse = jvp(|x: &[f64]| grad(f, x), x, v).1;
        [vec![f(x), jvp(f, x, v).1], hvp(f, x, v), over_reverse, pullback(&1.0), pullback(&2.0)]
    });
    assert_close(&results[1].concat(), &results[0].concat());
}

#[test]
fn no_steps_leave_the_state_alone() {
    let unchanged = |x: &f64| {
        let mut state = x * x;
        checkpoint(&mut state, 0, 1, |state, _| *state = 0.0);
        state
    };
    assert_eq!(grad(unchanged, &3.0), 6.0);
}

#[test]
fn needs_a_snapshot() {
    let message = panic_message(|| checkpoint(&mut 1.0, 5, 0, |_, _| {}));
    assert_eq!(message, "`checkpoint` needs at least one snapshot, for the initial state");
}

#[test]
fn a_step_that_cannot_be_repeated_is_refused() {
    let noise = Cell::new(0.0);
    let noisy = |x: &f64| {
        let mut state = *x;
        checkpoint(&mut state, 4, 2, |state, _| *state *= 1.0 + noise.replace(noise.get() + 0.5));
        state
    };
    let message = panic_message(|| _ = grad(noisy, &1.0));
    assert!(
        message.starts_with("cannot differentiate this `checkpoint`: step 3 gave"),
        "{message}"
    );
}
