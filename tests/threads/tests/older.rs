//! Threads that were there before the call, and so know nothing of derivatives.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, OnceLock, mpsc};
use std::thread;

use autodiff::{grad, jvp};
use autodiff_thread_tests::panic_message;

#[track_caller]
fn assert_refused<T>(derivative: impl FnOnce() -> T) {
    let message = panic_message(derivative);
    assert!(message.starts_with("cannot differentiate across threads"), "{message}");
    assert!(message.contains("an older thread") && message.contains("older.rs:"), "{message}");
}

#[test]
fn an_answer_in_another_lock_is_refused() {
    let (question, answer) = (Mutex::new(None), Mutex::new(None));
    let poll = |slot: &Mutex<Option<f64>>| loop {
        if let Some(found) = slot.lock().unwrap().take() {
            return found;
        }
    };
    let f = |x: &f64| {
        *question.lock().unwrap() = Some(*x);
        poll(&answer) + x
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            for _ in 0..2 {
                let square = poll(&question).powi(2);
                *answer.lock().unwrap() = Some(square);
            }
        });
        assert_refused(|| grad(f, &3.0));
        assert_refused(|| jvp(f, &3.0, &1.0));
    });
}

/// Computes until `look` finds something, so that nothing shows it to be waiting.
fn work_until(x: f64, look: impl Fn() -> Option<f64>) -> f64 {
    let mut work = x;
    loop {
        work = std::hint::black_box(work.sin());
        if let Some(found) = look() {
            return found + 0.0 * work;
        }
    }
}

#[test]
fn an_answer_that_is_found_while_computing_is_refused() {
    let (question, answer) = (Mutex::new(None), Mutex::new(None::<Vec<f64>>));
    let f = |&x: &f64| {
        *question.lock().unwrap() = Some(x);
        work_until(x, || answer.lock().unwrap().take().map(|it| it[0])) + x
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            let x = std::iter::repeat_with(|| question.lock().unwrap().take()).flatten();
            x.take(2).for_each(|x: f64| *answer.lock().unwrap() = Some(vec![x * x]));
        });
        let messages = [panic_message(|| grad(f, &3.0)), panic_message(|| jvp(f, &3.0, &1.0))];
        assert!(messages.iter().all(|it| it.contains("an older thread")), "{messages:?}");
    });
}

#[test]
fn a_thread_may_look_at_active_values_in_a_lock() {
    let (progress, looks) = (Mutex::new(0.0), AtomicUsize::new(0));
    let data = vec![2.0, 3.0];
    let f = |x: &f64| {
        let mut y = *x;
        for weight in &data {
            *progress.lock().unwrap() = y;
            let before = looks.load(SeqCst);
            y = work_until(y, || (looks.load(SeqCst) > before + 1).then_some(y)) * weight;
        }
        y
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            while *progress.lock().unwrap() >= 0.0 {
                looks.fetch_add(1, SeqCst);
            }
        });
        let gradient = std::panic::catch_unwind(|| grad(f, &5.0));
        *progress.lock().unwrap() = -1.0;
        assert_eq!(gradient.unwrap(), 6.0);
    });
}

#[test]
fn what_a_thread_local_hands_over_as_it_is_dropped_is_refused() {
    static TOTAL: Mutex<f64> = Mutex::new(0.0);
    struct Partial(Cell<f64>);
    impl Drop for Partial {
        fn drop(&mut self) {
            *TOTAL.lock().unwrap() += self.0.get();
        }
    }
    thread_local!(static PARTIAL: Partial = const { Partial(Cell::new(0.0)) });
    let f = |&x: &f64| {
        thread::spawn(move || PARTIAL.with(|it| it.0.set(x * x))).join().unwrap();
        std::mem::take(&mut *TOTAL.lock().unwrap()) + x
    };
    assert_refused(|| grad(f, &3.0));
}

#[test]
fn scratch_in_a_lock_goes_with_constants_in_others() {
    static TABLE: OnceLock<[f64; 2]> = OnceLock::new();
    let (scratch, rate) = (Mutex::new(vec![1.0; 2]), Mutex::new(5.0));
    let f = |x: &f64| {
        for k in 0..std::hint::black_box(2) {
            scratch.lock().unwrap()[k] *= x * TABLE.get_or_init(|| [2.0, 3.0])[k];
        }
        scratch.lock().unwrap().iter().sum::<f64>() * *rate.lock().unwrap()
    };
    assert_eq!(grad(f, &3.0), 25.0);
}

#[test]
fn a_logger_may_be_sent_active_values() {
    let ((log, lines), data) = (mpsc::channel(), vec![2.0, 3.0]);
    let logger = thread::spawn(move || lines.iter().sum::<f64>());
    let step = |y: f64, weight: &f64| (log.send(y).unwrap(), y * weight).1;
    assert_eq!(grad(|x: &f64| data.iter().fold(*x, step), &5.0), 6.0);
    drop(log);
    assert_eq!(logger.join().unwrap(), 15.0);
}

#[cfg(feature = "full")]
mod full {
    use std::cell::RefCell;
    use std::io::{Read, Write};
    use std::sync::atomic::AtomicU64;
    use std::sync::{Arc, RwLock};
    use std::time::{Duration, Instant};

    use super::*;

    #[test]
    fn a_thread_local_that_is_only_freed_is_no_answer() {
        thread_local!(static SCRATCH: RefCell<Vec<f64>> = const { RefCell::new(Vec::new()) });
        let data = vec![2.0, 3.0];
        let work = |x: f64| {
            SCRATCH.with_borrow_mut(|scratch| {
                scratch.extend(data.iter().map(|it| it * x));
                scratch.iter().product::<f64>() * data[0]
            })
        };
        let f = |&x: &f64| thread::scope(|scope| scope.spawn(|| work(x)).join().unwrap());
        assert_eq!(grad(f, &1.0), 24.0);
    }

    #[test]
    fn an_answer_after_a_pipe_or_a_clock_is_refused() {
        let (question, answer) = (Mutex::new(None::<f64>), Mutex::new(0.0));
        let (reader, mut writer) = std::io::pipe().unwrap();
        let by_pipe = |x: &f64| {
            *question.lock().unwrap() = Some(*x);
            _ = (&reader).read(&mut [0]).unwrap();
            *answer.lock().unwrap() + x
        };
        let by_clock = |x: &f64| {
            *question.lock().unwrap() = Some(*x);
            let start = Instant::now();
            while start.elapsed() < Duration::from_millis(20) {}
            *answer.lock().unwrap() + x
        };
        thread::scope(|scope| {
            scope.spawn(|| {
                for _ in 0..2 {
                    let x = std::iter::repeat_with(|| question.lock().unwrap().take());
                    *answer.lock().unwrap() = x.flatten().next().unwrap().powi(2);
                    writer.write_all(&[1]).unwrap();
                }
            });
            let messages =
                [panic_message(|| grad(by_pipe, &3.0)), panic_message(|| grad(by_clock, &3.0))];
            assert!(messages.iter().all(|it| it.contains("an older thread")), "{messages:?}");
        });
    }

    #[test]
    fn an_answer_in_an_atomic_is_refused() {
        static SLOTS: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];
        let read = |at: usize| Some(f64::from_bits(SLOTS[at].load(SeqCst))).filter(|&it| it != 0.0);
        let worker = thread::spawn(move || {
            SLOTS[1].store(work_until(1.0, || read(0)).powi(2).to_bits(), SeqCst);
        });
        let f = |x: &f64| (SLOTS[0].store(x.to_bits(), SeqCst), work_until(*x, || read(1))).1;
        assert_refused(|| grad(f, &3.0));
        worker.join().unwrap();
    }

    #[test]
    fn an_answer_that_is_looked_for_only_once_is_refused() {
        let (question, answer) = (RwLock::new(None::<f64>), OnceLock::<Arc<f64>>::new());
        let is_done = AtomicUsize::new(0);
        #[autodiff::inactive]
        fn pass_time(is_done: &AtomicUsize) -> f64 {
            work_until(1.0, || (is_done.load(SeqCst) != 0).then_some(0.0))
        }
        let f = |&x: &f64| {
            *question.write().unwrap() = Some(x);
            pass_time(&is_done) + x + answer.get().map_or(0.0, |it| **it)
        };
        thread::scope(|scope| {
            scope.spawn(|| {
                let x = work_until(1.0, || *question.read().unwrap());
                answer.set(Arc::new(x * x)).unwrap();
                is_done.store(1, SeqCst);
            });
            assert_refused(|| grad(f, &3.0));
        });
    }

    #[test]
    fn constants_may_lie_beside_a_lock_that_no_other_thread_takes() {
        struct Solver {
            scratch: Mutex<Vec<f64>>,
            grid: Vec<f64>,
        }
        let solver = Solver { scratch: Mutex::new(vec![0.0]), grid: vec![2.0, 3.0] };
        let solver = std::hint::black_box(&solver);
        let f = |x: &f64| {
            let step = |y: f64, at: usize| {
                let mut scratch = solver.scratch.lock().unwrap();
                scratch[0] = y * x;
                std::hint::black_box(&scratch)[0] * solver.grid[at]
            };
            (0..solver.grid.len()).fold(1.0, step)
        };
        assert_eq!(grad(f, &5.0), 60.0);
        assert_eq!(autodiff::hvp(f, &5.0, &1.0), 12.0);
    }

    #[test]
    fn an_answer_on_a_channel_is_refused() {
        let ((ask, questions), (answer, answers)) = (mpsc::channel::<f64>(), mpsc::channel());
        thread::spawn(move || questions.iter().try_for_each(|it| answer.send(vec![it * it])));
        let f = |x: &f64| (ask.send(*x).unwrap(), answers.recv().unwrap()[0]).1;
        assert_refused(|| grad(f, &3.0));
    }

    #[test]
    fn an_answer_with_the_bits_of_the_question_is_refused() {
        let (slot, is_done) = (Mutex::new(None::<f64>), AtomicUsize::new(0));
        let f = |x: &f64| {
            *slot.lock().unwrap() = Some(*x);
            while is_done.swap(0, SeqCst) == 0 {}
            slot.lock().unwrap().take().unwrap()
        };
        let square = || {
            while slot.lock().unwrap().as_mut().map(|it| *it *= *it).is_none() {}
            is_done.store(1, SeqCst);
        };
        for derivative in [&(|| grad(f, &0.0)) as &dyn Fn() -> f64, &|| jvp(f, &1.0, &1.0).1] {
            let message = thread::scope(|scope| (scope.spawn(square), panic_message(derivative)).1);
            assert!(
                message.contains("an active value that another thread has changed"),
                "{message}"
            );
        }
    }

    /// The slope of a function that does not wait, but finds that another thread has had its locked floats.
    fn slope_beside(other: fn(&mut Vec<f64>), x: f64, is_forward: bool) -> f64 {
        let (floats, stage) = (Mutex::new(Vec::new()), AtomicUsize::new(0));
        #[autodiff::inactive]
        fn pass_time(stage: &AtomicUsize) -> f64 {
            stage.store(1, SeqCst);
            work_until(1.0, || (stage.load(SeqCst) == 2).then_some(0.0))
        }
        let f = |&x: &f64| {
            floats.lock().unwrap().extend([x; 3000]);
            pass_time(&stage) + floats.lock().unwrap()[2500]
        };
        thread::scope(|scope| {
            scope.spawn(|| {
                while stage.load(SeqCst) == 0 {}
                other(&mut floats.lock().unwrap());
                stage.store(2, SeqCst);
            });
            if is_forward { jvp(f, &x, &1.0).1 } else { grad(f, &x) }
        })
    }

    #[test]
    fn a_float_that_is_overwritten_with_its_own_bits_is_refused() {
        let changes: [(fn(&mut Vec<f64>), f64); 5] = [
            (|it| it[2500] = it[2500].round(), 3.0),
            (|it| it.iter_mut().for_each(|it| *it *= 2.0), 0.0),
            (|it| it.fill(0.0), 0.0),
            (|it| it.copy_from_slice(&[7.0; 3000]), 7.0),
            (|it| *it = (drop(std::mem::take(it)), vec![2.0; 3000]).1, 2.0),
        ];
        for ((change, x), is_forward) in
            changes.into_iter().flat_map(|it| [(it, false), (it, true)])
        {
            let message = panic_message(|| slope_beside(change, x, is_forward));
            assert!(message.starts_with("cannot differentiate across threads"), "{message}");
        }
    }

    #[test]
    fn a_thread_may_copy_locked_floats_and_overwrite_their_neighbours() {
        let look = |floats: &mut Vec<f64>| {
            std::hint::black_box(floats.clone()).fill(0.0);
            (floats[2499], floats[2501]) = (floats[2500], 5.0);
        };
        for (x, is_forward) in [(0.0, false), (1.0, true), (3.0, false)] {
            assert_eq!(slope_beside(look, x, is_forward), 1.0);
        }
    }

    #[test]
    fn zeros_that_the_function_allocated_are_no_answer() {
        let (sums, looks) = (Mutex::new(Vec::<f64>::new()), AtomicUsize::new(0));
        let f = |&x: &f64| {
            *sums.lock().unwrap() = vec![0.0; std::hint::black_box(4)];
            for at in 0..4 {
                sums.lock().unwrap()[at] += x * x;
                let before = looks.load(SeqCst);
                work_until(x, || (looks.load(SeqCst) > before + 1).then_some(0.0));
            }
            sums.lock().unwrap().iter().sum::<f64>()
        };
        thread::scope(|scope| {
            scope.spawn(|| {
                while sums.lock().unwrap().len() <= 4 {
                    looks.fetch_add(1, SeqCst);
                }
            });
            let gradient = std::panic::catch_unwind(|| grad(f, &5.0));
            sums.lock().unwrap().resize(5, 0.0);
            assert_eq!(gradient.unwrap(), 40.0);
        });
    }

    #[test]
    fn a_buffer_that_comes_back_with_the_same_bits_is_refused() {
        let ((ask, questions), (answer, answers)) = (mpsc::channel::<Vec<f64>>(), mpsc::channel());
        let double = |mut buffer: Vec<f64>| (buffer[0] *= 2.0, buffer).1;
        thread::spawn(move || questions.iter().try_for_each(|it| answer.send(double(it))));
        let f = |x: &f64| (ask.send(vec![*x]).unwrap(), answers.recv().unwrap()[0] + x).1;
        assert_refused(|| grad(f, &0.0));
        assert_refused(|| jvp(f, &0.0, &1.0));
    }

    #[test]
    fn a_job_for_a_pool_that_is_not_known_is_refused() {
        let (submit, jobs) = mpsc::channel::<Box<dyn FnOnce() + Send>>();
        thread::spawn(move || jobs.iter().for_each(|job| job()));
        let f = |&x: &f64| {
            let (answer, answers) = mpsc::channel();
            submit.send(Box::new(move || answer.send(x * x).unwrap())).unwrap();
            answers.recv().unwrap()
        };
        assert_refused(|| grad(f, &3.0));
    }
}
