//! Functions with rules that write statics, and cells that existed before the derivative.

use std::cell::{Cell, RefCell};
use std::hint::black_box;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use autodiff::{autodiff, grad, hvp, jvp, rule, vjp};

use crate::panic_message;

const REFUSAL: &str =
    "cannot differentiate a function with a rule that writes active data behind a constant";

/// Gives `$name(data, x) = 2 x` its rules, with `$effect` on `data` on the way.
macro_rules! doubling {
    ($name:ident($data:ident: $ty:ty) $effect:block) => {
        #[rule($name::forward, Forward, Const, Dual, Dual)]
        #[rule($name::reverse, Reverse, Const, Active, Active)]
        fn $name($data: $ty, x: f64) -> f64 {
            $effect;
            2.0 * x
        }

        mod $name {
            #[allow(unused_imports, reason = "some of the types are in the prelude")]
            use super::*;

            pub fn forward(_: $ty, _: f64, dx: f64, _: &f64) -> f64 {
                2.0 * dx
            }

            pub fn reverse(_: $ty, _: f64, _: &f64, seed: f64) -> f64 {
                2.0 * seed
            }
        }
    };
}

/// Lets a reverse rule keep a reference, and says that the memory is older than any derivative.
pub struct Old<T: 'static>(&'static T);

impl<T> Copy for Old<T> {}

impl<T> Clone for Old<T> {
    fn clone(&self) -> Self {
        *self
    }
}

fn old<T>(value: T) -> Old<T> {
    black_box(Old(Box::leak(Box::new(value))))
}

/// The slope at 1.5 by both modes, or the messages of their panics.
macro_rules! both {
    (slopes $f:expr) => {
        [grad($f, &1.5), jvp($f, &1.5, &1.0).1]
    };
    (refused $f:expr) => {
        for message in [panic_message(|| grad($f, &1.5)), panic_message(|| jvp($f, &1.5, &1.0))] {
            assert!(message.starts_with(REFUSAL), "{message}");
        }
    };
}

doubling!(clearing(at: (Old<RefCell<Vec<f64>>>, usize)) { at.0.0.borrow_mut()[at.1] = 0.0 });
doubling!(growing(log: Old<RefCell<Vec<f64>>>) {
    let mut log = log.0.borrow_mut();
    let room = log.capacity();
    log.reserve(room)
});
doubling!(rescaling(scale: Old<Cell<f64>>) { scale.0.set(scale.0.get() + 1.0) });

fn through_slot(log: Old<RefCell<Vec<f64>>>, cleared: usize, x: f64) -> f64 {
    log.0.borrow_mut()[0] = x * x;
    clearing((log, cleared), x) + log.0.borrow()[0]
}

#[test]
fn overwriting_an_active_float_in_an_old_cell_is_refused() {
    let log = old(RefCell::new(vec![0.0; 2]));
    both!(refused |x: &f64| through_slot(log, 0, *x));
}

#[test]
fn writing_beside_an_active_float_is_fine() {
    let log = old(RefCell::new(vec![0.0; 2]));
    assert_eq!(both!(slopes |x: &f64| through_slot(log, 1, *x)), [5.0; 2]);
}

#[test]
fn moving_active_floats_is_refused() {
    let log = old(RefCell::new(vec![0.0; 2]));
    both!(refused |x: &f64| {
        log.0.borrow_mut()[0] = x * x;
        growing(log, *x) + log.0.borrow()[0]
    });
}

#[test]
fn a_batch_is_checked_too() {
    #[autodiff(slopes, Forward, 2, Const, Const, Dual, Dual)]
    fn f(log: Old<RefCell<Vec<f64>>>, cleared: usize, x: f64) -> f64 {
        through_slot(log, cleared, x)
    }

    let log = old(RefCell::new(vec![0.0; 2]));
    assert_eq!(slopes(log, 1, 1.5, 1.0, 2.0), [5.25, 5.0, 10.0]);
    assert!(panic_message(|| slopes(log, 0, 1.5, 1.0, 2.0)).starts_with(REFUSAL));
}

#[test]
fn a_pullback_is_checked_too() {
    let log = old(RefCell::new(vec![0.0; 2]));
    let slope = |cleared| vjp(|x: &f64| through_slot(log, cleared, *x), &1.5).1(&1.0);
    assert!(panic_message(|| slope(0)).starts_with(REFUSAL));
    assert_eq!(slope(1), 5.0);
}

#[test]
fn a_second_derivative_is_checked_too() {
    thread_local!(static LAST: Cell<f64> = const { Cell::new(0.0) });
    doubling!(setting(value: f64) { LAST.set(value) });
    fn f(x: &f64) -> f64 {
        LAST.with(|last| black_box(last).set(x * x));
        setting(0.0, *x) + LAST.get()
    }

    let message = panic_message(|| hvp(f, &1.5, &1.0));
    assert!(message.starts_with(REFUSAL), "{message}");
}

#[test]
fn a_static_is_checked_though_no_argument_leads_to_it() {
    static LAST: Mutex<[f64; 2]> = Mutex::new([0.0; 2]);
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    doubling!(resetting(at: usize) {
        CALLS.fetch_add(1, Ordering::Relaxed);
        LAST.lock().unwrap()[at] = 0.0
    });
    fn f(cleared: usize, x: f64) -> f64 {
        let last = || black_box(&LAST).lock().unwrap();
        last()[0] = x * x;
        resetting(cleared, x) + last()[0]
    }

    assert_eq!(both!(slopes |x: &f64| f(1, *x)), [5.0; 2]);
    assert_eq!(CALLS.load(Ordering::Relaxed), 2);
    both!(refused |x: &f64| f(0, *x));
}

#[test]
fn a_constant_that_the_function_changes_keeps_its_earlier_value() {
    let scale = old(Cell::new(3.0));
    let f = |x: &f64| {
        scale.0.set(3.0);
        (0..black_box(3)).fold(*x, |y, _| rescaling(scale, y * scale.0.get()))
    };
    assert_eq!(both!(slopes f), [8.0 * 3.0 * 4.0 * 5.0; 2]);
}

#[test]
fn a_static_constant_that_the_function_changes_keeps_its_earlier_value() {
    thread_local!(static SCALE: Cell<f64> = const { Cell::new(3.0) });
    doubling!(bumping(step: f64) { SCALE.set(SCALE.get() + step) });

    let f = |x: &f64| (0..black_box(3)).fold(*x, |y, _| bumping(1.0, y * SCALE.get()));
    assert_eq!(grad(f, &1.5), 8.0 * 3.0 * 4.0 * 5.0);
}
