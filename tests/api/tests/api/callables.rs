//! Closures that change or use up what they capture, that fail, or that give more than a value.

use std::error::Error;
use std::hint::black_box;
use std::rc::Rc;

use autodiff::{
    Differentiable, check_gradient, grad, hessian, hvp, jacobian, jacobian_of, jvp,
    try_value_and_grad, value_and_grad_with, vjp,
};

use crate::panic_message;

const X: &[f64] = &[2.0, 3.0];

/// Overwrites and frees the weights that its derivative needs.
fn once(alive: &Rc<()>) -> impl FnOnce(&[f64]) -> f64 + use<> {
    let (mut weights, alive) = (black_box(vec![5.0, 7.0]), alive.clone());
    move |x| {
        let value = weights.iter().zip(x).map(|(w, x)| w * x * x).sum();
        weights.fill(f64::NAN);
        drop(black_box((weights, alive)));
        value
    }
}

#[test]
fn a_closure_may_use_up_what_it_captures() {
    let alive = Rc::new(());
    assert_eq!(grad(once(&alive), X), [20.0, 42.0]);
    assert_eq!(jvp(once(&alive), X, &[1.0, 0.0]), (83.0, 20.0));
    assert_eq!(hvp(once(&alive), X, &[1.0, 1.0]), [10.0, 14.0]);
    let (_, pullback) = vjp(once(&alive), X);
    assert_eq!(Rc::strong_count(&alive), 1);
    assert_eq!([pullback(&1.0), pullback(&2.0)], [[20.0, 42.0], [40.0, 84.0]]);
}

#[test]
fn a_closure_may_work_in_what_it_captures() {
    let (mut calls, mut scratch) = (0, Vec::new());
    let mut f = |x: &[f64]| {
        calls += 1;
        scratch.clear();
        scratch.extend(x.iter().map(|v| v * v));
        black_box(&scratch).iter().product::<f64>()
    };
    assert_eq!(check_gradient(&mut f, X), Ok(()));
    assert_eq!(hessian(&mut f, X).as_slice(), [18.0, 24.0, 24.0, 8.0]);
    assert_eq!(jacobian(|x| vec![f(x)], X).as_slice(), [36.0, 24.0]);
    assert_eq!(scratch, [4.0, 9.0]);
    assert!(calls > 3);

    let mut calls = 0;
    let cubes = |x: &[f64]| {
        calls += 1;
        x.iter().map(|v| v.powi(3)).sum()
    };
    assert_eq!((hessian(cubes, &[1.0; 9])[8][8], calls), (6.0, 3));
}

#[test]
fn other_outputs_keep_their_final_values() {
    let f = |x: &[f64]| {
        let mut state = x.to_vec();
        for _ in 0..black_box(3) {
            (0..2).for_each(|i| state[i] *= state[1 - i]);
        }
        (state[0] as f32, (state, String::from("done")))
    };
    let ((value, (state, note)), gradient) = value_and_grad_with(f, &[1.0, 2.0][..]);
    assert_eq!((value, &note[..]), (256.0, "done"));
    assert_eq!((state, gradient), (vec![256.0, 8192.0], vec![1280.0, 1024.0]));
}

#[test]
fn an_error_takes_the_place_of_the_gradient() {
    fn loss(x: &[f64], scale: &str) -> Result<f64, Box<dyn Error>> {
        let product = x[0] * x[1] * scale.parse::<f64>()?;
        if product < 0.0 { Err(format!("{product} is negative").into()) } else { Ok(product) }
    }
    let run = |scale| try_value_and_grad(|x| loss(x, scale), X).map_err(|error| error.to_string());
    assert_eq!(run("2"), Ok((12.0, vec![6.0, 4.0])));
    assert_eq!(run("-1"), Err("-6 is negative".into()));
    assert_eq!(run("two"), Err("invalid float literal".into()));
}

#[derive(Differentiable)]
struct Arm {
    scale: f32,
    name: String,
    joints: Vec<f64>,
}

#[test]
fn a_jacobian_counts_floats_in_the_order_of_fields() {
    let arm = Arm { scale: 2.0, name: "left".into(), joints: vec![3.0, 5.0] };
    let wide = jacobian_of(|it: &Arm| (it.joints[0] * it.joints[1], it.scale * it.scale), &arm);
    assert_eq!(wide.as_slice(), [0.0, 5.0, 3.0, 4.0, 0.0, 0.0]);
    assert_eq!(jacobian_of(|(a, b)| [a * b], &(2.0_f64, 3.0_f64)).as_slice(), [3.0, 2.0]);
    // rustc may move the array to the front.
    let pairs = [(2.0, [3.0, 5.0]); 2];
    let m = jacobian_of(|it: &[(f64, [f64; 2]); 2]| it[1].0 * it[0].1[1], &pairs);
    assert_eq!(m.as_slice(), [0.0, 0.0, 2.0, 5.0, 0.0, 0.0]);
    let spread = |x: &[f32; 2]| Arm {
        scale: x[1],
        name: String::new(),
        joints: vec![f64::from(x[0] * x[1]); 2],
    };
    assert_eq!(jacobian_of(spread, &[2.0, 3.0]).as_slice(), [0.0, 1.0, 3.0, 2.0, 3.0, 2.0]);

    let mut calls = 0;
    let fickle = |x: &f64| {
        calls += 1;
        (vec![*x; calls], vec![*x; 3 - calls])
    };
    assert_eq!(
        panic_message(|| jacobian_of(fickle, &1.0)),
        "`jacobian`: `f` gave results of two shapes"
    );
}

#[test]
fn a_jacobian_on_slices_infers_its_types() {
    let (vector, shared) = (vec![0.0; 2], Rc::<[f64]>::from([0.0; 2]));
    assert_eq!(jacobian(|x| x.iter().map(|v| v.sin()).collect(), &[0.0, 0.0])[1], [0.0, 1.0]);
    assert_eq!(jacobian(|x| vec![x[1].sin()], vector.as_ref())[0], [0.0, 1.0]);
    assert_eq!(jacobian(|x| vec![x.iter().sum()], &[]).columns(), 0);
    let copy = |x: &[f64]| x.to_vec();
    #[expect(clippy::needless_borrow, reason = "the released signature takes it")]
    for matrix in [jacobian(copy, &vector), jacobian(copy, &shared), jacobian(copy, &&vector[..])] {
        assert_eq!(matrix[1], [0.0, 1.0]);
    }
}
