//! Compares the derivatives of a parallel function with finite differences, on many schedules.

use std::panic::{AssertUnwindSafe, catch_unwind};

use autodiff::{hvp, jacobian, jvp, value_and_grad, vjp};
use rayon::ThreadPoolBuilder;

pub const X: &[f64] = &[0.3, 1.7, -0.4, 0.9];
const DIRECTION: &[f64] = &[0.5, -1.0, 2.0, 0.25];

/// Runs `check` again and again: from outside any pool, and in pools of 1, 2 and 7 threads.
pub fn on_many_schedules(check: impl Fn() + Sync) {
    let repeats = std::env::var("REPEATS").map_or(5, |it| it.parse().expect("REPEATS is a number"));
    check();
    for threads in [1, 2, 7] {
        let pool = ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| (0..repeats).for_each(|_| check()));
    }
}

fn moved(direction: &[f64], by: f64) -> Vec<f64> {
    X.iter().zip(direction).map(|(x, d)| x + by * d).collect()
}

fn differences(f: &dyn Fn(&[f64]) -> f64, at: &[f64]) -> Vec<f64> {
    const STEP: f64 = 1e-3;
    let slope = |index: usize| {
        let beside = |steps: f64| {
            let mut x = at.to_vec();
            x[index] += steps * STEP;
            f(&x)
        };
        (8.0 * (beside(1.0) - beside(-1.0)) - beside(2.0) + beside(-2.0)) / (12.0 * STEP)
    };
    (0..at.len()).map(slope).collect()
}

#[track_caller]
pub fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    let size = expected.iter().fold(0.0_f64, |size, it| size.max(it.abs()));
    let is_near = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * size;
    assert!(size > 0.0, "the test expects nothing but zeros");
    let agree = found.len() == expected.len() && found.iter().zip(expected).all(is_near);
    assert!(agree, "found {found:?}, expected {expected:?}");
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub fn check_reverse(f: impl Fn(&[f64]) -> f64 + Copy + Sync) {
    let (value, gradient) = (f(X), differences(&f, X));
    on_many_schedules(|| {
        let found = value_and_grad(f, X);
        assert_near(&[found.0], &[value], 1e-12);
        assert_near(&found.1, &gradient, 1e-8);
    });
}

pub fn check_modes(f: impl Fn(&[f64]) -> f64 + Copy + Sync) {
    check_reverse(f);
    let slope = dot(&differences(&f, X), DIRECTION);
    on_many_schedules(|| assert_near(&[jvp(f, X, DIRECTION).1], &[slope], 1e-7));
}

/// Checks batches of both modes, and a pullback that is called twice.
pub fn check_batches(f: impl Fn(&[f64]) -> f64 + Copy + Sync) {
    let gradient = differences(&f, X);
    let multiples = |count: u8| {
        move |x: &[f64]| {
            let y = f(x);
            (1..=count).map(|k| f64::from(k) * y).collect()
        }
    };
    let rows = |count: u8| {
        Vec::from_iter((1..=count).flat_map(|k| gradient.iter().map(move |it| f64::from(k) * it)))
    };
    on_many_schedules(|| {
        for count in [2, 9] {
            assert_near(jacobian(multiples(count), X).as_slice(), &rows(count), 1e-8);
        }
        let pullback = vjp(f, X).1;
        assert_near(&[pullback(&1.0), pullback(&2.0)].concat(), &rows(2), 1e-8);
    });
}

pub fn check_second_order(f: impl Fn(&[f64]) -> f64 + Copy + Sync) {
    const STEP: f64 = 1e-4;
    let [ahead, behind] = [STEP, -STEP].map(|by| differences(&f, &moved(DIRECTION, by)));
    let change = Vec::from_iter(ahead.iter().zip(behind).map(|(a, b)| (a - b) / (2.0 * STEP)));
    on_many_schedules(|| assert_near(&hvp(f, X, DIRECTION), &change, 1e-5));
}

/// The message with which `action` panics.
#[track_caller]
pub fn panic_message<T>(action: impl FnOnce() -> T) -> String {
    let Err(payload) = catch_unwind(AssertUnwindSafe(action)) else { panic!("expected a panic") };
    match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload.downcast_ref::<&str>().expect("a textual panic").to_string(),
    }
}
