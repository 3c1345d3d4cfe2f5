//! The built-in rule for Householder's QR factorisation, and refusals, apart from any crate.

use autodiff::{Dense, View, ViewMut, apply, check_operation, grad, hvp, jvp};
use autodiff_rules::reflections::{self, Householder, factorise};
use autodiff_rules::refusal::Refusal;
use autodiff_rules::seam::{Part::Whole, Strided};
use autodiff_rules::{Real, refusal};

use crate::{assert_close, panic_message};

/// The textbook's algorithm, which reflects every column.
fn reflect<T: Real>(a: ViewMut<T>) {
    let [m, n] = a.shape();
    let dot = |j, k, first| (first..m).fold(T::ZERO, |sum, i| sum + a.get(i, j) * a.get(i, k));
    for j in 0..m.min(n) {
        let norm = dot(j, j, j).sqrt();
        let norm = if a.get(j, j) < T::ZERO { norm } else { -norm };
        let pivot = if j + 1 == m { -a.get(j, j) } else { norm };
        (j + 1..m).for_each(|i| a.set(i, j, a.get(i, j) / (a.get(j, j) - pivot)));
        a.set(j, j, T::ONE);
        for k in j + 1..n {
            let weight = T::narrow(2.0) * dot(j, k, j) / dot(j, j, j);
            (j..m).for_each(|i| a.add(i, k, -weight * a.get(i, j)));
        }
        a.set(j, j, pivot);
    }
}

fn check<T: Real>(m: usize, n: usize, entry: impl Fn(usize, usize) -> f64) {
    let a = Dense::<T>::zeros(m, n);
    a.view_mut().fill_with(|i, j| T::narrow(entry(i, j)));
    let run = &mut || reflect(a.view_mut());
    let outcome = check_operation(&mut Householder { kernel: None, run }, [], [a.view_mut()]);
    outcome.unwrap_or_else(|fault| panic!("{m} by {n}: {fault}"));
}

fn ordinary(i: usize, j: usize) -> f64 {
    ((1 + 7 * i + 3 * i * j + j) as f64).sin() + 6.0 * f64::from(i == j)
}

#[test]
fn every_shape_agrees_with_differences() {
    for (m, n) in [(0, 2), (2, 0), (1, 1), (1, 3), (4, 1), (5, 5), (3, 7), (23, 18)] {
        check::<f64>(m, n, ordinary);
        check::<f32>(m, n, ordinary);
        check::<f64>(m, n, |i, j| f64::from(i == j));
    }
    // The last row is not reflected, so its pivot may be zero.
    check::<f64>(3, 4, |i, j| if i == 2 { 0.0 } else { ordinary(i, j) });
}

#[test]
fn the_diagonal_settles_the_factors() {
    for (m, n) in [(6, 3), (4, 4), (2, 5)] {
        let [expected, found] = [(); 2].map(|()| Dense::zeros(m, n));
        expected.view_mut().fill_with(ordinary);
        found.view_mut().fill_with(ordinary);
        reflect(expected.view_mut());
        factorise(found.view_mut(), expected.view().diagonal());
        let entries = |it: View<f64>| Vec::from_iter((0..m * n).map(|at| it.get(at % m, at / m)));
        assert_close(&entries(found.view()), &entries(expected.view()));
    }
}

fn cubes<const HAS_RULE: bool>(x: &[f64]) -> f64 {
    let a = Dense::copy_of(View::by_columns(x, x.len() / 3, 3));
    let (a, mut sum) = (a.view_mut(), 0.0);
    if HAS_RULE {
        let rules = const { reflections::rules() };
        // SAFETY: the closure writes only the output.
        unsafe { (rules.householder_by)(Strided::of(*a), None, &mut || reflect(a)) };
    } else {
        reflect(a);
    }
    Whole.each(a.shape(), |i, j| sum += (a.get(i, j) + 0.5).powi(3));
    sum
}

#[test]
fn second_derivatives_agree_with_those_of_the_algorithm() {
    for m in [2, 3, 5] {
        let v = Vec::from_iter((0..3 * m).map(|at| (at as f64).cos()));
        let identity = Vec::from_iter((0..3 * m).map(|at| f64::from(at % m == at / m)));
        for x in [identity, Vec::from_iter((0..3 * m).map(|at| ordinary(at % m, at / m)))] {
            let (x, v) = (&x[..], &v[..]);
            assert_close(&hvp(cubes::<true>, x, v), &hvp(cubes::<false>, x, v));
        }
    }
}

#[test]
fn dependent_columns_are_refused() {
    let x = [0.3, 0.7, 1.1, 0.2, 0.9, 2.1, 3.3, 0.6, 1.0, 0.0, 0.0, 2.0];
    let message = panic_message(|| hvp(cubes::<true>, &x[..], &x[..]));
    assert!(message.starts_with("cannot differentiate a QR factorisation whose"), "{message}");
}

/// `x[0] r² + x[2]`, where `r` is `x[1]` but must not be differentiated.
fn refusing(x: &[f64]) -> f64 {
    let mut r = [autodiff::stop_gradient(x[1])];
    let (source, result) = (View::vector(&x[1..2]), ViewMut::vector(&mut r));
    // SAFETY: both are slices.
    unsafe { (const { refusal::rules() }.refuse)(Strided::of(source), Strided::of(*result), "it") };
    x[0] * r[0] * r[0] + x[2]
}

#[test]
fn a_refusal_stops_only_the_derivatives_that_pass_through_it() {
    let (x, across, along) = (&[2.0, 3.0, 1.0][..], &[1.0, 0.0, 1.0][..], &[0.0, 1.0, 0.0][..]);
    let flat = &[2.0, 0.0, 1.0][..];
    let (slope, gradient) = (|v| jvp(refusing, x, v), |x| grad(refusing, x));
    assert_eq!(slope(across), (19.0, 10.0));
    assert_eq!(gradient(flat), [0.0, 0.0, 1.0]);
    for message in [
        panic_message(|| slope(along)),
        panic_message(|| gradient(x)),
        panic_message(|| hvp(refusing, flat, along)),
    ] {
        assert!(message.starts_with("cannot differentiate it"), "{message}");
    }
    let mut result = [5.0];
    apply(&mut Refusal("it"), [View::vector(x)], [ViewMut::vector(&mut result)]);
    assert_eq!(result, [5.0]);
}
