//! Every rule for nalgebra, at ordinary and at special matrices: the value, both modes, and second order.
//! needs: nalgebra = "0.35"

use std::hint::black_box;
use std::panic::{self, AssertUnwindSafe};

use autodiff::{hvp, jvp, value_and_grad};
use nalgebra::{
    Cholesky, DMatrix, DVector, Dim, Matrix, Matrix2, Matrix3, Matrix4, RealField, Storage,
};

type M<T = f64> = DMatrix<T>;

/// The step of the differences, and the tolerance.
const FINE: [f64; 2] = [1e-6, 1e-5];
/// Next to a diagonal matrix, nalgebra's singular vectors lose digits.
const COARSE: [f64; 2] = [1e-4, 1e-4];
const SINGLE: [f64; 2] = [2e-2, 1e-2];

#[derive(Clone, Copy)]
enum Expect {
    Right,
    /// Second derivatives are refused.
    Once,
    Refused(&'static str),
    /// Only reverse mode knows the first derivative.
    Backward,
    /// Forward mode may know it, and reverse mode refuses.
    Ahead(&'static str),
    /// Reverse mode refuses, and forward mode gives the slope on one side.
    Kink(&'static str),
}
use Expect::*;

/// Which of a family's functions, at which matrices, and what its derivatives do there.
type Row<'a> = (&'a [&'static str], &'a [&'a M], Expect);

fn weigh<T: RealField + Copy, R: Dim, C: Dim, S: Storage<T, R, C>>(a: &Matrix<T, R, C, S>) -> T {
    let weight = |at: usize| nalgebra::convert::<f64, T>(((at * at + 1) % 7) as f64 - 2.5);
    a.iter().enumerate().fold(T::zero(), |sum, (at, &entry)| sum + entry * weight(at))
}

fn ordinary(rows: usize, columns: usize) -> M {
    M::from_fn(rows, columns, |i, j| ((1 + 7 * i + 3 * i * j + j * j) as f64).sin())
}

/// These entries come first, and the others differ.
fn diagonal(side: usize, first: &[f64]) -> M {
    let entry = |at: usize, _| first.get(at).copied().unwrap_or(1.0 + at as f64);
    M::from_diagonal(&DVector::from_fn(side, entry))
}

/// The matrix with its second column made a multiple of the first.
fn dependent(mut a: M, factor: f64) -> M {
    a.set_column(1, &(a.column(0) * factor));
    a
}

fn products(name: &str, a: M) -> f64 {
    let (x, side) = (a.column(0).into_owned(), a.nrows());
    let (mut c, mut y, alpha, beta) = (a.clone(), a.column(1).into_owned(), a[1], a[2]);
    match name {
        "mul" => return weigh(&(&a * a.columns(1, 2))) + weigh(&(&a * &a * &x)),
        "tr_mul" => return weigh(&a.tr_mul(&a)) + weigh(&a.ad_mul(&x)),
        "gemm" => c.gemm(alpha, &a, &a.transpose(), beta),
        "gemm_tr" => c.gemm_tr(alpha, &a, &a, beta),
        "gemv_tr" => y.gemv_tr(alpha, &a, &x, beta),
        "sygemv" => y.sygemv(alpha, &a, &x, beta),
        "ger" => c.ger(alpha, &x, &y, beta),
        "syger" => c.syger(alpha, &x, &y, beta),
        "strides" => c.rows_with_step_mut(0, 2, 1).gemm(alpha, &a.rows(1, 2), &a, beta),
        "lerp" => y = y.lerp(&x, 1.0 - beta),
        _ => c.quadform(alpha, &a, &a.view((0, 0), (side, side)), beta),
    }
    weigh(&c) + weigh(&y)
}

fn solves(name: &str, a: M) -> f64 {
    let mut b = a.columns(0, 2).map(|it| it * it + 1.0);
    let positive = || &a * a.transpose() + M::identity(a.nrows(), a.nrows());
    match name {
        "lower" => assert!(a.solve_lower_triangular_mut(&mut b)),
        "upper" => assert!(a.solve_upper_triangular_mut(&mut b)),
        "tr_lower" => assert!(a.tr_solve_lower_triangular_mut(&mut b)),
        "ad_upper" => a.ad_solve_upper_triangular_unchecked_mut(&mut b),
        "with_diag" => assert!(a.solve_lower_triangular_with_diag_mut(&mut b, a[0])),
        "cholesky" => {
            let factor = positive().cholesky().unwrap();
            return weigh(factor.l_dirty()) + weigh(&factor.solve(&b)) + factor.ln_determinant();
        }
        "unchecked" => return weigh(&Cholesky::new_unchecked(positive()).inverse()),
        "indefinite" => return (-positive()).cholesky().map_or(weigh(&b), |it| it.determinant()),
        _ => return weigh(&a.try_inverse().unwrap()),
    }
    weigh(&b)
}

fn eliminations(name: &str, a: M) -> f64 {
    match name {
        "determinant" => a.determinant(),
        "lu" => weigh(&a.clone().lu().u()) + weigh(&a.lu().unpack().1),
        "solve" => weigh(&a.clone().lu().solve(&ordinary(a.nrows(), 2)).unwrap()),
        "full_determinant" => a.full_piv_lu().determinant(),
        "full_lu" => weigh(&a.clone().full_piv_lu().u()) + weigh(&a.full_piv_lu().l()),
        "full_inverse" => weigh(&a.full_piv_lu().try_inverse().unwrap()),
        "lblt" => a.lblt().determinant(),
        _ => weigh(&a.exp()),
    }
}

fn reflections(name: &str, a: M) -> f64 {
    match name {
        "q" => weigh(&a.qr().q()),
        "r" => weigh(&a.qr().r()),
        "product" => weigh(&(a.clone().qr().q() * a.qr().unpack_r())),
        "leading" => {
            let qr = a.qr();
            let mut b = ordinary(qr.q().nrows(), 6);
            qr.q_tr_mul(&mut b);
            weigh(&qr.q().column(0)) + weigh(&qr.r().row(0)) + weigh(&b.row(0))
        }
        "gram" => {
            let r = a.qr().r();
            weigh(&r.tr_mul(&r))
        }
        "solve" => weigh(&a.clone().qr().solve(&a.column(0).add_scalar(1.0)).unwrap()),
        "inverse" => weigh(&a.qr().try_inverse().unwrap()),
        "pivoted" => weigh(&a.col_piv_qr().q()),
        "hessenberg" => weigh(&a.hessenberg().q()),
        _ => weigh(&a.bidiagonalize().u()),
    }
}

fn eigenvalues(name: &str, a: M) -> f64 {
    match name {
        "quartic" => a.symmetric_eigenvalues().iter().map(|it| it.powi(4)).sum(),
        "strain" => a.symmetric_eigenvalues().iter().map(|it| it.ln().powi(2)).sum(),
        "log_determinant" => a.symmetric_eigen().eigenvalues.iter().map(|it| it.ln()).sum(),
        "lowest" => a.symmetric_eigenvalues().min(),
        "softest" => {
            let modes = a.symmetric_eigen();
            weigh(&modes.eigenvectors.column(modes.eigenvalues.imin())).powi(2)
        }
        "flatness" => {
            let modes = a.symmetric_eigen();
            let (at, values) = (modes.eigenvalues.imin(), &modes.eigenvalues);
            weigh(&modes.eigenvectors.column(at)).powi(2) * values[at] / values.norm()
        }
        "stiffest" => {
            let modes = a.symmetric_eigen();
            weigh(&modes.eigenvectors.column(modes.eigenvalues.imax())).powi(2)
        }
        "log" | "shear" | "root" | "clipped" => {
            let mut modes = a.symmetric_eigen();
            modes.eigenvalues.apply(|it| {
                *it = match name {
                    "root" => it.sqrt(),
                    "clipped" => (*it - 2.5).max(0.0),
                    _ => it.ln(),
                }
            });
            let (vectors, values) = (&modes.eigenvectors, &modes.eigenvalues);
            match name {
                "shear" => {
                    (0..values.len()).map(|k| vectors[(0, k)] * values[k] * vectors[(1, k)]).sum()
                }
                _ => weigh(&modes.recompose()),
            }
        }
        "schur" => {
            let (q, t) = a.schur().unpack();
            weigh(&q.map(|it| it * it)) + weigh(&t.map(|it| it * it))
        }
        "rebuilt" => {
            let (q, t) = a.schur().unpack();
            weigh(&(&q * &t * &t * q.transpose()))
        }
        "pairs" => a.schur().complex_eigenvalues().iter().map(|it| it.norm_sqr().powi(2)).sum(),
        _ => a.complex_eigenvalues().iter().map(|it| it.norm_sqr().powi(2) + it.re).sum(),
    }
}

fn singular_values(name: &str, a: M) -> f64 {
    match name {
        "nuclear" => a.singular_values().sum(),
        "quartic" => a.singular_values_unordered().iter().map(|it| it.powi(4)).sum(),
        "recompose" => weigh(&a.svd(true, true).recompose().unwrap()),
        "polar" => {
            let (stretch, rotation) = a.polar();
            weigh(&stretch).sin() + weigh(&rotation)
        }
        "nearest" => {
            let svd = a.svd(true, true);
            weigh(&(svd.u.unwrap() * svd.v_t.unwrap()))
        }
        "twist" | "corner" => {
            let b = a.svd(true, true).recompose().unwrap();
            if name == "twist" { b[(0, 2)] - b[(2, 0)] } else { b[(b.nrows() - 1, b.ncols() - 1)] }
        }
        "null" => weigh(&a.svd(false, true).v_t.unwrap().row(2)).powi(2),
        "solve" => weigh(&a.clone().svd(true, true).solve(&ordinary(a.nrows(), 1), 1e-3).unwrap()),
        _ => weigh(&a.pseudo_inverse(1e-3).unwrap()),
    }
}

fn fixed(name: &str, a: M) -> f64 {
    let (two, three) = (Matrix2::from_fn(|i, j| a[(i, j)]), Matrix3::from_fn(|i, j| a[(i, j)]));
    let four = Matrix4::from_fn(|i, j| a[(i, j)]);
    match name {
        "gemm" => {
            let (mut c, mut y) = (three, three.column(1).into_owned());
            c.gemm(a[1], &three, &three, a[2]);
            y.gemv_tr(a[1], &three, &three.column(0), a[2]);
            weigh(&c) + weigh(&y)
        }
        "determinant" => four.determinant() + four.full_piv_lu().determinant(),
        "solve" => weigh(&four.lu().solve(&four.row(0).transpose()).unwrap()),
        "qr" => weigh(&three.qr().q()),
        "two" => weigh(&two.svd(true, true).recompose().unwrap()),
        "three" => weigh(&three.svd(true, true).pseudo_inverse(1e-9).unwrap()),
        _ => two.singular_values().product() + three.singular_values().map(f64::exp).sum(),
    }
}

fn single(name: &str, a: M) -> f64 {
    let a: M<f32> = a.map(|it| it as f32);
    f64::from(match name {
        "cholesky" => {
            (a.tr_mul(&a) + M::identity(a.nrows(), a.nrows())).cholesky().unwrap().ln_determinant()
        }
        "determinant" => a.determinant(),
        "inverse" => weigh(&a.try_inverse().unwrap()),
        "qr" => weigh(&a.qr().q()),
        "eigenvalues" => a.symmetric_eigenvalues().map(f32::exp).sum(),
        _ => weigh(&a.svd(true, true).recompose().unwrap()),
    })
}

/// What is wrong with the derivatives of `f` at `x`.
fn faults(
    f: impl Fn(&[f64]) -> f64 + Copy,
    x: &[f64],
    expect: Expect,
    [step, tolerance]: [f64; 2],
) -> Vec<String> {
    let unit = |seed| {
        (0..x.len()).map(|at| ((at * at + seed) as f64).cos() / (x.len() as f64).sqrt()).collect()
    };
    let directions: [Vec<f64>; 2] = [2, 3].map(unit);
    let direction = &directions[0];
    let moved =
        |along: &[f64], by: f64| x.iter().zip(along).map(|(x, v)| x + by * v).collect::<Vec<_>>();
    let slope =
        |along: &Vec<f64>| (f(&moved(along, step)) - f(&moved(along, -step))) / (2.0 * step);
    let slopes = directions.each_ref().map(slope);
    let gradient = |x: &[f64]| value_and_grad(f, x);
    let curvature = || {
        let [above, below] = [step, -step].map(|by| gradient(&moved(direction, by)).1);
        above.iter().zip(below).map(|(a, b)| (a - b) / (2.0 * step)).collect()
    };
    // In another basis of a repeated value, the result is rounded differently.
    let noise = if matches!(expect, Backward | Ahead(_)) { tolerance * 1e-3 } else { 0.0 };
    let same_value = |value: f64| assert!((value - f(x)).abs() <= noise, "another value");

    let mut faults = Vec::new();
    let mut check = |mode, refusal: Option<&str>, find: &dyn Fn() -> [Vec<f64>; 2]| {
        let fault = match panic::catch_unwind(AssertUnwindSafe(find)) {
            Ok([found, expected]) => {
                let allowed = tolerance * expected.iter().fold(1.0, |most, it| it.abs().max(most));
                let agree = found.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= allowed);
                (!agree || refusal.is_some()).then(|| format!("{found:?}, not {expected:?}"))
            }
            Err(payload) => {
                let message = payload.downcast_ref::<String>().cloned().unwrap_or_default();
                let is_refusal = message.starts_with("cannot differentiate");
                (!is_refusal || !refusal.is_some_and(|it| message.contains(it))).then_some(message)
            }
        };
        faults.extend(fault.map(|fault| format!("{mode}: {fault:.300}")));
    };
    let (reverse, forward, second) = match expect {
        Right => (None, None, None),
        Once => (None, None, Some("")),
        Backward => (None, Some("repeated"), Some("")),
        Ahead(why) | Kink(why) => (Some(why), None, Some("")),
        Refused(why) => (Some(why), Some(why), Some("")),
    };
    check("reverse", reverse, &|| {
        let (value, found) = gradient(x);
        same_value(value);
        let along = |it: &Vec<f64>| it.iter().zip(&found).map(|(a, b)| a * b).sum();
        [directions.iter().map(along).collect(), slopes.to_vec()]
    });
    check("forward", forward, &|| {
        let (value, found) = jvp(f, x, direction);
        same_value(value);
        let sides = [step, -step].map(|by| (f(&moved(direction, by)) - f(x)) / by);
        let nearest = sides[usize::from((sides[1] - found).abs() < (sides[0] - found).abs())];
        [vec![found], vec![if matches!(expect, Kink(_)) { nearest } else { slopes[0] }]]
    });
    // Optimising the second derivatives of functions this large takes LLVM many minutes.
    if cfg!(debug_assertions) {
        check("twice", second, &|| {
            [hvp(f, x, direction), second.map_or_else(curvature, |_| vec![])]
        });
    }
    faults
}

fn count_faults(f: impl Fn(&str, M) -> f64 + Copy, precision: [f64; 2], rows: &[Row]) -> usize {
    let mut count = 0;
    for (row, &(names, points, expect)) in rows.iter().enumerate() {
        for (name, (at, a)) in
            names.iter().flat_map(|it| std::iter::repeat(it).zip(points.iter().enumerate()))
        {
            let f =
                move |x: &[f64]| f(black_box(name), M::from_column_slice(a.nrows(), a.ncols(), x));
            for fault in faults(f, a.as_slice(), expect, precision) {
                eprintln!("{name} at matrix {at} of row {row}, {:?}, {fault}", a.shape());
                count += 1;
            }
        }
    }
    count
}

#[rustfmt::skip]
fn count_all_faults(n: usize) -> usize {
    let (square, tall, wide) = (&ordinary(n, n), &ordinary(n + 3, n - 1), &ordinary(n - 1, n + 3));
    let (one, zero, frame) = (&M::<f64>::identity(n, n), &M::zeros(n, n), &M::<f64>::identity(n + 3, n - 1));
    let (apart, tied) = (&diagonal(n, &[3.5, 1.5, 2.0]), &diagonal(n, &[3.0, 0.5, 3.0, 2.0, 3.0]));
    let (even, triangle) = (&(M::repeat(n, n, 0.3) + one * 0.7), &(square.upper_triangle() / 4.0 + apart));
    let [singular, rounded, hollow] = &[2.0, 0.3, 0.0].map(|it| dependent(square.clone(), it));
    let (last, two_lost) = (&(apart - one * n as f64), &diagonal(n, &[0.0, 1.5, 0.0]));
    let (uneven, nilpotent) = (&(diagonal(n, &[1e-9]) * triangle), &(square - square.lower_triangle()));
    let positive = &(square * square.transpose() / n as f64 + apart);
    let (thin, large) = (&(M::<f64>::identity(6, 3) * diagonal(3, &[2.0, 3.0, 0.0])), &(ordinary(33, 33) / 4.0 + diagonal(33, &[])));
    let (pair, double) = (&diagonal(n, &[1.0, 1.0]), &diagonal(n, &[2.0, 2.0, 3.5]));
    let trailing = &(ordinary(n + 3, n - 1) * ordinary(n - 1, n));
    let mut spiral = apart.clone();
    (spiral[(0, 1)], spiral[(1, 0)]) = (-3.0, 3.0);
    let large_one = &M::<f64>::identity(33, 33);

    let mut faults = 0;
    faults += count_faults(products, FINE, &[
        (&["mul", "tr_mul", "gemm", "gemm_tr", "gemv_tr", "sygemv", "ger", "syger", "lerp", "quadform", "strides"], &[square, one, large, large_one], Right),
    ]);
    faults += count_faults(solves, FINE, &[
        (&["lower", "upper", "tr_lower", "ad_upper", "with_diag", "cholesky", "unchecked", "indefinite", "inverse"], &[positive, one, large], Right),
    ]);
    faults += count_faults(eliminations, FINE, &[
        (&["determinant", "full_determinant"], &[square, one, zero, singular, rounded, hollow, last, two_lost, uneven], Right),
        (&["lu", "full_lu"], &[&(square + apart), tall, &(wide * diagonal(n + 3, &[])), apart], Right),
        (&["solve", "full_inverse"], &[square, one, large], Right),
        (&["lu"], &[hollow], Refused("singular")),
        (&["lblt"], &[positive, last], Right),
        (&["lblt"], &[&diagonal(n, &[0.0])], Refused("singular")),
        (&["exp"], &[square, zero, nilpotent, &(nilpotent * 3.0)], Right),
    ]);
    faults += count_faults(reflections, FINE, &[
        (&["q", "r"], &[square, tall, wide, one, triangle, frame, large], Right),
        (&["solve", "inverse"], &[square, one, triangle, large], Right),
        (&["q", "r", "product"], &[singular, hollow, last], Refused("")),
        (&["leading"], &[square, singular, hollow, trailing], Right),
        (&["gram"], &[trailing], Right),
        (&["q"], &[trailing], Refused("dependent")),
        (&["pivoted"], &[square, apart], Right),
        (&["pivoted"], &[singular, last, two_lost], Refused("")),
        (&["hessenberg", "bidiagonal"], &[square], Right),
        (&["hessenberg", "bidiagonal"], &[apart, one], Refused("")),
    ]);
    faults += count_faults(eigenvalues, FINE, &[
        (&["quartic", "strain", "log_determinant"], &[positive, apart, tied, one, even], Right),
        (&["quartic"], &[zero, two_lost], Right),
        (&["lowest"], &[positive, apart, tied], Right),
        (&["lowest"], &[one, pair], Kink("treats equal")),
        (&["softest", "log", "shear"], &[positive, apart], Right),
        (&["softest", "flatness"], &[tied], Once),
        (&["stiffest", "clipped"], &[pair, &(one * 0.5 + diagonal(n, &[0.0; 3]))], Once),
        (&["softest"], &[one, even, pair], Refused("repeated eigenvalue")),
        (&["log", "root"], &[&(one * 2.0), even, tied], Backward),
        (&["root"], &[one, pair, double], Backward),
        (&["log"], &[double], Refused("repeated eigenvalue")),
        (&["shear"], &[one, pair], Ahead("repeated eigenvalue")),
        // At a triangular matrix the order of the eigenvalues jumps, so differences say nothing there.
        (&["schur"], &[positive, &ordinary(3, 3), &ordinary(4, 4).transpose()], Right),
        (&["rebuilt"], &[positive, square, apart, triangle], Right),
        (&["general", "pairs"], &[apart, triangle, square, &spiral, &(&spiral + square * 1e-11)], Right),
        (&["schur"], &[&spiral], Refused("complex")),
        (&["general"], &[tied, nilpotent], Refused("two are equal")),
    ]);
    faults += count_faults(singular_values, COARSE, &[
        (&["nuclear", "quartic", "recompose", "polar", "null", "solve", "pseudo_inverse"], &[square, tall, wide, apart], Right),
        (&["nuclear", "quartic", "polar", "pseudo_inverse"], &[one, tied, pair, frame, &frame.transpose()], Right),
        (&["recompose", "nearest", "solve"], &[one, tied, pair, frame, &frame.transpose()], Backward),
        (&["twist"], &[two_lost], Refused("")),
        (&["corner"], &[thin], Refused("")),
        (&["null", "solve", "pseudo_inverse"], &[thin], Once),
        (&["nuclear", "recompose"], &[thin, last], Refused("zero")),
    ]);
    faults += count_faults(fixed, COARSE, &[
        (&["gemm", "determinant", "solve", "qr", "two", "three", "values"], &[square, apart, triangle], Right),
        (&["gemm", "determinant", "solve", "qr", "values"], &[one], Right),
        (&["determinant"], &[singular, rounded, two_lost, zero], Right),
        (&["two", "three"], &[one], Backward),
        (&["qr"], &[hollow], Refused("")),
    ]);
    faults += count_faults(single, SINGLE, &[
        (&["cholesky", "determinant", "inverse", "qr", "eigenvalues", "svd"], &[triangle, apart], Right),
        (&["determinant", "eigenvalues"], &[singular, even], Right),
        (&["svd"], &[one, pair], Backward),
    ]);
    faults
}

pub fn main() {
    panic::set_hook(Box::new(|_| {}));
    // Small matrices go through nalgebra's own loops wherever those are right.
    let faults = count_all_faults(5) + count_all_faults(12);
    drop(panic::take_hook());
    assert_eq!(faults, 0);
}
