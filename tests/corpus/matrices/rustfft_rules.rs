//! Each way to call rustfft has the derivatives of the transform written as a sum, to second order.
//! needs: rustfft = "6.4"

use std::f64::consts::TAU;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use autodiff::{autodiff, checkpoint, grad, hessian_sparsity, hvp, jacobian, jvp, sparsity};
use rustfft::FftDirection::{Forward, Inverse};
use rustfft::algorithm::{Dft, Radix4};
use rustfft::num_complex::{Complex, Complex64};
use rustfft::{Fft, FftPlanner};

#[derive(Clone, Copy, Debug)]
enum Way {
    Sum,
    InPlace,
    Scratch,
    OutOfPlace,
    Immutable,
    Single,
}

fn by_sum(fft: &dyn Fft<f64>, signals: Vec<Complex64>) -> Vec<Complex64> {
    let length = fft.len();
    let step = if fft.fft_direction() == Forward { -TAU } else { TAU } / length as f64;
    let term = |at: usize, j: usize| {
        signals[at - at % length + j] * Complex::cis(step * (at * j % length) as f64)
    };
    (0..signals.len()).map(|at| (0..length).map(|j| term(at, j)).sum()).collect()
}

fn in_place(fft: &dyn Fft<f64>, mut signals: Vec<Complex64>) -> Vec<Complex64> {
    fft.process(&mut signals);
    signals
}

fn transform(way: Way, fft: &dyn Fft<f64>, mut signals: Vec<Complex64>) -> Vec<Complex64> {
    let (length, direction) = (fft.len(), fft.fft_direction());
    let mut output = vec![Complex::default(); signals.len()];
    let mut scratch = vec![signals[0]; 8 * length + 64];
    match way {
        Way::Sum => return by_sum(fft, signals),
        Way::InPlace => return in_place(fft, signals),
        Way::Scratch => {
            fft.process_with_scratch(&mut signals, &mut scratch);
            return signals;
        }
        Way::OutOfPlace => {
            fft.process_outofplace_with_scratch(&mut signals, &mut output, &mut scratch);
        }
        Way::Immutable => fft.process_immutable_with_scratch(&signals, &mut output, &mut scratch),
        Way::Single => {
            let narrow = |it: &Complex64| Complex::new(it.re as f32, it.im as f32);
            let mut narrow = Vec::from_iter(signals.iter().map(narrow));
            FftPlanner::new().plan_fft(length, direction).process(&mut narrow);
            return narrow.iter().map(|it| Complex::new(it.re.into(), it.im.into())).collect();
        }
    }
    output
}

fn spectrum(x: &[f64], way: Way, fft: &dyn Fft<f64>) -> Vec<f64> {
    let signals = x.chunks(2).map(|it| Complex::new(it[0].sin(), it[1] + it[0] * it[1]));
    transform(way, fft, signals.collect()).iter().flat_map(|it| [it.re, it.im]).collect()
}

#[autodiff(batch, Forward, 2, Dual, Const, Const, Dual)]
fn loss(x: &[f64], way: Way, fft: &dyn Fft<f64>) -> f64 {
    spectrum(x, way, fft).iter().zip(1..).map(|(y, k)| (y / 9.0 + f64::from(k)).cos()).sum()
}

fn wave(count: usize, step: f64) -> Vec<f64> {
    (0..count).map(|i| (step * (i + 1) as f64).sin()).collect()
}

fn all_derivatives(x: &[f64], way: Way, fft: &dyn Fft<f64>) -> Vec<f64> {
    let (f, u, v) = (|x: &[f64]| loss(x, way, fft), wave(x.len(), 0.7), wave(x.len(), 1.9));
    let (value, slope) = jvp(f, x, &u);
    assert_eq!(value.to_bits(), f(x).to_bits(), "{way:?}");
    let [_, first, second] = batch(x, &u, &v, way, fft);
    [grad(f, x), hvp(f, x, &v), vec![slope, first, second]].concat()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64, what: &str) {
    assert_eq!(found.len(), expected.len());
    for (a, b) in found.iter().zip(expected) {
        assert!((a - b).abs() <= tolerance * b.abs().max(1.0), "{what}: {a} for {b}");
    }
}

fn each_way_and_algorithm() {
    let mut planner = FftPlanner::new();
    let mut plans: Vec<Arc<dyn Fft<f64>>> =
        vec![Arc::new(Dft::new(5, Forward)), Arc::new(Radix4::new(64, Inverse))];
    // More than a thread keeps for its derivatives.
    for length in [1, 2, 3, 8, 12, 31, 37, 59, 60, 96] {
        plans.extend([Forward, Inverse].map(|it| planner.plan_fft(length, it)));
    }
    for fft in &plans {
        for x in [wave(4 * fft.len(), 0.3), vec![0.0; 2 * fft.len()]] {
            let expected = all_derivatives(&x, Way::Sum, &**fft);
            for way in [Way::InPlace, Way::Scratch, Way::OutOfPlace, Way::Immutable, Way::Single] {
                let tolerance = if let Way::Single = way { 1e-4 } else { 1e-11 };
                let what = format!("{way:?} of {}", fft.len());
                assert_close(&all_derivatives(&x, way, &**fft), &expected, tolerance, &what);
            }
        }
    }
}

/// The plans are gone before the reverse sweep.
fn diffusion(
    x: &[f64],
    transform: impl Fn(&dyn Fft<f64>, Vec<Complex64>) -> Vec<Complex64>,
    snapshots: usize,
) -> f64 {
    let mut planner = FftPlanner::new();
    let [there, back] = [Forward, Inverse].map(|it| planner.plan_fft(12, it));
    let step = |u: &mut Vec<f64>, _: usize| {
        let mut modes = transform(&*there, u.iter().map(|it| it.tanh().into()).collect());
        modes.iter_mut().zip(0..).for_each(|(it, k)| *it /= 12.0 + x[0] * f64::from(k));
        *u = transform(&*back, modes).iter().map(|it| it.re + it.im).collect();
    };
    let mut state = x.to_vec();
    match snapshots {
        0 => (0..9).for_each(|index| step(&mut state, index)),
        _ => checkpoint(&mut state, 9, snapshots, step),
    }
    state.iter().map(|it| it * it).sum()
}

fn plans_of_the_function() {
    let x = wave(12, 0.4);
    let expected = grad(|x: &[f64]| diffusion(x, by_sum, 0), &x[..]);
    for snapshots in [0, 2] {
        let found = grad(|x: &[f64]| diffusion(x, in_place, snapshots), &x[..]);
        assert_close(&found, &expected, 1e-11, "diffusion");
    }
}

fn signals_stay_apart() {
    let (fft, x) = (FftPlanner::new().plan_fft_forward(3), wave(12, 0.5));
    let linear = |x: &[f64]| {
        let mut signals = Vec::from_iter(x.chunks(2).map(|it| Complex::new(it[0], it[1])));
        fft.process(&mut signals);
        Vec::from_iter(signals.iter().flat_map(|it| [it.re, it.im]))
    };
    assert_eq!(sparsity(linear, &x).nonzeros(), 2 * 6 * 6);
    assert_eq!(hessian_sparsity(|x| linear(x)[1], &x).nonzeros(), 0);
    let rows = |way| jacobian(|x: &[f64]| spectrum(x, way, &*fft), &x[..]).into_vec();
    assert_close(&rows(Way::InPlace), &rows(Way::Sum), 1e-12, "Jacobian");
}

fn wrong_lengths_panic_as_ever() {
    let fft = FftPlanner::new().plan_fft_forward(37);
    let message = |action: &dyn Fn()| {
        *catch_unwind(AssertUnwindSafe(action)).unwrap_err().downcast::<String>().unwrap()
    };
    for (input, output, scratch) in [(40, 40, 999), (37, 74, 999), (74, 37, 999), (37, 0, 1)] {
        let f = |x: &[f64]| {
            let mut input = vec![Complex::from(x[0]); input];
            let scratch = &mut vec![Complex::default(); scratch];
            match &mut vec![Complex::default(); output][..] {
                [] => fft.process_with_scratch(&mut input, scratch),
                output => {
                    fft.process_outofplace_with_scratch(&mut input, output, scratch);
                    return output[0].re;
                }
            }
            input[0].re
        };
        assert_eq!(message(&|| _ = grad(f, &[1.0][..])), message(&|| _ = f(&[1.0])));
    }
}

pub fn main() {
    each_way_and_algorithm();
    plans_of_the_function();
    signals_stay_apart();
    wrong_lengths_panic_as_ever();
}
