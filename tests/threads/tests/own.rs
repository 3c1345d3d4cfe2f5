//! Threads that the function starts itself.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::thread;

use autodiff::{grad, jvp};
use autodiff_thread_tests::*;

fn shares(x: &[f64]) -> f64 {
    thread::scope(|scope| {
        let share = |k: usize| scope.spawn(move || (x[k] * x[3]).sin() * x[0]);
        let workers: Vec<_> = (0..3).map(share).collect();
        workers.into_iter().map(|it| it.join().unwrap()).product()
    })
}

#[test]
fn scoped_threads_return_their_shares() {
    check_modes(shares);
}

#[test]
fn threads_exchange_edges_between_barriers() {
    check_modes(|x| {
        let (cells, barrier) = ([x[0], x[1], x[2]].map(Mutex::new), Barrier::new(3));
        thread::scope(|scope| {
            for k in 0..3 {
                let (cells, barrier) = (&cells, &barrier);
                scope.spawn(move || {
                    for _ in 0..3 {
                        let left = *cells[(k + 2) % 3].lock().unwrap();
                        barrier.wait();
                        let mut own = cells[k].lock().unwrap();
                        *own = (*own * left).cos() * x[3];
                        drop(own);
                        barrier.wait();
                    }
                });
            }
        });
        cells.iter().map(|it| *it.lock().unwrap()).sum()
    });
}

#[test]
fn an_atomic_sum_is_read_after_a_bare_spin() {
    check_modes(|x| {
        let (sum, done) = (AtomicU64::new(0), AtomicUsize::new(0));
        thread::scope(|scope| {
            for k in 0..2 {
                let (sum, done) = (&sum, &done);
                scope.spawn(move || {
                    for i in 0..700 {
                        let term = (x[k] * f64::from(i) / 700.0).sin() * x[k + 2];
                        let add = |bits| Some((f64::from_bits(bits) + term).to_bits());
                        sum.fetch_update(Relaxed, Relaxed, add).unwrap();
                    }
                    done.fetch_add(1, Release);
                });
            }
            while done.load(Acquire) != 2 {}
            f64::from_bits(sum.load(Relaxed)).powi(2)
        })
    });
}

#[test]
fn a_thread_that_is_not_joined_sends_its_result() {
    let data = [1.0, 2.0, 3.0].to_vec();
    check_modes(|x| {
        let ((sender, receiver), own) = (mpsc::sync_channel(0), x.to_vec());
        thread::spawn(move || own.windows(2).for_each(|it| sender.send(it[0] * it[1]).unwrap()));
        receiver.iter().zip(&data).fold(1.0, |y, (sent, weight)| (y * sent).sin() + weight * sent)
    });
}

#[test]
fn a_panic_in_a_thread_reaches_the_caller() {
    let f = |x: &[f64]| {
        let mut halves = [vec![x[0]], vec![x[1]]];
        thread::scope(|scope| {
            for half in &mut halves {
                scope.spawn(move || {
                    assert!(half[0] > 0.0);
                    half.push(half[0].ln());
                });
            }
        });
        halves[0][1] * halves[1][1]
    };
    assert_eq!(panic_message(|| grad(f, &[1.0, -1.0][..])), "a scoped thread panicked");
    assert_eq!(grad(f, &[1.0, 2.0][..]), [2.0_f64.ln(), 0.0]);
}

#[test]
fn a_thread_that_outlives_the_function_is_refused() {
    let (release, kept) = (Arc::new(Barrier::new(2)), Cell::new(None));
    let f = |x: &f64| {
        let (x, release) = (*x, release.clone());
        kept.set(Some(thread::spawn(move || (release.wait(), x * x).1)));
        x
    };
    let message = panic_message(|| grad(f, &3.0));
    assert!(message.starts_with("cannot differentiate across threads"), "{message}");
    assert!(message.contains("outlives the function") && message.contains("own.rs:"), "{message}");
    release.wait();
    assert_eq!(kept.take().unwrap().join().unwrap(), 9.0);
}

#[test]
fn a_thread_that_carries_nothing_may_outlive_the_function() {
    let is_over = Arc::new(AtomicBool::new(false));
    let f = |x: &f64| {
        let is_over = is_over.clone();
        thread::spawn(move || {
            while !is_over.load(Relaxed) {
                thread::yield_now();
            }
        });
        x * x
    };
    assert_eq!((grad(f, &3.0), jvp(f, &3.0, &1.0).1), (6.0, 6.0));
    is_over.store(true, Relaxed);
}

#[cfg(feature = "full")]
mod full {
    use std::sync::{Condvar, RwLock};

    use super::*;

    #[test]
    fn batches_and_pullbacks_cross_threads() {
        check_batches(shares);
    }

    #[test]
    fn a_handled_panic_is_refused() {
        let f = |x: &f64| {
            let x = *x;
            thread::spawn(move || if x > 0.0 { x * x } else { panic!() }).join().unwrap_or(x)
        };
        for message in [panic_message(|| grad(f, &-1.0)), panic_message(|| jvp(f, &-1.0, &1.0))] {
            assert!(message.starts_with("cannot differentiate past a caught panic"), "{message}");
        }
        assert_eq!(grad(f, &3.0), 6.0);
    }

    #[test]
    fn a_worker_that_can_only_end_by_a_panic_is_refused() {
        let f = |x: &f64| {
            let ((ask, questions), (answer, answers)) = (mpsc::channel::<f64>(), mpsc::channel());
            thread::spawn(move || {
                loop {
                    answer.send(questions.recv().unwrap().powi(2)).unwrap();
                }
            });
            ask.send(*x).unwrap();
            answers.recv().unwrap()
        };
        let message = panic_message(|| grad(f, &3.0));
        assert!(message.starts_with("cannot differentiate"), "{message}");
    }

    #[test]
    fn threads_of_threads_share_a_queue_in_single_precision() {
        let f = |x: &[f32]| {
            let (queue, ready, rate) = (Mutex::new(Vec::new()), Condvar::new(), RwLock::new(x[0]));
            let produce = |k: usize| {
                queue.lock().unwrap().push(x[k] * *rate.read().unwrap());
                ready.notify_all();
            };
            thread::scope(|outer| {
                outer.spawn(|| {
                    thread::scope(|inner| _ = [1, 2].map(|k| inner.spawn(move || produce(k))))
                });
                let full = ready.wait_while(queue.lock().unwrap(), |it| it.len() < 2).unwrap();
                *rate.write().unwrap() *= x[1];
                full[0] * full[1] + *rate.read().unwrap()
            })
        };
        on_many_schedules(|| assert_eq!(grad(f, &[2.0, 3.0, 5.0][..]), [63.0, 22.0, 12.0]));
    }

    #[test]
    fn a_new_thread_does_not_find_the_derivatives_of_an_old_ones_locals() {
        thread_local!(static SUM: Cell<f64> = const { Cell::new(0.0) });
        check_modes(|x| {
            let add = |term: f64| SUM.with(|it| (it.set(it.get() + term), it.get()).1);
            x.iter().map(|&x| thread::spawn(move || add(x * x)).join().unwrap()).product()
        });
    }

    #[test]
    fn the_channels_and_locks_of_other_crates_work() {
        check_modes(|x| {
            let ((sender, receiver), total) =
                (crossbeam_channel::bounded(1), parking_lot::Mutex::new(0.0));
            thread::scope(|scope| {
                for _ in 0..2 {
                    scope.spawn(|| receiver.iter().for_each(|it: f64| *total.lock() += it.sin()));
                }
                x.iter().for_each(|it| sender.send(it * x[0]).unwrap());
                drop(sender);
            });
            total.into_inner()
        });
    }
}
