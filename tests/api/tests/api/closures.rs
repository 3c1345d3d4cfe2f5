//! The functions that take closures.

use std::cell::Cell;

use autodiff::{check_gradient, grad, jacobian, jvp, stop_gradient, value_and_grad};

#[test]
fn gradient_has_the_type_of_the_input() {
    let of_slice: Vec<f64> = grad(|x: &[f64]| x[0] * x[1], &[2.0, 3.0][..]);
    assert_eq!(of_slice, [3.0, 2.0]);
    assert_eq!(grad(|x: &f32| x * x, &3.0), 6.0);
    let product = |(a, b): &(f64, Vec<f32>)| a * f64::from(b[0]);
    assert_eq!(value_and_grad(product, &(2.0, vec![3.0])), (6.0, (3.0, vec![2.0])));
}

#[test]
fn captures_are_constant() {
    let x = vec![2.0, 3.0];
    assert_eq!(grad(|y: &Vec<f64>| y[0] * x[0] + x[1], &x), [2.0, 0.0]);
    let owned = x.clone();
    assert_eq!(grad(move |y: &f64| y * owned[1], &1.0), 3.0);
}

#[test]
fn directional_derivative_of_any_result() {
    let f = |x: &[f64]| (x.iter().map(|v| v * v).collect::<Vec<_>>(), x.len());
    assert_eq!(jvp(f, &[2.0, 3.0][..], &[1.0, 10.0]), ((vec![4.0, 9.0], 2), (vec![4.0, 60.0], 2)));
}

#[test]
fn jacobian_takes_the_shorter_way() {
    let calls = Cell::new(0);
    let f = |x: &[f64]| {
        calls.set(calls.get() + 1);
        vec![x.iter().product(), x[0] * x[0], 1.0]
    };
    let wide = jacobian(f, &[1.0, 2.0, 3.0, 4.0]);
    assert_eq!((wide.rows(), wide.columns(), calls.replace(0)), (3, 4, 2));
    assert_eq!(
        [&wide[0], &wide[1], &wide[2]],
        [[24.0, 12.0, 8.0, 6.0], [2.0, 0.0, 0.0, 0.0], [0.0; 4]]
    );

    let tall = jacobian(f, &[2.0, 3.0]);
    assert_eq!(format!("{tall:?}"), "[[3.0, 2.0], [4.0, 0.0], [0.0, 0.0]]");
    assert_eq!(calls.get(), 2);
}

#[test]
fn jacobian_of_several_batches() {
    for (rows, columns, batches) in [(6, 9, 2), (9, 9, 3)] {
        let calls = Cell::new(0);
        let f = |x: &[f64]| {
            calls.set(calls.get() + 1);
            (0..rows).map(|row| x[row] * x[columns - 1] + x[0]).collect()
        };
        let x: Vec<f64> = (0..columns).map(|column| column as f64 + 2.0).collect();
        let matrix = jacobian(f, &x);
        assert_eq!(calls.get(), 1 + batches);
        for row in 0..rows {
            let mut expected = vec![0.0; columns];
            expected[row] += x[columns - 1];
            expected[columns - 1] += x[row];
            expected[0] += 1.0;
            assert_eq!(matrix[row], expected);
        }
    }
}

#[test]
fn empty_jacobians_keep_their_other_dimension() {
    let f = |x: &[f64]| vec![1.0; 2 - x.len()];
    let (no_inputs, no_outputs) = (jacobian(f, &[]), jacobian(f, &[1.0, 2.0]));
    assert_eq!((no_inputs.rows(), no_inputs.columns()), (2, 0));
    assert_eq!((no_outputs.rows(), no_outputs.columns()), (0, 2));
}

#[test]
fn stopped_gradient() {
    assert_eq!(stop_gradient(vec![1.0, 2.0]), [1.0, 2.0]);
    let scalar = |x: &f32| x * stop_gradient(*x);
    assert_eq!((grad(scalar, &3.0), jvp(scalar, &3.0, &1.0)), (3.0, (9.0, 3.0)));
    let vector = |x: &[f64]| x[0] * stop_gradient(x.to_vec())[1];
    assert_eq!(grad(vector, &[2.0, 3.0][..]), [3.0, 0.0]);
    assert_eq!(jvp(vector, &[2.0, 3.0][..], &[1.0, 1.0]), (6.0, 3.0));
}

#[test]
fn right_gradients_pass_the_check() {
    let awkward = |x: &[f64]| x[0].ln() + x[1].powi(3) + (1e3 * x[2]).sin() + x[3] * 1e-9;
    assert_eq!(check_gradient(awkward, &[1e-7, 0.0, 0.3, 1e9][..]), Ok(()));
    assert_eq!(check_gradient(|x: &f64| x.powi(3), &0.0), Ok(()));
    let mixed = |(a, b): &(f32, Vec<f64>)| f64::from(a.exp()) * b[0].cos();
    assert_eq!(check_gradient(mixed, &(0.5, vec![0.25])), Ok(()));
}

#[test]
fn check_names_the_worst_entry() {
    let f = |x: &[f64]| x[0] + 1e-3 * stop_gradient(x[0]) + x[1] + stop_gradient(x[1]) + x[2];
    let worst = check_gradient(f, &[1.0, 1e-300, 3.0][..]).unwrap_err();
    assert!((worst.finite_difference - 2.0).abs() < 1e-6);
    let message = worst.to_string();
    let start = "entry 1 of the gradient is 1.0 in reverse mode and 1.0 in forward mode, but ";
    assert!(message.starts_with(start) && message.ends_with("by finite differences"), "{message}");
}

#[test]
fn check_rejects_what_is_not_finite() {
    let root = |x: &f64| x.sqrt();
    assert_eq!(check_gradient(root, &0.0).unwrap_err().reverse, f64::INFINITY);
    assert!(check_gradient(root, &-1.0).unwrap_err().reverse.is_nan());
}

fn bisected_root(a: f64) -> f64 {
    let (mut low, mut high) = (0.0, 4.0);
    // Enough decisions before the bisection that the first pair of traces cannot hold them all.
    let below = (0..10_000).filter(|&step| f64::from(step) < 1e5 * a).count();
    for _ in 0..below.min(60) {
        let middle = 0.5 * (low + high);
        if middle * middle > a { high = middle } else { low = middle }
    }
    low
}
const BISECTION_LINE: u32 = line!() - 4;

#[test]
fn check_names_the_branch_that_differs_and_the_line_that_leads_there() {
    let (worst, line) = (check_gradient(|a: &f64| bisected_root(*a), &2.0).unwrap_err(), line!());
    let place = format!("{0}:{BISECTION_LINE}, reached from {0}:{line}", file!());
    assert_eq!((worst.another_path, worst.not_finite), (Some(&*place), None));
    assert!(worst.to_string().contains(&format!("takes another path, first at {place}\n")));
}

#[test]
fn check_names_the_first_line_without_a_finite_derivative() {
    let length = |x: &[f64]| {
        let squared = x[0] * x[0] + x[1];
        2.0 * squared.sqrt()
    };
    let place = format!("{}:{}", file!(), line!() - 2);
    let worst = check_gradient(length, &[0.0, 0.0][..]).unwrap_err();
    assert_eq!((worst.entry, worst.not_finite), (1, Some(&*place)));
    assert!(worst.to_string().contains(&format!("NaN or infinite at {place}\n")));
}
