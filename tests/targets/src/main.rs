//! One derivative of each kind, in code that any target with `alloc` can run.

#![cfg_attr(target_os = "none", no_std, no_main)]

extern crate alloc;

#[cfg(target_os = "none")]
mod bare;

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::vec;
use alloc::vec::Vec;
use core::hint::black_box;

use autodiff::{Differentiable, autodiff, check_gradient, hessian, sparse_jacobian, sparsity};

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64]) {
    let is_close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 1e-6 * b.abs());
    assert!(is_close && found.len() == expected.len(), "{found:?} is not {expected:?}");
}

/// Its payloads lie over each other, so a pointer shares bytes with floats of both widths.
enum Term {
    Single(f32, u16),
    Double(f64),
    Many(Vec<f64>),
    Lazy(Box<dyn Fn() -> f64>),
}

/// Grows vectors, and passes through pointers that lie in memory.
fn mixed(x: &[f64]) -> f64 {
    let (first, mut terms) = (x[0], BTreeMap::new());
    for (at, &it) in x.iter().enumerate() {
        let term = match at % 4 {
            0 => Term::Double(libm::sin(it)),
            1 => Term::Many(x.iter().filter(|&&it| it > 0.0).map(|it| libm::log(*it)).collect()),
            2 => Term::Lazy(Box::new(move || libm::exp(it * first))),
            _ => Term::Single(it as f32, 3),
        };
        terms.insert(at, black_box(term));
    }
    let value = |term: &Term| match term {
        Term::Single(it, times) => f64::from(it * f32::from(*times)),
        Term::Double(it) => *it,
        Term::Many(all) => all.iter().sum(),
        Term::Lazy(compute) => compute(),
    };
    terms.values().map(value).sum()
}

#[derive(Differentiable)]
struct Model {
    gain: f32,
    layers: Vec<Vec<f64>>,
}

#[autodiff(d_loss, Reverse, Duplicated, Active)]
fn loss(model: &Model) -> f64 {
    f64::from(model.gain) * model.layers.iter().flatten().product::<f64>()
}

fn main() {
    let x = black_box([0.5, 2.0, -1.0, 4.0]);
    let slopes = [libm::cos(0.5) + 2.0 - libm::exp(-0.5), 0.5, 0.5 * libm::exp(-0.5), 3.25];
    assert_close(&autodiff::grad(mixed, &x[..]), &slopes);
    assert_close(&[autodiff::jvp(mixed, &x[..], &[1.0; 4][..]).1], &[slopes.iter().sum()]);
    let (sine, power) = (libm::sin(0.5), libm::exp(-0.5));
    let curvatures = [power - sine - 4.0, 0.0, 0.5 * power, 0.0];
    assert_close(&autodiff::hvp(mixed, &x[..], &[1.0, 0.0, 0.0, 0.0][..]), &curvatures);
    let grid =
        |&z: &f64| libm::pow(vec![vec![z; black_box(3)]; black_box(3)].iter().flatten().sum(), 2.0);
    assert_close(&[autodiff::hvp(grid, &0.5, &1.0)], &[162.0]);

    let model = black_box(Model { gain: 2.0, layers: vec![vec![3.0], vec![5.0, 7.0]] });
    let mut shadow = Model { gain: 0.0, layers: vec![vec![0.0], vec![0.0; 2]] };
    d_loss(&model, &mut shadow, 1.0);
    assert_close(&[shadow.gain.into()], &[105.0]);
    assert_close(&shadow.layers.concat(), &[70.0, 42.0, 30.0]);

    let cubic = |x: &[f64]| x.iter().map(|it| it * it).collect::<Vec<_>>()[0] * x[1];
    assert_close(hessian(cubic, &x[..2]).as_slice(), &[4.0, 1.0, 1.0, 0.0]);
    assert!(check_gradient(cubic, &x[..2]).is_ok());

    let pairs = |x: &[f64]| x.windows(2).map(|it| it[0] * it[1]).collect();
    let jacobian = sparse_jacobian(pairs, &x, &sparsity(pairs, &x));
    assert_close(jacobian.values(), &[2.0, 0.5, -1.0, 2.0, 4.0, -1.0]);

    let halved = |x: &[f64]| {
        let mut state = vec![x[1]];
        autodiff::checkpoint(&mut state, 10, 3, |state, _| state[0] *= x[0]);
        state[0]
    };
    assert_close(&autodiff::grad(halved, &x[..2]), &[20.0 / 512.0, 1.0 / 1024.0]);
}
