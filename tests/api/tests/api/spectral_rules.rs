//! The built-in rules for eigenvalues, singular values and inverses, apart from any crate.

use autodiff::{Dense, View, ViewMut, check_operation};
use autodiff_rules::Real;
use autodiff_rules::dense::{add_product, spell_out};
use autodiff_rules::inverse::Inverse;
use autodiff_rules::seam::Part::{self, *};
use autodiff_rules::spectral::{Decomposition, Schur};

/// Its singular values are well apart. If it is taken as symmetric, it is positive definite.
fn matrix<T: Real>(rows: usize, columns: usize) -> Dense<T> {
    let entry = |i: usize, j: usize| ((7 * i + 3 * i * j + j) as f64).sin() / 4.0;
    let a = Dense::zeros(rows, columns);
    a.view_mut().fill_with(|i, j| T::narrow(entry(i, j) + f64::from(i == j) * (1.0 + j as f64)));
    a
}

fn dot<T: Real>(a: ViewMut<T>, p: usize, q: usize) -> T {
    (0..a.rows()).fold(T::ZERO, |sum, i| sum + a.get(i, p) * a.get(i, q))
}

/// Turns pairs of columns until they are orthogonal. A further column of `u` completes its basis.
fn decompose<T: Real>(a: View<T>, s: ViewMut<T>, u: ViewMut<T>, v: ViewMut<T>) {
    let count = a.columns();
    u.fill_with(|i, j| if j < count { a.get(i, j) } else { T::ONE });
    v.fill_with(|i, j| T::narrow(f64::from(i == j)));
    for _ in 0..8 {
        StrictUpper.each([count; 2], |p, q| {
            let slope = 2.0 * dot(u, p, q).widen() / (dot(u, q, q) - dot(u, p, p)).widen();
            let (sin, cos) = (slope.atan() / 2.0).sin_cos();
            for (it, i) in [u, v].into_iter().flat_map(|it| (0..it.rows()).map(move |i| (it, i))) {
                let (x, y) = (it.get(i, p).widen(), it.get(i, q).widen());
                it.set(i, p, T::narrow(cos * x - sin * y));
                it.set(i, q, T::narrow(sin * x + cos * y));
            }
        });
    }
    s.fill_with(|j, _| dot(u, j, j).sqrt());
    orthonormalise(u);
}

fn orthonormalise<T: Real>(u: ViewMut<T>) {
    for j in 0..u.columns() {
        for earlier in 0..j {
            let along = dot(u, earlier, j);
            (0..u.rows()).for_each(|i| u.add(i, j, -along * u.get(i, earlier)));
        }
        let length = dot(u, j, j).sqrt();
        (0..u.rows()).for_each(|i| u.set(i, j, u.get(i, j) / length));
    }
}

fn check_decomposition<T: Real>(part: Part, [rows, columns]: [usize; 2], width: usize) {
    let side = if part == Whole { columns } else { 0 };
    let (a, s) = (matrix::<T>(rows, columns), Dense::zeros(columns, 1));
    let (u, v) = (Dense::zeros(rows, width), Dense::zeros(side, side));
    let mut run = |[u, v]: [ViewMut<T>; 2]| {
        let unused = Dense::zeros(columns, columns);
        let v = if part == Whole { v } else { unused.view_mut() };
        decompose(spell_out((a.view(), part)).view(), s.view_mut(), u, v);
        true
    };
    let mut operation = Decomposition::new(part, None, false, &mut run);
    let outputs = [s.view_mut(), u.view_mut(), v.view_mut()];
    let outcome = check_operation(&mut operation, [a.view_mut()], outputs);
    outcome.unwrap_or_else(|fault| panic!("{part:?}, {rows} {columns} {width}: {fault}"));
}

#[test]
fn eigenvalues_and_vectors() {
    for (part, side) in [(SymmetricLower, 1), (SymmetricLower, 4), (SymmetricUpper, 3)] {
        check_decomposition::<f64>(part, [side; 2], side);
        check_decomposition::<f32>(part, [side; 2], side);
    }
}

#[test]
fn singular_values_and_vectors() {
    for (shape, width) in [([1, 1], 1), ([4, 4], 4), ([6, 3], 3), ([4, 3], 4), ([3, 1], 1)] {
        check_decomposition::<f64>(Whole, shape, width);
        check_decomposition::<f32>(Whole, shape, width);
    }
}

#[test]
fn vectors_that_do_not_fit_are_refused() {
    let (a, s, u) = (matrix::<f64>(3, 3), Dense::zeros(3, 1), Dense::zeros(3, 3));
    let mut run = |[u, _]: [ViewMut<f64>; 2]| {
        let whole = spell_out((a.view(), SymmetricLower));
        decompose(whole.view(), s.view_mut(), u, Dense::zeros(3, 3).view_mut());
        u.fill_with(|i, j| f64::from(i == j));
        true
    };
    let mut operation = Decomposition::new(SymmetricLower, None, false, &mut run);
    let none = Dense::zeros(0, 0);
    let outputs = [s.view_mut(), u.view_mut(), none.view_mut()];
    let fault = check_operation(&mut operation, [a.view_mut()], outputs).unwrap_err();
    assert!(fault.to_string().contains("does not fit its matrix"), "{fault}");
}

fn check_schur<T: Real>(side: usize) {
    let (a, q, t) = (matrix::<T>(side, side), Dense::zeros(side, side), Dense::zeros(side, side));
    let product = |a: View<T>, b: View<T>| {
        let c = Dense::zeros(side, side);
        add_product(None, (c.view_mut(), Whole), T::ONE, (a, Whole), (b, Whole));
        c
    };
    let mut run = || {
        q.view_mut().fill_with(|i, j| T::narrow(f64::from(i + j + 1 == side)));
        for _ in 0..150 {
            q.view_mut().copy_from(product(a.view(), q.view()).view());
            orthonormalise(q.view_mut());
        }
        let form = product(q.view().transposed(), product(a.view(), q.view()).view());
        t.view_mut().fill_with(|i, j| if i <= j { form.view().get(i, j) } else { T::ZERO });
        true
    };
    let mut operation = Schur { kernel: None, run: &mut run, has_converged: false };
    let outcome = check_operation(&mut operation, [a.view_mut()], [q.view_mut(), t.view_mut()]);
    outcome.unwrap_or_else(|fault| panic!("{side}: {fault}"));
}

#[test]
fn schur_forms() {
    for side in [1, 4] {
        check_schur::<f64>(side);
        check_schur::<f32>(side);
    }
}

fn check_inverse<T: Real>(rows: usize, columns: usize) {
    let (a, p) = (matrix::<T>(rows, columns), Dense::zeros(columns, rows));
    let mut run = || {
        let parts = [[columns, 1], [rows, columns], [columns; 2]].map(|[m, n]| Dense::zeros(m, n));
        let [s, u, v] = parts.each_ref().map(Dense::view_mut);
        decompose(a.view(), s, u, v);
        let term = |i, j, k| v.get(i, k) * u.get(j, k) / s.get(k, 0);
        p.view_mut().fill_with(|i, j| (0..columns).fold(T::ZERO, |sum, k| sum + term(i, j, k)));
        true
    };
    let mut operation = Inverse { kernel: None, run: &mut run, exists: false };
    let outcome = check_operation(&mut operation, [a.view_mut()], [p.view_mut()]);
    outcome.unwrap_or_else(|fault| panic!("{rows} {columns}: {fault}"));
}

#[test]
fn inverses() {
    for (rows, columns) in [(1, 1), (4, 4), (5, 2)] {
        check_inverse::<f64>(rows, columns);
        check_inverse::<f32>(rows, columns);
    }
}
