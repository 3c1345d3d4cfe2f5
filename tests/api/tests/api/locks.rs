//! Active values behind a lock that another thread can take.

use std::hint::{black_box, spin_loop};
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use autodiff::{checkpoint, grad, jvp};

use crate::panic_message;

/// A place for a lock of the function's own.
type Handed<T> = Option<Arc<Mutex<T>>>;

/// Data that a second thread works on whenever the first asks.
#[derive(Default)]
struct Shared<T> {
    data: Mutex<T>,
    turn: AtomicU8,
    is_over: AtomicBool,
}

impl<T: Default + Send> Shared<T> {
    fn let_other_run(&self) {
        self.turn.store(1, SeqCst);
        while self.turn.load(SeqCst) != 0 {
            spin_loop();
        }
    }

    fn beside<R>(other: impl Fn(&mut T) + Sync, first: impl FnOnce(&Self) -> R) -> R {
        struct Ends<'a>(&'a AtomicBool);
        impl Drop for Ends<'_> {
            fn drop(&mut self) {
                self.0.store(true, SeqCst);
            }
        }
        let shared = Self::default();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !shared.is_over.load(SeqCst) {
                    if shared.turn.load(SeqCst) == 1 {
                        other(&mut shared.data.lock().unwrap());
                        shared.turn.store(0, SeqCst);
                    }
                    std::thread::yield_now();
                }
            });
            let _ends = Ends(&shared.is_over);
            first(&shared)
        })
    }
}

/// `f` has `slope` at 3 while the other thread does nothing, and is refused once it does `change`.
#[track_caller]
fn assert_watched<T: Default + Send>(
    f: impl Fn(&Shared<T>, f64) -> f64,
    slope: f64,
    change: fn(&mut T),
) {
    let reverse = |shared: &Shared<T>| grad(|x: &f64| f(shared, *x), &3.0);
    let forward = |shared: &Shared<T>| jvp(|x: &f64| f(shared, *x), &3.0, &1.0).1;
    for derivative in [&reverse as &dyn Fn(&Shared<T>) -> f64, &forward] {
        assert_eq!(Shared::beside(|_| {}, derivative), slope);
        let message = panic_message(|| Shared::beside(change, derivative));
        assert!(message.starts_with("cannot differentiate across threads"), "{message}");
        assert!(message.contains("locks.rs:"), "{message}");
    }
}

#[test]
fn a_lock_that_the_function_made_is_watched() {
    let f = |shared: &Shared<Handed<f64>>, x: f64| {
        let own = Arc::new(Mutex::new(x * x));
        *shared.data.lock().unwrap() = Some(own.clone());
        shared.let_other_run();
        *own.lock().unwrap()
    };
    assert_watched(f, 6.0, |own| *own.as_ref().unwrap().lock().unwrap() *= 2.0);
}

#[test]
fn a_vector_that_the_function_made_is_watched() {
    let f = |shared: &Shared<Vec<f32>>, x: f64| {
        *shared.data.lock().unwrap() = vec![x as f32; black_box(3)];
        shared.let_other_run();
        let mut floats = shared.data.lock().unwrap();
        floats.push(1.0);
        floats.iter().product::<f32>().into()
    };
    assert_watched(f, 27.0, |floats| floats[2] *= 2.0);
}

#[test]
fn an_integer_beside_a_watched_float_may_change() {
    let f = |shared: &Shared<Handed<(f32, u32)>>, x: f64| {
        let own = Arc::new(Mutex::new(black_box((x as f32, 0))));
        *shared.data.lock().unwrap() = Some(own.clone());
        own.lock().unwrap().1 += 2;
        shared.let_other_run();
        let (float, count) = black_box(*own.lock().unwrap());
        f64::from(float) * f64::from(count)
    };
    assert_watched(f, 2.0, |own| own.as_ref().unwrap().lock().unwrap().0 *= 2.0);
}

#[test]
fn a_lock_is_watched_beside_a_checkpoint() {
    let f = |shared: &Shared<f64>, x: f64| {
        let mut state = x;
        checkpoint(&mut state, 2, 2, |state, _| *state *= x);
        *shared.data.lock().unwrap() = state;
        shared.let_other_run();
        *shared.data.lock().unwrap()
    };
    assert_watched(f, 27.0, |float| *float *= 2.0);
}

#[test]
fn a_checkpoint_may_have_its_state_in_a_lock_and_read_there() {
    let f = |shared: &Shared<[f64; 2]>, x: f64| {
        let mut floats = shared.data.lock().unwrap();
        *floats = [x, x];
        let [state, rate] = &mut *floats;
        checkpoint(state, 2, 2, |state, _| *state *= *rate);
        *rate = 2.0 * x;
        drop(floats);
        shared.let_other_run();
        shared.data.lock().unwrap().iter().sum()
    };
    assert_watched(f, 29.0, |floats| floats[0] *= 2.0);
}
