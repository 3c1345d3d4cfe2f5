//! A step of `checkpoint` never runs again on memory that has changed.

use std::cell::{Cell, RefCell};
use std::fmt::Write;
use std::hint::black_box;
use std::rc::Rc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use autodiff::{Differentiable, checkpoint, grad, rule, vjp};

use crate::panic_message;

/// Every test differentiates at zero, where replays give the same state whatever they read.
fn slope(f: impl Fn(&f64) -> f64) -> f64 {
    grad(f, &black_box(0.0))
}

#[test]
fn counters_borrow_flags_and_scratch_leave_the_checkpoint_in_place() {
    let (table, runs) = (RefCell::new(vec![1.0, 2.0]), Cell::new(0));
    let (last, atomic_runs) = (Cell::new(0), AtomicU32::new(0));
    let found = slope(|w| {
        let (mut sum, own) = (0.0, RefCell::new(vec![*w]));
        checkpoint(&mut sum, 8, 2, |sum, index| {
            runs.set(runs.get() + 1);
            atomic_runs.fetch_add(1, Relaxed);
            last.set(index);
            *sum += own.borrow()[0] * table.borrow()[index % 2];
        });
        sum
    });
    assert_eq!(found, 12.0);
    assert!(runs.get() > 16 && atomic_runs.into_inner() == runs.get(), "{runs:?}");
}

#[test]
fn printing_and_messages_leave_the_checkpoint_in_place() {
    let (table, runs) = (black_box(vec![1.0, 2.0]), Cell::new(0));
    let run = |w: f64| -> Result<f64, String> {
        let mut state = (vec![1.0], String::from("name"));
        checkpoint(&mut state, 8, 2, |(sum, _), index| {
            runs.set(runs.get() + 1);
            sum[0] += w * table[index % 2];
            if sum[0] > 1e9 {
                eprintln!("step {index} has reached {}", sum[0]);
            }
        });
        let sum = state.0[0];
        if sum < 0.0 { Err(format!("{sum} is negative")) } else { Ok(sum) }
    };
    assert_eq!(slope(|w| run(*w).unwrap_or(0.0)), 12.0);
    assert!(runs.get() > 16, "{runs:?}");
}

#[test]
fn a_generator_outside_the_state() {
    let draws = |seed: &Cell<u32>, w: f64| {
        let mut sum = 1.0;
        checkpoint(&mut sum, 3, 2, |sum, _| {
            seed.set(seed.get() * 7 % 31);
            *sum += w * f64::from(seed.get());
        });
        sum
    };
    let old = Cell::new(1);
    assert_eq!([slope(|w| draws(&Cell::new(1), *w)), slope(|w| draws(&old, *w))], [27.0; 2]);
    assert_eq!(old.get(), 2);
}

#[test]
fn a_write_that_only_the_first_run_makes() {
    let is_first = Cell::new(true);
    let found = slope(|w| {
        let mut sum = 1.0;
        checkpoint(&mut sum, 3, 2, |sum, _| {
            if black_box(&is_first).get() {
                is_first.set(false);
                *sum += 5.0 * w;
            }
        });
        sum
    });
    assert_eq!(found, 5.0);
}

#[test]
fn steps_that_meet_through_an_alias_are_refused_with_the_line() {
    let cell = Cell::new(1.0);
    let (written, read) = black_box((&cell, &cell));
    let message = panic_message(|| {
        slope(|w| {
            let mut sum = 1.0;
            checkpoint(&mut sum, 3, 2, |sum, _| {
                *sum += w * read.get();
                written.set(written.get() + 1.0);
            });
            sum
        })
    });
    assert!(message.starts_with("cannot differentiate this `checkpoint`"), "{message}");
    assert!(message.contains("replays.rs:") && message.contains("in the state"), "{message}");
}

#[test]
fn an_atomic_that_changes_afterwards() {
    let gain = AtomicU32::new(2);
    let found = slope(|w| {
        let mut sum = 1.0;
        checkpoint(&mut sum, 3, 2, |sum, _| *sum += w * f64::from(gain.load(Relaxed)));
        gain.store(9, Relaxed);
        sum
    });
    assert_eq!(found, 6.0);
}

#[test]
fn text_that_is_written_afterwards() {
    let found = slope(|w| {
        let (mut sum, mut text) = (1.0, String::from("ab"));
        checkpoint(&mut sum, 2, 2, |sum, _| *sum += w * text.bytes().map(f64::from).sum::<f64>());
        write!(text, "{:>100}", black_box(1)).unwrap();
        black_box(text);
        sum
    });
    assert_eq!(found, 390.0);
}

#[rule(bump_reverse, Reverse, Const, Active, Active)]
fn bump(gain: Rc<Cell<f64>>, x: f64) -> f64 {
    gain.set(gain.get() + 1.0);
    x
}

fn bump_reverse(_: Rc<Cell<f64>>, _: f64, _: &f64, seed: f64) -> f64 {
    seed
}

#[test]
fn a_function_with_a_rule_that_changes_what_steps_read() {
    let gain = Rc::new(Cell::new(2.0));
    let afterwards = slope(|w| {
        let mut sum = 1.0;
        checkpoint(&mut sum, 3, 2, |sum, _| *sum += w * gain.get());
        bump(gain.clone(), sum)
    });
    let within = slope(|w| {
        let mut sum = 1.0;
        checkpoint(&mut sum, 3, 2, |sum, _| *sum = bump(gain.clone(), *sum + w * gain.get()));
        sum
    });
    assert_eq!([afterwards, within], [6.0, 12.0]);
}

#[test]
fn a_pure_function_with_a_rule_leaves_the_checkpoint_in_place() {
    #[rule(sum_reverse, Reverse, Duplicated, Active)]
    fn sum(terms: &[f64]) -> f64 {
        terms.iter().sum()
    }

    fn sum_reverse(_: &[f64], gradient: &mut [f64], _: &f64, seed: f64) {
        gradient.iter_mut().for_each(|entry| *entry += seed);
    }

    let (table, runs) = (black_box(vec![1.0, 2.0]), Cell::new(0));
    let found = slope(|w| {
        let mut state = vec![1.0];
        checkpoint(&mut state, 4, 2, |state, index| {
            runs.set(runs.get() + 1);
            state[0] = sum(&[state[0], w * table[index % 2]]);
        });
        state[0]
    });
    assert_eq!(found, 6.0);
    assert!(runs.get() > 8, "{runs:?}");
}

#[test]
fn a_pullback_outlasts_what_its_steps_read() {
    thread_local!(static GAIN: Cell<f64> = const { Cell::new(2.0) });
    let f = |w: &f64| {
        let mut sum = 1.0;
        checkpoint(&mut sum, 3, 2, |sum, _| *sum += w * GAIN.get());
        sum
    };
    let pullback = vjp(f, &0.0).1;
    GAIN.set(9.0);
    assert_eq!(pullback(&1.0), 6.0);
}

#[test]
fn a_pullback_outlasts_what_its_result_shares_with_steps() {
    #[derive(Differentiable)]
    struct Output(f64, #[differentiable(skip)] Rc<RefCell<Vec<f64>>>);

    let f = |w: &f64| {
        let (mut sum, rates) = (1.0, Rc::new(RefCell::new(vec![2.0; black_box(3)])));
        checkpoint(&mut sum, 3, 2, |sum, index| *sum += w * rates.borrow()[index]);
        rates.borrow_mut()[0] = 5.0;
        Output(sum, rates)
    };
    let (Output(_, rates), pullback) = vjp(f, &0.0);
    rates.take();
    assert_eq!(pullback(&Output(1.0, rates)), 6.0);
}

#[test]
fn a_pullback_replays_steps_that_read_only_its_own_memory() {
    static CLONES: AtomicU32 = AtomicU32::new(0);
    #[derive(Differentiable)]
    struct Counted(f64);
    impl Clone for Counted {
        fn clone(&self) -> Self {
            CLONES.fetch_add(1, Relaxed);
            Counted(self.0)
        }
    }

    let table = black_box(vec![1.0, 2.0]);
    let f = |w: &[f64]| {
        let (mut sum, table) = (Counted(1.0), table.clone());
        checkpoint(&mut sum, 4, 2, |sum, index| sum.0 += w[0] * table[index % 2]);
        sum.0
    };
    assert_eq!(vjp(f, &[0.0][..]).1(&1.0), [6.0]);
    assert!(CLONES.load(Relaxed) > 0);
}
