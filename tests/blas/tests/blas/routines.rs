//! Every routine under every name, with random arguments, against finite differences of the library.

use autodiff::{autodiff, grad, hvp, jvp};

use crate::calls::{c_f32, c_f64, fortran_f32, fortran_f64};
use crate::case::{Case, ROUTINES, Random};

const SMALL: usize = 150;
const LARGE: usize = 2;

/// Gives each case with its array, and a direction in which to move that.
fn for_each_case(has_layouts: bool, check: impl Fn(&Case, &[f64], &[f64])) {
    let random = &mut Random(1);
    for routine in ROUTINES {
        for number in 0..SMALL + LARGE {
            let is_row_major = has_layouts && number % 2 == 1;
            let (case, array) = Case::random(routine, is_row_major, number >= SMALL, random);
            check(&case, &array, &random.numbers(array.len()));
        }
    }
}

fn differences(f: impl Fn(&[f64]) -> Vec<f64>, x: &[f64], direction: &[f64]) -> Vec<f64> {
    const STEP: f64 = 1e-7;
    let moved = |step: f64| f(&Vec::from_iter(x.iter().zip(direction).map(|(x, d)| x + step * d)));
    moved(STEP)
        .iter()
        .zip(moved(-STEP))
        .map(|(above, below)| (above - below) / STEP / 2.0)
        .collect()
}

#[track_caller]
fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64, case: &Case) {
    let size = expected.iter().fold(1.0, |size: f64, it| size.max(it.abs()));
    assert_eq!(actual.len(), expected.len());
    for (at, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        let is_close = (actual - expected).abs() <= tolerance * size;
        assert!(is_close, "entry {at} is {actual}, not {expected}, in {case:?}");
    }
}

/// Weighs each float differently, and has a second derivative.
fn loss<T: Copy + Into<f64>>(array: Vec<T>) -> f64 {
    let mut sum = 0.0;
    for (at, &entry) in array.iter().enumerate() {
        sum += entry.into() * (entry.into() / 8.0 + (at % 7) as f64 - 2.5);
    }
    sum
}

/// Compares the gradient of the loss with the differences of the array along one direction.
#[track_caller]
fn assert_gradient(gradient: &[f64], x: &[f64], direction: &[f64], tolerance: f64, case: &Case) {
    let (y, dy) = (c_f64(x, case), differences(|x| c_f64(x, case), x, direction));
    let term = |at: usize| dy[at] * (y[at] / 4.0 + (at % 7) as f64 - 2.5);
    let slope = gradient.iter().zip(direction).map(|(g, d)| g * d).sum();
    let tolerance = tolerance * (x.len() as f64).sqrt();
    assert_close(&[slope], &[(0..y.len()).map(term).sum()], tolerance, case);
}

fn narrow(numbers: &[f64]) -> Vec<f32> {
    numbers.iter().map(|&it| it as f32).collect()
}

fn widen(numbers: &[f32]) -> Vec<f64> {
    numbers.iter().map(|&it| it.into()).collect()
}

#[test]
fn fortran_to_second_order() {
    for_each_case(false, |case, x, direction| {
        let f = |x: &[f64]| loss(fortran_f64(x, case));
        let gradient = |x: &[f64]| grad(f, x);
        assert_gradient(&gradient(x), x, direction, 1e-6, case);
        assert_close(&hvp(f, x, direction), &differences(gradient, x, direction), 1e-5, case);
    });
}

#[test]
fn c_forward_with_the_librarys_values() {
    for_each_case(true, |case, x, direction| {
        let (value, tangent) = jvp(|x: &[f64]| c_f64(x, case), x, direction);
        assert_close(&value, &c_f64(x, case), 0.0, case);
        assert_close(&tangent, &differences(|x| c_f64(x, case), x, direction), 1e-6, case);
    });
}

#[test]
fn c_in_a_reverse_batch_of_f32() {
    #[autodiff(gradients, Reverse, 2, Duplicated, Const, Active)]
    fn f(x: &[f32], case: &Case) -> f64 {
        loss(c_f32(x, case))
    }

    for_each_case(true, |case, x, direction| {
        let (single, mut first, mut second) = (narrow(x), vec![0.0; x.len()], vec![0.0; x.len()]);
        let value = gradients(&single, &mut first, &mut second, case, [1.0, -2.0]);
        assert_close(&[value], &[f(&single, case)], 0.0, case);
        assert_gradient(&widen(&first), x, direction, 1e-4, case);
        let second = Vec::from_iter(second.iter().map(|&it| f64::from(it) / -2.0));
        assert_close(&second, &widen(&first), 1e-6, case);
    });
}

#[test]
fn fortran_in_a_forward_batch_of_f32() {
    #[autodiff(tangents, Forward, 2, Dual, Const, Dual)]
    fn f(x: &[f32], case: &Case) -> Vec<f32> {
        fortran_f32(x, case)
    }

    for_each_case(false, |case, x, direction| {
        let other = Vec::from_iter(direction.iter().rev().copied());
        let [value, first, second] =
            tangents(&narrow(x), &narrow(direction), &narrow(&other), case);
        assert_close(&widen(&value), &widen(&f(&narrow(x), case)), 0.0, case);
        for (tangent, direction) in [(first, direction), (second, &other)] {
            let expected = differences(|x| fortran_f64(x, case), x, direction);
            assert_close(&widen(&tangent), &expected, 1e-4, case);
        }
    });
}
