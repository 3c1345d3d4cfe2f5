//! All of faer that has a rule, at ordinary, diagonal and identity matrices, to second order.
//! needs: faer = "0.24"

use std::panic::catch_unwind;

use autodiff::{Float, autodiff, hvp, jvp, value_and_grad};
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::matmul::{dot::inner_prod, matmul};
use faer::linalg::solvers::DenseSolveCore;
use faer::prelude::*;
use faer::stats::{NanHandling, row_mean, row_varm};
use faer::traits::RealField;
use faer::traits::math_utils::from_f64;
use faer::{Accum, Conj, Side};

trait Number: RealField + Float + Copy + Into<f64> {}
impl Number for f32 {}
impl Number for f64 {}

const SQUARE: &[[usize; 2]] = &[[1, 1], [4, 4], [35, 35]];
const TALL: &[[usize; 2]] = &[[1, 1], [4, 4], [6, 3], [41, 30]];
const ANY: &[[usize; 2]] = &[[1, 1], [4, 4], [6, 3], [3, 6], [41, 30], [19, 22]];

#[derive(Clone, Copy, Debug)]
enum Point {
    Ordinary,
    Diagonal,
    Identity,
    /// The last two columns are equal.
    Singular,
    Zero,
}
use Point::*;

const REGULAR: &[Point] = &[Ordinary, Diagonal, Identity];
const DISTINCT: &[Point] = &[Ordinary, Diagonal];
const ALL: &[Point] = &[Ordinary, Diagonal, Identity, Singular, Zero];

/// Lists the cases, and defines `apply`, which runs one by its name.
macro_rules! cases {
    ($a:ident; $($name:ident, $shapes:expr, $points:expr => $body:expr;)*) => {
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug)]
        enum Name { $($name),* }

        const CASES: &[(Name, &[[usize; 2]], &[Point])] = &[$((Name::$name, $shapes, $points)),*];

        fn apply<T: Number>(name: Name, $a: MatRef<T>) -> f64 {
            match name { $(Name::$name => $body,)* }
        }
    };
}

cases! { a;
    products, &[[1, 1], [6, 3], [3, 6], [150, 140]], ALL => {
        let mut c = a * a.transpose();
        let (left, right) = (a.reverse_rows(), a.transpose().reverse_cols());
        matmul(&mut c, Accum::Add, left, right, a[(0, 0)], Par::rayon(2));
        weigh((c * fixed::<T>(a.nrows())).as_ref())
    };
    vectors, ANY, ALL => {
        let (column, row) = (a * a.row(0).transpose(), a.col(0).transpose() * a);
        let inner = inner_prod(column.transpose(), Conj::No, a.col(0), Conj::No);
        weigh((&column * &row).as_ref()) + (inner + &row * a.row(0).transpose()).into()
    };
    elements, ANY, ALL => {
        let scaled = a.col(0).as_diagonal() * a - Scale(a[(0, 0)]) * a;
        weigh(zip!(&scaled, a).map(|unzip!(s, a)| *s * *a + *a).as_ref())
    };
    triangles, SQUARE, ALL => {
        let (mut c, lower) = (a.to_owned(), BlockStructure::TriangularLower);
        let (unit, one) = (BlockStructure::UnitTriangularUpper, from_f64::<T>(1.0));
        triangular::matmul(&mut c, lower, Accum::Add, a, unit, a, lower, one, Par::Seq);
        weigh(c.as_ref())
    };
    sums, ANY, ALL => (a.sum() + a.squared_norm_l2()).into() + a.norm_l2().into().powi(2);
    norms, ANY, &[Ordinary] => (a.norm_l1() + a.norm_l2() * a.norm_max()).into();
    moments, TALL, ALL => {
        let (mut mean, mut variance) = (Row::zeros(a.ncols()), Row::zeros(a.ncols()));
        row_mean(mean.as_mut(), a, NanHandling::Propagate);
        row_varm(variance.as_mut(), a, mean.as_ref(), NanHandling::Ignore);
        weigh((mean + variance).as_mat())
    };
    substitution, SQUARE, REGULAR => {
        let mut b = a + fixed::<T>(a.nrows()) * fixed::<T>(a.nrows()).transpose();
        a.solve_upper_triangular_in_place(&mut b);
        a.solve_unit_lower_triangular_in_place(b.as_mut().transpose_mut());
        weigh(b.as_ref())
    };
    llt, SQUARE, REGULAR => {
        let llt = a.llt(Side::Upper).unwrap();
        weigh(llt.L()) + solved(&llt)
    };
    ldlt, SQUARE, REGULAR => {
        let ldlt = a.ldlt(Side::Lower).unwrap();
        weigh(ldlt.L()) + solved(&ldlt)
    };
    // With the columns reversed the diagonal is small, so there are blocks of two.
    lblt, SQUARE, REGULAR => {
        let lblt = a.reverse_cols().lblt(Side::Lower);
        // faer's `reconstruct` takes the wrong diagonal, so its result jumps with the pivots.
        let (on, beside) = (lblt.B_diag(), lblt.B_subdiag());
        let block = |i: usize, j: usize| match i.abs_diff(j) {
            0 => on[i],
            1 => beside[i.min(j)],
            _ => from_f64(0.0),
        };
        let l = lblt.P().inverse() * lblt.L();
        solved(&lblt) + weigh((&l * Mat::from_fn(a.nrows(), a.nrows(), block) * l.transpose()).as_ref())
    };
    partial_lu, SQUARE, REGULAR => solved(&a.reverse_rows().partial_piv_lu().clone());
    full_lu, SQUARE, REGULAR => {
        let lu = a.reverse_rows().full_piv_lu();
        solved(&lu) + weigh(lu.reconstruct().as_ref())
    };
    lu_factors, ANY, REGULAR => {
        let lu = a.partial_piv_lu();
        weigh(lu.L()) + weigh(lu.U())
    };
    determinant, &[[1, 1], [2, 2], [4, 4], [7, 7]], &[Ordinary, Diagonal, Identity, Singular] => {
        a.reverse_rows().determinant().into()
    };
    // The signs of the factors jump at a diagonal matrix, but their squares are smooth.
    qr_factors, ANY, REGULAR => {
        let qr = a.qr();
        let squares = |it: MatRef<T>| zip!(it).map(|unzip!(it)| *it * *it);
        weigh(squares(qr.compute_thin_Q().as_ref()).as_ref())
            + weigh(squares(qr.thin_R()).as_ref())
            + weigh(qr.reconstruct().as_ref())
    };
    qr, SQUARE, REGULAR => solved(&a.qr()) + solved(&a.col_piv_qr());
    least_squares, TALL, REGULAR => {
        let b = fixed::<T>(a.nrows()) + a * fixed::<T>(a.ncols()) * Scale(a[(0, 0)]);
        let by_svd = a.svd().unwrap().solve_lstsq(&b);
        weigh((a.qr().solve_lstsq(&b) + a.col_piv_qr().solve_lstsq(&b) + by_svd).as_ref())
    };
    residuals, TALL, REGULAR => {
        let mut b = fixed::<T>(a.nrows());
        a.col_piv_qr().solve_lstsq_in_place(&mut b);
        weigh(b.get(..a.ncols(), ..)) + b.get(a.ncols().., ..).squared_norm_l2().into()
    };
    constant_factors, TALL, REGULAR => {
        let entry = |i, j| from_f64::<T>(f64::from(i == j) + 0.1 / (1 + i + j) as f64);
        weigh(Mat::from_fn(a.nrows(), a.ncols(), entry).qr().solve_lstsq(a).as_ref())
    };
    eigenvalues, SQUARE, REGULAR => {
        a.self_adjoint_eigenvalues(Side::Upper).unwrap().iter().map(|&it| it.into().ln()).sum()
    };
    eigenvectors, SQUARE, DISTINCT => {
        weigh(a.self_adjoint_eigen(Side::Lower).unwrap().reconstruct().as_ref())
    };
    spectral_solves, SQUARE, REGULAR => {
        solved(&a.self_adjoint_eigen(Side::Upper).unwrap()) + solved(&a.svd().unwrap())
    };
    singular_values, ANY, REGULAR => {
        a.singular_values().unwrap().iter().map(|&it| it.into().ln()).sum()
    };
    singular_vectors, ANY, DISTINCT => weigh(a.thin_svd().unwrap().reconstruct().as_ref());
    pseudoinverse, ANY, REGULAR => weigh(a.thin_svd().unwrap().pseudoinverse().as_ref());
    dependent, &[], &[] => weigh(a.qr().solve_lstsq(fixed::<T>(a.nrows())).as_ref());
    refused, &[], &[] => a.eigenvalues().unwrap().iter().map(|it| it.re.into().powi(3)).sum();
}

fn fixed<T: Number>(rows: usize) -> Mat<T> {
    Mat::from_fn(rows, 2, |i, j| from_f64(((1 + i + 5 * j) as f64).cos()))
}

/// A number that depends on each entry in its own way.
#[inline(never)]
fn weigh<T: Number>(matrix: MatRef<T>) -> f64 {
    let mut sum = 0.0;
    for j in 0..matrix.ncols() {
        for i in 0..matrix.nrows() {
            sum += (0.3 * matrix[(i, j)].into() + (2 * i + 3 * j) as f64).sin();
        }
    }
    sum
}

fn solved<T: Number>(factors: &impl DenseSolve<T>) -> f64 {
    let once = factors.solve(fixed::<T>(factors.nrows()));
    weigh(factors.solve_transpose(&once).as_ref()) + weigh(factors.inverse().as_ref())
}

#[derive(Clone, Copy)]
struct Case(Name, [usize; 2]);

impl Case {
    fn at<T: Number>(self, x: &[T]) -> f64 {
        apply(self.0, MatRef::from_column_major_slice(x, self.1[0], self.1[1]))
    }

    fn reverse<T: Number>(self, x: &[T]) -> (f64, Vec<T>) {
        value_and_grad(|x: &[T]| self.at(x), x)
    }

    fn forward(self, x: &[f64], v: &[f64]) -> (f64, f64) {
        jvp(|x: &[f64]| self.at(x), x, v)
    }

    fn second(self, x: &[f64], v: &[f64]) -> Vec<f64> {
        hvp(|x: &[f64]| self.at(x), x, v)
    }
}

#[autodiff(batch, Forward, 2, Const, Dual, DualOnly)]
fn single(case: &Case, x: &[f32]) -> f64 {
    case.at(x)
}

fn entries([m, n]: [usize; 2], point: Point) -> Vec<f64> {
    let noise = |i, j| ((1 + 7 * i + 3 * i * j + 2 * j) as f64).sin() / m.max(n) as f64;
    let diagonal = |i, j| f64::from(i == j) * (1.5 + (i % 48) as f64 / 4.0);
    let entry = |i: usize, j: usize| match point {
        Ordinary => noise(i, j) + diagonal(i, j),
        Diagonal => diagonal(i, j),
        Identity => f64::from(i == j),
        Singular => noise(i, j.min(n.max(2) - 2)) + diagonal(i, j.min(n.max(2) - 2)),
        Zero => 0.0,
    };
    (0..m * n).map(|at| entry(at % m, at / m)).collect()
}

fn close(what: &str, found: &[f64], expected: &[f64], tolerance: f64) {
    let scale = expected.iter().fold(1.0, |most: f64, it| most.max(it.abs()));
    for (found, expected) in found.iter().zip(expected) {
        assert!((found - expected).abs() <= tolerance * scale, "{what}: {found}, not {expected}");
    }
}

fn check(case: Case, x: &[f64]) {
    let v = Vec::from_iter((0..x.len()).map(|at| ((at * at + 1) as f64).cos()));
    let narrow = |it: &[f64]| Vec::from_iter(it.iter().map(|&it| it as f32));
    let step = 1e-6;
    let [above, below] = [step, -step]
        .map(|step| case.reverse(&Vec::from_iter(x.iter().zip(&v).map(|(x, v)| x + step * v))));

    // The vectors of a repeated value may have another basis, which changes the rounding.
    let is_identity = x.iter().all(|&it| it == 0.0 || it == 1.0);
    let has_vectors =
        matches!(case.0, Name::least_squares | Name::spectral_solves | Name::pseudoinverse);
    let noise = if is_identity && has_vectors { 1e3 } else { 0.0 };
    let same =
        |what, found, expected, epsilon: f64| close(what, &[found], &[expected], noise * epsilon);

    let (value, gradient) = case.reverse(x);
    let slope: f64 = gradient.iter().zip(&v).map(|(g, v)| g * v).sum();
    same("the value in reverse mode", value, case.at(x), f64::EPSILON);
    close("the gradient", &[slope], &[(above.0 - below.0) / (2.0 * step)], 1e-6);
    let (value, tangent) = case.forward(x, &v);
    same("the value in forward mode", value, case.at(x), f64::EPSILON);
    close("the tangent", &[tangent], &[slope], 1e-10);

    let (value, found) = case.reverse(&narrow(x));
    same("the value in f32", value, case.at(&narrow(x)), f32::EPSILON.into());
    close("f32", &Vec::from_iter(found.into_iter().map(f64::from)), &gradient, 2e-3);
    let along: f64 = gradient.iter().zip(x).map(|(g, x)| g * x).sum();
    let found = batch(&case, &narrow(x), &narrow(&v), &narrow(x));
    close("a batch", &found, &[slope, along], 5e-3);

    // Single eigenvalues have no second derivatives where they meet.
    let is_spectral = matches!(case.0, Name::eigenvalues | Name::singular_values);
    if !(is_spectral && is_identity) {
        let change = above.1.iter().zip(&below.1).map(|(a, b)| (a - b) / (2.0 * step));
        close("second order", &case.second(x, &v), &Vec::from_iter(change), 1e-6);
    }
}

fn refuses(case: Case, point: Point, start: &str) {
    let x = entries(case.1, point);
    let v = Vec::from_iter((0..x.len()).map(|at| (at as f64).cos()));
    let outcomes = [catch_unwind(|| case.reverse(&x).0), catch_unwind(|| case.forward(&x, &v).0)];
    for outcome in outcomes {
        let message = *outcome.expect_err(start).downcast::<String>().unwrap();
        assert!(message.starts_with(&format!("cannot differentiate {start}")), "{message}");
    }
}

pub fn main() {
    let mut failures = 0;
    for &(name, shapes, points) in CASES {
        for (&shape, &point) in shapes.iter().flat_map(|it| points.iter().map(move |p| (it, p))) {
            if catch_unwind(|| check(Case(name, shape), &entries(shape, point))).is_err() {
                eprintln!("that was {name:?}, {shape:?}, {point:?}");
                failures += 1;
            }
        }
    }
    assert_eq!(failures, 0);
    refuses(Case(Name::refused, [4, 4]), Ordinary, "the eigenvalues of a general matrix");
    refuses(Case(Name::qr_factors, [6, 3]), Singular, "a QR factorisation whose columns");
    refuses(Case(Name::dependent, [6, 3]), Singular, "a QR factorisation whose columns");
    refuses(Case(Name::lu_factors, [4, 4]), Zero, "the LU factors of a singular matrix");
}
