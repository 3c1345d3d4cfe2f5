//! The built-in rules for products, solves and factorisations, apart from any crate.

use autodiff::{Dense, View, ViewMut, check_operation, grad, hvp, jvp};
use autodiff_rules::Real;
use autodiff_rules::dense::{self, Cholesky, Imitation, Lu, Product, Solve, System, spell_out};
use autodiff_rules::seam::Part::{self, *};
use autodiff_rules::seam::Strided;

use crate::{assert_close, panic_message};

const TRIANGLES: [Part; 4] = [Lower, Upper, UnitLower, UnitUpper];

/// Well conditioned if it is square. Every other one lies by rows.
fn matrix<T: Real>(rows: usize, columns: usize, seed: usize) -> Dense<T> {
    let size = rows.max(columns) as f64;
    let entry = |i: usize, j: usize| ((seed + 7 * i + 3 * i * j + j) as f64).sin() / size;
    let (a, b) = (Dense::zeros(rows, columns), Dense::zeros(columns, rows));
    let view = if seed.is_multiple_of(2) { a.view_mut() } else { b.view_mut().transposed() };
    view.fill_with(|i, j| T::narrow(entry(i, j) + f64::from(i == j) * 2.0));
    Dense::copy_of(*view)
}

fn factorise<T: Real>(a: ViewMut<T>) -> bool {
    for (i, j) in (0..a.rows()).flat_map(|j| (j..a.rows()).map(move |i| (i, j))) {
        let rest = (0..j).fold(a.get(i, j), |sum, k| sum - a.get(i, k) * a.get(j, k));
        if i == j && rest <= T::ZERO {
            return false;
        }
        a.set(i, j, if i == j { rest.sqrt() } else { rest / a.get(j, j) });
    }
    true
}

fn eliminate<T: Real>(a: ViewMut<T>, rows: &mut [usize]) {
    for k in 0..a.rows().min(a.columns()) {
        let larger = |p, i| if a.get(i, k).abs() > a.get(p, k).abs() { i } else { p };
        let p = (k..a.rows()).fold(k, larger);
        rows.swap(k, p);
        for (j, upper) in (0..a.columns()).map(|j| (j, a.get(k, j))) {
            a.set(k, j, a.get(p, j));
            a.set(p, j, upper);
        }
        for i in (k + 1..a.rows()).filter(|_| a.get(k, k) != T::ZERO) {
            a.set(i, k, a.get(i, k) / a.get(k, k));
            (k + 1..a.columns()).for_each(|j| a.add(i, j, -a.get(i, k) * a.get(k, j)));
        }
    }
}

fn check_product<T: Real>(parts: [Part; 3], [m, k, n]: [usize; 3], beta: f64) {
    let (a, b, c) = (matrix::<T>(m, k, m), matrix(k, n, 1), matrix(m, n, n));
    let (mut alpha, mut beta) = ([T::narrow(1.5)], [T::narrow(beta)]);
    let inputs =
        [a.view_mut(), b.view_mut(), ViewMut::vector(&mut alpha), ViewMut::vector(&mut beta)];
    let mut product = Product { parts, kernel: None, run: None, guards: m == 2 };
    let outcome = check_operation(&mut product, inputs, [c.view_mut()]);
    outcome.unwrap_or_else(|fault| panic!("{parts:?}, {m} {k} {n}: {fault}"));
}

#[test]
fn products() {
    for shape in [[3, 4, 2], [1, 20, 1], [9, 1, 8], [1, 9, 12], [4, 0, 3], [0, 2, 2]] {
        check_product::<f64>([Whole; 3], shape, 0.0);
        check_product::<f32>([Whole; 3], shape, 0.5);
    }
    for part in [Lower, StrictUpper, UnitLower, UnitUpper, SymmetricLower, SymmetricUpper] {
        check_product::<f64>([part, Whole, Whole], [5, 5, 3], 1.0);
        check_product::<f64>([Whole, part, Whole], [2, 5, 5], -1.0);
        check_product::<f64>([Upper, part, part.stored()], [5, 5, 5], 0.5);
    }
}

#[test]
fn rows_that_are_not_used_may_hold_anything() {
    let f = |x: &[f64]| {
        let (data, mut y) = ([1.0, f64::NAN, 3.0, 2.0, f64::INFINITY, 4.0], [0.0; 3]);
        let (data, c) = (View::by_columns(&data, 3, 2), (ViewMut::vector(&mut y), Whole));
        dense::add_product(None, c, x[2], (data, Whole), (View::vector(&x[..2]), Whole));
        y.iter().filter(|it| it.is_finite()).sum::<f64>()
    };
    assert_eq!(grad(f, &[1.0, 1.0, 2.0][..]), [8.0, 12.0, 10.0]);
}

#[test]
fn large_triangles_are_multiplied_by_blocks() {
    let n = 53;
    let (a, b) = (matrix::<f64>(n, n, 0), matrix(n, n, 1));
    for parts in
        [[SymmetricUpper, Whole, Whole], [Whole, UnitLower, Upper], [Lower, Upper, StrictLower]]
    {
        let (a, b, c) = ((a.view(), parts[0]), (b.view(), parts[1]), Dense::zeros(n, n));
        dense::add_product(None, (c.view_mut(), parts[2]), 1.0, a, b);
        let (a, b) = (spell_out(a), spell_out(b));
        Whole.each([n, n], |i, j| {
            let sum: f64 = (0..n).map(|k| a.view().get(i, k) * b.view().get(k, j)).sum();
            let is_written = parts[2].rows(j, n).contains(&i);
            assert_close(&[c.view().get(i, j)], &[if is_written { sum } else { 0.0 }]);
        });
    }
}

#[test]
fn solves() {
    for (part, (n, columns)) in TRIANGLES.into_iter().zip([(1, 2), (19, 18), (35, 1), (4, 3)]) {
        let (a, b) = (matrix::<f64>(n, n, n), matrix(n, columns, 1));
        let mut solve = Solve { part, kernel: None, run: None };
        check_operation(&mut solve, [a.view_mut()], [b.view_mut()]).unwrap();

        let x = Dense::copy_of(b.view());
        dense::solve(None, (a.view(), part), x.view_mut());
        dense::add_product(None, (b.view_mut(), Whole), -1.0, (a.view(), part), (x.view(), Whole));
        Whole.each([n, columns], |i, j| assert_close(&[b.view().get(i, j)], &[0.0]));
    }
}

fn check_factorisations<T: Real>() {
    for n in [0, 1, 2, 7, 20] {
        let a = matrix::<T>(n, n, n);
        let run = &mut || factorise(a.view_mut());
        let mut cholesky = Cholesky { kernel: None, run, has_factor: false };
        check_operation(&mut cholesky, [], [a.view_mut()]).unwrap();
    }
    for (m, n) in [(1, 1), (1, 3), (3, 1), (7, 4), (4, 7), (19, 19)] {
        let (a, ordered) = (Dense::<T>::zeros(m, n), matrix(m, n, m));
        a.view_mut().fill_with(|i, j| ordered.view().get((i + 2) % m, j));
        let run = &mut |rows: &mut [usize]| eliminate(a.view_mut(), rows);
        let mut lu = Lu { kernel: None, run, rows: &mut vec![0; m] };
        check_operation(&mut lu, [], [a.view_mut()]).unwrap();
    }
}

#[test]
fn factorisations() {
    check_factorisations::<f32>();
    check_factorisations::<f64>();
}

#[test]
fn imitation() {
    let (model, result) = (matrix::<f64>(2, 3, 0), matrix(2, 3, 1));
    let run = &mut || result.view_mut().copy_from(model.view());
    check_operation(&mut Imitation(run), [model.view_mut()], [result.view_mut()]).unwrap();
}

/// The sum of the cubes of the LU factors of `l⁻¹ a`, where `l` is the Cholesky factor of `a aᵀ + shift`.
fn chain<const HAS_RULES: bool>(x: &[f64], shift: f64) -> f64 {
    let rules = const { dense::rules::<f64>() };
    let (a, l) = (View::by_columns(x, 3, 3), Dense::zeros(3, 3));
    let (l, b) = (l.view_mut(), Dense::copy_of(a));
    let b = b.view_mut();
    l.diagonal().fill_with(|_, _| shift);
    if HAS_RULES {
        dense::add_product(None, (l, Lower), 1.0, (a, Whole), (a.transposed(), Whole));
        // SAFETY: each closure writes only the output.
        unsafe {
            (rules.cholesky)(Strided::of(*l), None, &mut || factorise(l));
            (rules.solve)((Strided::of(*l), Lower), Strided::of(*b), None, None);
            (rules.lu)(Strided::of(*b), None, &mut |rows| eliminate(b, rows));
        }
    } else {
        Lower.each([3, 3], |i, j| l.add(i, j, (0..3).map(|k| a.get(i, k) * a.get(j, k)).sum()));
        factorise(l);
        Whole.each([3, 3], |i, j| {
            let known: f64 = (0..i).map(|k| l.get(i, k) * b.get(k, j)).sum();
            b.set(i, j, (b.get(i, j) - known) / l.get(i, i));
        });
        eliminate(b, &mut [0; 3]);
    }
    (0..9).map(|at| b.get(at % 3, at / 3).powi(3)).sum()
}

#[test]
fn two_orders_agree_with_the_derivatives_of_the_algorithms() {
    let (x, v) = (
        &[0.1, 2.0, 0.0, 1.0, -1.0, 0.5, 0.0, 0.3, 3.0][..],
        &[1.0, -2.0, 3.0, 0.0, 1.0, 2.0, 1.0, 0.5, 1.0][..],
    );
    let (ruled, plain) = (|x: &[f64]| chain::<true>(x, 1.0), |x: &[f64]| chain::<false>(x, 1.0));
    assert_close(&grad(ruled, x), &grad(plain, x));
    let expected = hvp(plain, x, v);
    assert_close(&hvp(ruled, x, v), &expected);
    assert_close(&grad(|x: &[f64]| jvp(ruled, x, v).1, x), &expected);
}

#[test]
fn a_factorisation_that_failed_is_refused() {
    let f = |shift| move |x: &[f64]| chain::<true>(x, shift);
    let message =
        panic_message(|| grad(f(-100.0), &[1.0, 2.0, 0.0, 3.0, 1.0, 1.0, 0.0, 5.0, 2.0][..]));
    assert!(message.starts_with("cannot differentiate what a failed Cholesky"), "{message}");
    let message =
        panic_message(|| grad(f(1.0), &[0.0, 0.0, 0.0, 3.0, 1.0, 1.0, 0.0, 5.0, 2.0][..]));
    assert!(message.starts_with("cannot differentiate the LU factors of a singular"), "{message}");
}

#[test]
fn the_determinant_of_a_singular_matrix() {
    let determinant = |x: &[f64]| {
        // SAFETY: the view is a slice's.
        unsafe { (const { dense::rules() }.determinant)(Strided::of(View::by_columns(x, 6, 6))) }
    };
    let diagonal = |entries: [f64; 6]| {
        Vec::from_iter((0..36).map(|at| entries[at / 6] * f64::from(at % 7 == 0)))
    };
    let found = grad(determinant, &diagonal([0.0, 1.0, 2.0, 3.0, 4.0, 5.0])[..]);
    assert_close(&found, &diagonal([120.0, 0.0, 0.0, 0.0, 0.0, 0.0]));
    let (x, v) =
        (diagonal([2.0, 0.0, 0.0, 3.0, 4.0, 5.0]), diagonal([0.0, 1.0, 0.0, 0.0, 0.0, 0.0]));
    assert_close(&hvp(determinant, &x[..], &v[..]), &diagonal([0.0, 0.0, 120.0, 0.0, 0.0, 0.0]));
}

/// The matrix that a system stands for, with the factors of that in its place.
fn factorised<T: Real>(a: View<T>, part: Part) -> (Dense<T>, Vec<usize>) {
    let [m, n] = a.shape();
    let side = if m > n { m + n } else { m };
    let (whole, mut rows) = (Dense::zeros(side, side), Vec::from_iter(0..side));
    whole.view_mut().diagonal().block(0..m, 0..1).fill_with(|_, _| T::ONE);
    whole.view_mut().block(0..m, side - n..side).copy_from(spell_out((a, part)).view());
    if m > n {
        whole.view_mut().block(m..side, 0..m).copy_from(a.transposed());
    }
    eliminate(whole.view_mut(), &mut rows);
    (whole, rows)
}

fn substitute<T: Real>(factors: View<T>, rows: &[usize], b: ViewMut<T>, is_transposed: bool) {
    if is_transposed {
        dense::solve(None, (factors.transposed(), Lower), b);
        dense::solve(None, (factors.transposed(), UnitUpper), b);
        let old = Dense::copy_of(*b);
        Whole.each(b.shape(), |i, j| b.set(rows[i], j, old.view().get(i, j)));
    } else {
        let old = Dense::copy_of(*b);
        b.fill_with(|i, j| old.view().get(rows[i], j));
        dense::solve(None, (factors, UnitLower), b);
        dense::solve(None, (factors, Upper), b);
    }
}

fn check_system<T: Real>([m, n]: [usize; 2], part: Part, is_transposed: bool) {
    let (a, none) = (matrix::<T>(m, n, 2), Dense::zeros(0, 0));
    let (factors, rows) = factorised(a.view(), part);
    let b = matrix::<T>(rows.len(), 2, 1);
    let mut run = || {
        let (factors, rows) = factorised(a.view(), part);
        substitute(factors.view(), &rows, b.view_mut(), is_transposed);
    };
    let mut system = System {
        part,
        is_transposed,
        orders: [&rows, &[]],
        // SAFETY: a solver is given valid matrices.
        solver: |[factors, ..], [rows, _], b, is_transposed| unsafe {
            substitute(factors.view(), rows, b.view_mut(), is_transposed);
        },
        kernel: None,
        run: Some(&mut run),
    };
    let inputs = [&a, &factors, &none, &none].map(Dense::view_mut);
    let outcome = check_operation(&mut system, inputs, [b.view_mut()]);
    outcome.unwrap_or_else(|fault| panic!("{m} {n}, {part:?}, {is_transposed}: {fault}"));
}

#[test]
fn whole_systems_and_least_squares() {
    for (shape, part) in
        [([1, 1], Whole), ([5, 5], Whole), ([4, 4], SymmetricLower), ([6, 3], Whole)]
    {
        for is_transposed in [false, true] {
            check_system::<f64>(shape, part, is_transposed);
            check_system::<f32>(shape, part, is_transposed);
        }
    }
}
