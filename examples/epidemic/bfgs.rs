//! The BFGS method in two dimensions, which needs few gradients.

use std::array::from_fn;

type Vector = [f64; 2];

const MOST_ITERATIONS: usize = 30;
const FLAT: f64 = 1e-8;

fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}

pub fn minimise(
    f: impl Fn(&Vector) -> f64,
    value_and_gradient: impl Fn(&Vector) -> (f64, Vector),
    mut x: Vector,
) -> Vector {
    let mut inverse_hessian = [[1.0, 0.0], [0.0, 1.0]];
    let (mut value, mut gradient) = value_and_gradient(&x);
    println!("iteration  value");
    for iteration in 0..MOST_ITERATIONS {
        println!("{iteration:9}  {value:.3e}");
        if dot(gradient, gradient).sqrt() < FLAT {
            break;
        }
        let direction = inverse_hessian.map(|row| -dot(row, gradient));
        let after = |step: Vector| from_fn(|i| x[i] + step[i]);
        let descends = |&step: &Vector| f(&after(step)) < value + 0.1 * dot(step, gradient);
        let mut steps = (0..30).map(|halvings| direction.map(|d| d * 0.5_f64.powi(halvings)));
        let Some(step) = steps.find(descends) else { break };

        let before = gradient;
        x = after(step);
        (value, gradient) = value_and_gradient(&x);
        update(&mut inverse_hessian, step, from_fn(|i| gradient[i] - before[i]));
    }
    x
}

/// Takes in that the gradient changed by `change` over `step`.
fn update(inverse_hessian: &mut [Vector; 2], step: Vector, change: Vector) {
    let curvature = dot(step, change);
    if curvature > 0.0 {
        let predicted = inverse_hessian.map(|row| dot(row, change));
        let stretch = 1.0 + dot(change, predicted) / curvature;
        let correction = |i: usize, j: usize| {
            stretch * step[i] * step[j] - predicted[i] * step[j] - step[i] * predicted[j]
        };
        *inverse_hessian =
            from_fn(|i| from_fn(|j| inverse_hessian[i][j] + correction(i, j) / curvature));
    }
}
