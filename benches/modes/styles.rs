//! The gradient of one computation in each of the styles that it is written in, checked against finite
//! differences and timed against the same style's objective.

use std::cell::RefCell;
use std::hint::black_box;

use super::kernel::STYLES;
use crate::harness::measure_program;

/// A style's name, and the function that sets it up.
pub type Style = (&'static str, fn() -> Case);

/// Given a shadow, adds the gradient into it. Returns the objective's value either way.
type Evaluate = dyn Fn(&[f64], Option<&mut [f64]>) -> f64;

/// A point, and an objective and its gradient to evaluate there.
pub struct Case {
    x: Vec<f64>,
    evaluate: Box<Evaluate>,
}

impl Case {
    /// For functions that take their data by shared reference.
    pub fn new<D: 'static>(
        problem: (Vec<f64>, D),
        objective: impl Fn(&[f64], &D) -> f64 + 'static,
        gradient: impl Fn(&[f64], &mut [f64], &D, f64) -> f64 + 'static,
    ) -> Case {
        Case::with_state(
            problem,
            move |x, data| objective(x, data),
            move |x, dx, data, seed| gradient(x, dx, data, seed),
        )
    }

    /// For functions that write to memory which outlives the call. The gradient's last argument is the seed.
    pub fn with_state<S: 'static>(
        (x, state): (Vec<f64>, S),
        objective: impl Fn(&[f64], &mut S) -> f64 + 'static,
        gradient: impl Fn(&[f64], &mut [f64], &mut S, f64) -> f64 + 'static,
    ) -> Case {
        let state = RefCell::new(black_box(state));
        let evaluate = move |x: &[f64], dx: Option<&mut [f64]>| match dx {
            None => objective(black_box(x), &mut state.borrow_mut()),
            Some(dx) => gradient(black_box(x), dx, &mut state.borrow_mut(), black_box(1.0)),
        };
        Case { x, evaluate: Box::new(evaluate) }
    }
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// A smooth step from -1 to 1.
pub fn squash(value: f64) -> f64 {
    value / (1.0 + value * value).sqrt()
}

/// The task's name is followed by the style's. Each style has one size.
pub fn perform(task: &str, _large: bool) -> Vec<f64> {
    let (task, name) = task.split_once(' ').expect("no style is named");
    let (_, setup) = STYLES.iter().find(|style| style.0 == name).expect("unknown style");
    let Case { x, evaluate } = setup();
    measure_program(task, &x, &|x| evaluate(x, None), &|dx| evaluate(&x, Some(dx)))
}
