//! rayon's tasks.

use std::sync::Mutex;

use autodiff::grad;
use autodiff_thread_tests::*;
use rayon::prelude::*;

fn loss(x: &[f64]) -> f64 {
    let term = |i: u32| (x[0] + x[1] * (x[2] * f64::from(i) / 9000.0 + x[3]).tanh()).powi(2);
    (0..9000).into_par_iter().map(term).sum::<f64>().sqrt()
}

fn diffusion(x: &[f64]) -> f64 {
    const N: usize = 600;
    let mut old: Vec<f64> =
        (0..N).into_par_iter().map(|k| (x[k % 3] * k as f64 / 200.0).sin()).collect();
    let mut new = vec![0.0; N];
    for _ in 0..3 {
        new.par_iter_mut().enumerate().for_each(|(k, cell)| {
            *cell = old[k] + x[3] * (old[(k + 1) % N] * old[(k + N - 1) % N]).sin();
        });
        std::mem::swap(&mut old, &mut new);
    }
    old.iter().map(|it| it * it).sum()
}

fn halves(x: &[f64], depth: u32) -> f64 {
    if depth == 0 {
        return (x[0] * x[1]).sin() + x[2] * x[3];
    }
    let shifted = [x[1], x[2], x[3], 0.5 * x[0]];
    let (left, right) = rayon::join(|| halves(x, depth - 1), || halves(&shifted, depth - 1));
    (left * right).cos()
}

#[test]
fn a_sum_is_taken_under_a_root() {
    check_modes(loss);
}

#[test]
fn steps_read_what_the_last_one_wrote() {
    check_modes(diffusion);
}

#[test]
fn joins_recurse() {
    check_modes(|x| halves(x, 4));
}

#[test]
fn tasks_add_under_a_lock() {
    check_reverse(|x| {
        let total = Mutex::new(0.0);
        x.par_iter().for_each(|it| *total.lock().unwrap() += (it * x[0]).exp());
        total.into_inner().unwrap()
    });
}

#[test]
fn a_panic_in_a_task_reaches_the_caller() {
    let f = |x: &[f64]| -> f64 {
        x.par_iter().map(|&it| if it > 0.0 { it * it } else { panic!("negative") }).sum()
    };
    on_many_schedules(|| {
        assert_eq!(panic_message(|| grad(f, X)), "negative");
        assert_eq!(grad(f, &[1.0, 2.0, 3.0][..]), [2.0, 4.0, 6.0]);
    });
}

#[cfg(feature = "full")]
mod full {
    use std::sync::mpsc;

    use autodiff::{Differentiable, value_and_grad};
    use ndarray::{Array2, Zip};
    use rayon::ThreadPoolBuilder;

    use super::*;

    #[test]
    fn batches_and_pullbacks_cross_tasks() {
        check_batches(|x| loss(x) * diffusion(x));
    }

    const SIDE: usize = 48;

    fn field(x: &[f64]) -> Vec<f64> {
        (0..SIDE * SIDE).map(|k| (x[k % 4] * k as f64 / 900.0).sin()).collect()
    }

    fn weighted(cells: &[f64]) -> f64 {
        cells.iter().enumerate().map(|(k, cell)| cell * cell * (1.0 + (k % 7) as f64)).sum()
    }

    /// Each row reads its neighbours upwards, downwards, behind a branch, by a copy and by a list.
    fn rows_that_overlap(x: &[f64]) -> f64 {
        let (old, mut new) = (field(x), vec![0.0; SIDE * SIDE]);
        new.par_chunks_mut(SIDE).enumerate().for_each(|(i, out)| {
            let row = |i: usize| &old[i.min(SIDE - 1) * SIDE..][..SIDE];
            let (above, below) = (row(i.saturating_sub(1)), row(i + 2).to_vec());
            for (j, (cell, mirrored)) in out.iter_mut().zip(above.iter().rev()).enumerate() {
                let left = if j > 0 { row(i)[j - 1] } else { 0.5 };
                let listed = old[(i * SIDE + j * j % 131).min(SIDE * SIDE - 1)];
                *cell = (mirrored * below[j]).sin() + left * listed;
            }
        });
        weighted(&new)
    }

    #[test]
    fn tasks_read_parts_that_overlap() {
        check_batches(rows_that_overlap);
    }

    #[test]
    fn tasks_work_on_their_own_rows_in_place() {
        check_reverse(|x| {
            let mut cells = field(x);
            cells.par_chunks_mut(SIDE).for_each(|row| {
                let norm = row.iter().map(|it| it * it).sum::<f64>() + x[1];
                (1..SIDE).for_each(|j| row[j] = (row[j] + row[j - 1]).sin() / norm);
            });
            weighted(&cells)
        });
    }

    #[test]
    fn sums_within_tasks_read_windows_that_overlap() {
        check_batches(|x| {
            let cells = field(x);
            let window = |start: usize| {
                let part = &cells[700 * start..][..900];
                let term =
                    |k: usize| (0..24).map(|by| (part[(k + by) % 900] * x[0]).sin()).sum::<f64>();
                (0..1800).into_par_iter().map(term).sum::<f64>() / 1e4
            };
            weighted(&(0..3).into_par_iter().map(window).collect::<Vec<_>>())
        });
    }

    #[test]
    fn second_derivatives_cross_tasks() {
        check_second_order(|x| loss(x) + diffusion(x) + halves(x, 2));
    }

    #[test]
    fn vectors_are_folded_and_reduced() {
        check_modes(|x| {
            let bins = (0..300_usize)
                .into_par_iter()
                .filter(|k| k % 7 != 0)
                .fold(
                    || vec![0.0; 3],
                    |mut bins, k| {
                        bins[k % 3] += (x[k % 4] * k as f64 / 100.0).sin();
                        bins
                    },
                )
                .reduce(|| vec![0.0; 3], |a, b| a.iter().zip(b).map(|(a, b)| a + b).collect());
            bins.iter().product()
        });
    }

    #[test]
    fn rows_are_changed_in_place_by_nested_tasks() {
        check_modes(|x| {
            let mut rows: Vec<Vec<f64>> = x.par_iter().map(|it| vec![it * x[0]; 40]).collect();
            rows.par_iter_mut().zip(x).for_each(|(row, rate)| {
                for k in 1..row.len() {
                    row[k] += (row[k - 1] * rate).sin() / 8.0;
                }
            });
            rows.into_par_iter()
                .map(|row| row.par_chunks(7).map(|it| it[0] * it[1]).sum::<f64>())
                .sum()
        });
    }

    #[test]
    fn the_tasks_of_a_scope_spawn_more() {
        check_modes(|x| {
            let mut parts = [0.0; 4];
            rayon::scope(|scope| {
                for (k, pair) in parts.chunks_mut(2).enumerate() {
                    scope.spawn(move |scope| {
                        pair[0] = (x[k] * x[3]).sin();
                        scope.spawn(move |_| pair[1] = pair[0] * x[2]);
                    });
                }
            });
            parts.iter().map(|it| it.exp()).product()
        });
    }

    #[test]
    fn a_scope_may_wait_for_its_tasks() {
        let f = |x: &[f64]| {
            let (sender, receiver) = mpsc::channel();
            rayon::in_place_scope(|scope| {
                for it in x {
                    let sender = sender.clone();
                    scope.spawn(move |_| sender.send(it * it).unwrap());
                }
                receiver.iter().take(x.len()).product::<f64>()
            })
        };
        on_many_schedules(|| assert_eq!(grad(f, &[2.0, 3.0][..]), [36.0, 24.0]));
    }

    #[test]
    fn the_function_may_make_and_install_a_pool() {
        check_modes(|x| {
            let pool = ThreadPoolBuilder::new().num_threads(3).build().unwrap();
            pool.install(|| {
                let scale = rayon::current_num_threads() as f64;
                let is_worker = || rayon::current_thread_index().unwrap() < 3;
                x.par_iter().filter(|_| is_worker()).map(|it| (it * scale).sin()).product()
            })
        });
    }

    #[test]
    fn arrays_are_zipped() {
        check_modes(|x| {
            let a = Array2::from_shape_fn((9, 11), |(i, j)| x[i % 4] * x[j % 3]);
            let mut b = Array2::zeros((9, 11));
            Zip::from(&mut b).and(&a).par_for_each(|b, &a| *b = (a * x[3]).sin());
            b.par_mapv_inplace(f64::exp);
            b.iter().sum()
        });
    }

    #[derive(Differentiable)]
    struct Line {
        slopes: Vec<f32>,
        offset: f32,
    }

    #[test]
    fn one_pool_runs_many_derivatives_of_a_struct_at_once() {
        let line = Line { slopes: vec![2.0, 3.0], offset: 1.0 };
        let total = |line: &Line, count: u16| -> f32 {
            (0..count).into_par_iter().map(|k| line.slopes[usize::from(k % 2)] * line.offset).sum()
        };
        on_many_schedules(|| {
            (1..9_u16).into_par_iter().for_each(|k| {
                let (value, found) = value_and_grad(|line: &Line| total(line, 2000 * k), &line);
                let half = f32::from(1000 * k);
                assert_eq!(
                    (value, found.slopes, found.offset),
                    (5.0 * half, vec![half; 2], 5.0 * half)
                );
            });
        });
    }
}
