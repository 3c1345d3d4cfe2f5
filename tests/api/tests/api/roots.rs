//! `implicit`: the derivative of a solution, whatever found it.

use std::cell::{Cell, RefCell};

use autodiff::{
    Differentiable, autodiff, check_gradient, checkpoint, grad, hessian, hvp, implicit, jvp, rule,
};

use crate::{assert_close, panic_message};

fn bisect(is_above: impl Fn(f64) -> bool) -> f64 {
    let (mut low, mut high) = (-10.0, 10.0);
    for _ in 0..70 {
        let middle = 0.5 * (low + high);
        if is_above(middle) { high = middle } else { low = middle }
    }
    low
}

#[autodiff(cubic_columns, Forward, 2, Dual, DualOnly)]
#[autodiff(cubic_rows, Reverse, 2, Duplicated, ActiveOnly)]
fn cubic(x: &[f64]) -> f64 {
    let residual = |y: &f64| y * y * y + x[0] * y - x[1];
    implicit(|| bisect(|y| residual(&y) > 0.0), residual)
}

#[test]
fn bisection_has_the_slopes_of_its_root() {
    let x = [2.0, 3.0];
    assert_close(&cubic_columns(&x, &[1.0, 0.0], &[0.0, 1.0]), &[-0.2, 0.2]);
    let (mut first, mut second) = ([0.0; 2], [0.0; 2]);
    cubic_rows(&x, &mut first, &mut second, [1.0, 5.0]);
    assert_close(&[first, second].concat(), &[-0.2, 0.2, -1.0, 1.0]);
    assert_close(hessian(cubic, &x).as_slice(), &[0.032, 0.008, 0.008, -0.048]);
}

#[test]
fn a_third_derivative_is_right_too() {
    let log = |a: &f64| implicit(|| a.ln(), |y| y.exp() - a);
    let third = jvp(|a: &f64| jvp(|a: &f64| jvp(log, a, &1.0).1, a, &1.0).1, &2.0, &1.0).1;
    assert_close(&[third], &[0.25]);
}

#[test]
fn ordinary_code_only_solves() {
    let calls = Cell::new(0);
    let residual = |y: &f64| {
        calls.set(calls.get() + 1);
        *y
    };
    assert_eq!((implicit(|| 7.0, residual), calls.get()), (7.0, 0));
}

#[test]
fn the_solver_runs_once_and_may_use_anything() {
    unsafe extern "C" {
        safe fn scalb(x: f64, exponent: f64) -> f64;
    }
    let runs = Cell::new(0);
    let f = |a: &f64| {
        let mut scratch = [*a; 2];
        let solve = || {
            runs.set(runs.get() + 1);
            scratch[0] = std::thread::scope(|it| it.spawn(|| scalb(*a, -1.0)).join().unwrap());
            scratch[0]
        };
        // What the solver has written is constant, and the rest of its scratch is not.
        implicit(solve, |y| 2.0 * y - a) + 10.0 * scratch[0] + 100.0 * scratch[1]
    };
    assert_eq!((grad(f, &3.0), jvp(f, &3.0, &1.0), runs.get()), (100.5, (316.5, 100.5), 2));
}

#[test]
fn the_residual_of_a_few_unknowns_may_use_a_work_buffer() {
    let f = |a: &f64| {
        let work = RefCell::new(vec![0.0]);
        let residual = |y: &f64| {
            work.borrow_mut()[0] = y * y;
            work.borrow()[0] - a
        };
        implicit(|| a.sqrt(), residual)
    };
    assert_eq!((grad(f, &4.0), jvp(f, &4.0, &1.0).1), (0.25, 0.25));
}

#[test]
fn a_solver_that_starts_converged_needs_no_iteration() {
    let matrix = [[0.0, 2.0, 1.0], [4.0, 1.0, 0.0], [0.0, 0.0, 0.5_f32]];
    let f = |load: &[f32; 3]| {
        let row = |u: &[f32; 3], i: usize| (0..3).map(|j| matrix[i][j] * u[j]).sum::<f32>();
        implicit(|| [0.0; 3], |u| std::array::from_fn(|i| row(u, i) - load[i]))[0]
    };
    assert_eq!(grad(f, &[0.0; 3]), [-0.125, 0.25, 0.25]);
}

#[test]
fn conjugate_gradients_may_stop_before_their_derivative_would() {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let rod = |k: &[f64]| {
        let n = k.len();
        let row = |u: &[f64], i: usize| (2.0 + k[i]) * u[i] - u[(i + 1) % n] - u[(i + n - 1) % n];
        let solve = || {
            let (mut u, mut rest, mut search) = (vec![0.0; n], vec![1.0; n], vec![1.0; n]);
            while dot(&rest, &rest) > 1e-26 {
                let image: Vec<f64> = (0..n).map(|i| row(&search, i)).collect();
                let before = dot(&rest, &rest);
                let length = before / dot(&search, &image);
                (0..n).for_each(|i| u[i] += length * search[i]);
                (0..n).for_each(|i| rest[i] -= length * image[i]);
                let keep = dot(&rest, &rest) / before;
                (0..n).for_each(|i| search[i] = rest[i] + keep * search[i]);
            }
            u
        };
        implicit(solve, |u| (0..n).map(|i| row(u, i) - 1.0).collect())[0]
    };
    assert_close(&grad(rod, &[1.0; 3][..]), &[-0.5, -0.25, -0.25]);
}

#[derive(Differentiable)]
struct State {
    levels: Vec<f64>,
    total: Option<f32>,
    iterations: usize,
}

/// The cube roots of `x`, and their sum.
#[autodiff(mixed_columns, Forward, 2, Dual, DualOnly)]
#[autodiff(mixed_rows, Reverse, 2, Duplicated, ActiveOnly)]
fn mixed(x: &[f64]) -> f64 {
    let sum = |levels: &[f64]| levels.iter().sum::<f64>() as f32;
    let solve = || {
        let levels: Vec<f64> = x.iter().map(|it| it.cbrt()).collect();
        State { total: Some(sum(&levels)), levels, iterations: 5 }
    };
    let residual = |state: &State| State {
        levels: state.levels.iter().zip(x).map(|(y, x)| y * y * y - x).collect(),
        total: state.total.map(|total| total - sum(&state.levels)),
        iterations: 0,
    };
    let state = implicit(solve, residual);
    f64::from(state.total.unwrap()) + state.iterations as f64 * state.levels[0]
}

#[test]
fn unknowns_may_be_any_differentiable_type() {
    let assert_near = |found: &[f64], expected: &[f64]| {
        let errors = found.iter().zip(expected).map(|(a, b)| (a - b).abs());
        assert!(errors.sum::<f64>() < 1e-6, "found {found:?}, expected {expected:?}");
    };
    let x = [1.0, 8.0];
    assert_near(&mixed_columns(&x, &[1.0, 0.0], &[0.0, 12.0]), &[2.0, 1.0]);
    let (mut first, mut second) = ([0.0; 2], [0.0; 2]);
    mixed_rows(&x, &mut first, &mut second, [0.0, 3.0]);
    assert_near(&[first, second].concat(), &[0.0, 0.0, 6.0, 0.25]);
    assert_near(&hvp(mixed, &x[..], &[3.0, 144.0]), &[-4.0, -1.0]);
}

#[test]
fn steps_of_a_checkpoint_may_be_implicit() {
    let decay = |rate: &f64| {
        let mut amount = vec![1.0];
        checkpoint(&mut amount, 5, 2, |amount, _| {
            let old = amount[0];
            *amount = implicit(|| vec![old / (1.0 + rate)], |y| vec![y[0] + rate * y[0] - old]);
        });
        amount[0]
    };
    assert_close(&[grad(decay, &1.0)], &[-5.0 / 64.0]);
}

#[test]
fn one_rule_in_the_residual_is_enough() {
    #[rule(cube_reverse, Reverse, Active, Active)]
    fn cube(y: f64) -> f64 {
        y.to_string().parse::<f64>().unwrap().powi(3)
    }
    fn cube_reverse(y: f64, _: &f64, seed: f64) -> f64 {
        3.0 * y * y * seed
    }
    assert_close(&[grad(|a: &f64| implicit(|| a.cbrt(), |y| cube(*y) - a), &8.0)], &[1.0 / 12.0]);
}

#[test]
fn check_gradient_points_to_it() {
    let error = check_gradient(|a: &f64| bisect(|y| y > *a), &1.0).unwrap_err().to_string();
    assert!(error.contains("`autodiff::implicit`"), "{error}");
}

#[track_caller]
fn assert_refused<T>(cause: &str, action: impl FnOnce() -> T) {
    let message = panic_message(action);
    let is_clear = message.starts_with("cannot differentiate this `implicit`")
        && [cause, "roots.rs:", "help:"].iter().all(|part| message.contains(part));
    assert!(is_clear, "{message}");
}

/// The slope in `a` of the root of `scale (linear y + square y² - a)`, if the solver gives `found`.
fn slope_at(found: f64, [scale, linear, square, a]: [f64; 4]) -> f64 {
    grad(|a: &f64| implicit(|| found, |y| scale * (linear * y + square * y * y - a)), &a)
}

#[test]
fn a_solution_is_judged_in_its_own_units() {
    for scale in [1e-30, 1.0, 1e30] {
        assert_close(&[slope_at(2.001, [scale, 0.0, 1.0, 4.0])], &[1.0 / 4.002]);
        assert_refused("far from zero", || slope_at(2.5, [scale, 0.0, 1.0, 4.0]));
        assert_refused("far from zero", || slope_at(1e-9, [scale, 0.0, 1.0, 4e-18]));
        assert_refused("far from zero", || slope_at(0.0, [scale, 1.0, 0.0, 0.01]));
    }
    assert_refused("NaN or infinite", || slope_at(f64::NAN, [1.0, 1.0, 0.0, 0.0]));
}

#[test]
fn a_root_may_be_at_or_near_zero() {
    for (found, a) in [(0.0, 0.0), (1e-4, 0.0), (0.0, 1e-15), (-3e-8, 1e-8)] {
        assert_close(&[slope_at(found, [1.0, 1.0, 1.0, a])], &[1.0 / (1.0 + 2.0 * found)]);
    }
    assert_refused("far from zero", || slope_at(0.5, [1.0, 1.0, 0.0, 0.0]));
}

#[test]
fn a_double_root_is_refused_even_if_the_solver_misses_it() {
    assert_refused("singular", || slope_at(0.0, [1.0, 0.0, 1.0, 0.0]));
    assert_refused("singular", || slope_at(1.0 + 1e-6, [1.0, -2.0, 1.0, -1.0]));
}

#[test]
fn singular_means_singular_at_any_scale() {
    let slopes = |m: [[f64; 2]; 2]| {
        let residual = |y: &[f64; 2], a: f64| m.map(|row| row[0] * y[0] + row[1] * y[1] - a);
        jvp(|a: &f64| implicit(|| [0.0; 2], |y| residual(y, *a)), &0.0, &1.0).1
    };
    assert_close(&slopes([[1e-20, 1e20], [1e-20, -1e20]]), &[1e20, 0.0]);
    assert_refused("singular", || slopes([[0.1, 0.3], [0.7, 2.1]]));
}

/// `rows · y + cube y³ + mean · average(y) = load`.
struct System {
    rows: Vec<Vec<(usize, f64)>>,
    cube: f64,
    mean: f64,
}

impl System {
    /// Diffusion on a grid with `side` points along each axis, with a drift that makes it unsymmetric.
    fn grid(side: usize, axes: u32, drift: f64) -> Self {
        let stiffness = (side * side) as f64;
        let row = |at: usize| {
            let mut row = vec![(at, 2.0 * f64::from(axes) * stiffness)];
            for stride in (0..axes).map(|axis| side.pow(axis)) {
                let place = at / stride % side;
                row.extend((place > 0).then(|| (at - stride, -stiffness - drift)));
                row.extend((place + 1 < side).then(|| (at + stride, -stiffness + drift)));
            }
            row
        };
        Self { rows: (0..side.pow(axes)).map(row).collect(), cube: 1.0, mean: 0.0 }
    }

    /// Well conditioned, dense, and unsymmetric.
    fn mean_field(size: usize, mean: f64) -> Self {
        let rows = (0..size).map(|at| vec![(at, 0.75), ((at + 1) % size, 0.25)]).collect();
        Self { rows, cube: 0.1, mean }
    }

    fn load(&self, y: &[f64]) -> Vec<f64> {
        let shared = self.mean * y.iter().sum::<f64>() / y.len() as f64;
        let linear = |row: &[(usize, f64)]| row.iter().map(|&(at, it)| it * y[at]).sum::<f64>();
        self.rows
            .iter()
            .zip(y)
            .map(|(row, y)| linear(row) + self.cube * y * y * y + shared)
            .collect()
    }

    /// Solves for the load that `x` needs, which gives `x` back if the solver has `found` it.
    fn round_trip(&self, x: &[f64], found: &[f64]) -> Vec<f64> {
        let load = self.load(x);
        let residual = |y: &Vec<f64>| self.load(y).iter().zip(&load).map(|(a, b)| a - b).collect();
        implicit(|| found.to_vec(), residual)
    }

    fn energy(&self, x: &[f64]) -> f64 {
        self.round_trip(x, x).iter().map(|y| y * y / 2.0).sum()
    }

    fn wave(&self, frequency: f64) -> Vec<f64> {
        (0..self.rows.len()).map(|at| 1.0 + (frequency * at as f64).sin()).collect()
    }

    fn tangent(&self, found: &[f64]) -> Vec<f64> {
        jvp(|x: &[f64]| self.round_trip(x, found), &self.wave(1e-3)[..], &self.wave(0.7)).1
    }

    #[track_caller]
    fn assert_both_modes(&self) {
        let x = self.wave(1e-3);
        assert_same(&self.tangent(&x), &self.wave(0.7));
        assert_same(&grad(|x: &[f64]| self.energy(x), &x[..]), &x);
    }
}

#[track_caller]
fn assert_same(found: &[f64], expected: &[f64]) {
    let errors = found.iter().zip(expected).map(|(a, b)| (a - b).abs());
    let worst = errors.max_by(f64::total_cmp).unwrap();
    assert!(worst < 1e-6, "an entry is off by {worst:e}");
}

#[test]
fn twenty_thousand_ill_conditioned_unknowns() {
    System::grid(20_000, 1, 1e5).assert_both_modes();
}

#[test]
fn twenty_thousand_unknowns_that_all_meet() {
    System::mean_field(20_000, -0.5).assert_both_modes();
}

#[test]
fn equations_may_have_any_order_and_scale() {
    let mut system = System { cube: 0.0, ..System::grid(30, 2, 100.0) };
    for (at, row) in system.rows.iter_mut().enumerate() {
        let scale = 10.0_f64.powi(at as i32 % 25 - 12);
        row.iter_mut().for_each(|it| *it = (it.0 * 77 % 900, it.1 * scale));
    }
    system.assert_both_modes();
}

#[test]
fn a_dense_term_may_join_an_ill_conditioned_one() {
    // Too large for the stage that factorises the whole matrix.
    System { mean: 50.0, ..System::grid(5_000, 1, 0.0) }.assert_both_modes();
}

#[test]
fn second_derivatives_of_large_systems() {
    for system in [System::grid(200, 1, 1e3), System::mean_field(600, -0.5)] {
        let (x, v, energy) = (system.wave(1e-3), system.wave(0.7), |x: &[f64]| system.energy(x));
        assert_same(&hvp(energy, &x[..], &v), &v);
        let slope = |x: &[f64]| grad(energy, x).iter().zip(&v).map(|(a, b)| a * b).sum::<f64>();
        assert_same(&grad(slope, &x[..]), &v);
    }
}

#[test]
fn large_systems_are_judged_too() {
    let refuse =
        |cause, system: System| assert_refused(cause, || system.tangent(&system.wave(1e-3)));
    let ring = |size| (0..size).map(move |at| vec![(at, 0.3), ((at + 1) % size, -0.1 * 3.0)]);
    for size in [5, 300, 1_000] {
        refuse("singular", System { rows: ring(size).collect(), cube: 0.0, mean: 0.0 });
    }
    refuse("singular", System { cube: 0.0, ..System::mean_field(200, -1.0) });
    let system = System::grid(1_000, 1, 0.0);
    assert_refused("far from zero", || system.tangent(&system.wave(2e-3)));
    let short = System::mean_field(1, 0.0);
    assert_refused("the solution has 2 floats, but the residual has 1", || {
        short.tangent(&[1.0; 2])
    });
}

#[test]
fn a_dense_singular_jacobian_is_found_through_the_rounding_of_f32() {
    for size in [200, 1_000, 5_000] {
        let centred = |y: &[f32]| {
            let mean = y.iter().sum::<f32>() / y.len() as f32;
            Vec::from_iter(y.iter().map(|it| it - mean))
        };
        let root = |x: &[f32]| {
            let load = centred(x);
            implicit(|| x.to_vec(), |y| centred(y).iter().zip(&load).map(|(a, b)| a - b).collect())
        };
        let x = Vec::from_iter((0..size).map(|at| (at as f32).sin()));
        assert_refused("singular", || jvp(root, &x[..], &x));
    }
}

#[test]
fn the_solver_may_use_threads_while_the_residual_reads_a_cell() {
    let root = |a: &f64| {
        let load = std::cell::RefCell::new(vec![*a]);
        let solve = || std::thread::scope(|it| it.spawn(|| a.cbrt()).join().unwrap());
        implicit(solve, |y| y * y * y - load.borrow()[0])
    };
    assert_close(&[grad(root, &8.0), jvp(root, &8.0, &1.0).1], &[1.0 / 12.0; 2]);
}
