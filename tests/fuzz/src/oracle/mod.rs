//! Interprets a program over dual numbers. It shares nothing with the engine, not even a compiler.

mod dual;
mod edits;
mod expressions;
mod frame;
mod outcome;
mod statements;

use crate::ast::{Binary, Modes, Program, Width, Work};
use dual::Dual;
use outcome::{Outcome, require};
use statements::{Arguments, run};

/// The statements that a program may run.
const FUEL: usize = 3000;
/// Covers the rounding of long sums, which the bounds count only once.
const SAFETY: f64 = 64.0;
/// Covers adding to a shadow that is not zero.
const SMALLEST_TOLERANCE: f64 = 1e-12;

#[derive(Clone, Debug)]
pub struct Expected {
    /// The result and then the final `w`, each with its tolerance.
    pub values: Vec<(f64, f64)>,
    pub modes: Modes,
    /// For a second derivative, the gradient of the slope along `DIRECTION`.
    pub gradient: Vec<f64>,
    pub tolerance: f64,
}

pub fn expect(program: &Program) -> Outcome<Expected> {
    let length = program.x.len();
    let inputs = |values: &[f64], first: usize| -> Vec<Dual> {
        values.iter().zip(first..).map(|(&value, index)| Dual::input(value, index)).collect()
    };
    let x = inputs(&program.x, 0);
    let w = match program.work {
        Work::Local => vec![Dual::constant(0.0); length],
        Work::ConstScratch => program.initial_work().into_iter().map(Dual::constant).collect(),
        Work::Differentiated => inputs(&program.initial_work(), length),
    };
    let (arguments, mut fuel) = (Arguments { a: x[0], x, w, depth: 0 }, FUEL);
    let (result, w) = run(&program.entry, program, &mut fuel, arguments)?;

    let (weights, mut objective) = (program.weights(), result);
    for (entry, &weight) in w.iter().zip(&weights) {
        let term = entry.binary(Binary::Mul, Dual::constant(weight), Width::Double)?;
        objective = objective.binary(Binary::Add, term, Width::Double)?;
    }
    let outputs = [&result].into_iter().chain(&w[..program.initial_work().len()]);
    let values: Vec<_> = outputs.map(|output| (output.value, SAFETY * output.noise)).collect();
    let (gradient, error) = match program.modes {
        Modes::First { .. } => (&objective.partials[..length + weights.len()], objective.error),
        Modes::Second(_) => (&objective.second.product[..length], objective.second.error),
    };
    let (gradient, tolerance) = (gradient.to_vec(), SAFETY * error + SMALLEST_TOLERANCE);
    let largest = gradient.iter().fold(1e-3, |largest: f64, entry| largest.max(entry.abs()));
    require(values.iter().all(|(value, noise)| value.is_finite() && *noise < 1e-2))?;
    require(objective.value.is_finite() && gradient.iter().all(|entry| entry.abs() < 1e6))?;
    require(tolerance < 1e-3 * largest)?;
    Ok(Expected { values, modes: program.modes, gradient, tolerance })
}

#[cfg(test)]
mod tests {
    use crate::ast::{Buffer, DIRECTION, Expr, Fold, Modes, Program, Reduction, Scalar, Slice};
    use crate::{generate, print};

    #[test]
    fn only_a_parallel_sum_may_round_in_another_order() {
        let sum = Expr::Fold(Box::new(Fold {
            over: Slice::Whole(Buffer::Input),
            partner: None,
            is_reversed: false,
            filter: None,
            term: Expr::Scalar(Scalar::P),
            reduction: Reduction::Sum,
        }));
        let serial =
            Program::new(vec![0.1, 0.2, 0.3], sum, Modes::First { reverse: 1, forward: 0 });
        let allows = |is_parallel| {
            let expected = super::expect(&Program { is_parallel, ..serial.clone() });
            expected.is_ok_and(|it| (it.values[0].0 - (0.1 + (0.2 + 0.3))).abs() <= it.values[0].1)
        };
        assert_eq!([false, true].map(allows), [false, true]);
    }

    #[test]
    fn second_derivatives_agree_with_differences_of_gradients() {
        const STEP: f64 = 1e-6;
        let mut compared = 0;
        for program in (0..700).filter(|seed| seed % 10 == 9).map(generate::program) {
            // Differences cannot resolve an `f32`, and do see through a text.
            if ["f32", "format!"].iter().any(|word| print::program(&program).contains(word)) {
                continue;
            }
            let at = |modes, step: f64| {
                let off_kinks =
                    program.x.iter().zip(1..).map(|(x, k)| x + 0.01 * f64::from(k).sqrt());
                let x = off_kinks.zip(DIRECTION).map(|(x, v)| x + step * v).collect();
                super::expect(&Program { x, modes, ..program.clone() }).map(|it| it.gradient)
            };
            let first = Modes::First { reverse: 1, forward: 0 };
            let results = (at(program.modes, 0.0), at(first, STEP), at(first, -STEP));
            let (Ok(product), Ok(ahead), Ok(behind)) = results else { continue };
            for (entry, (ahead, behind)) in product.iter().zip(ahead.iter().zip(behind)) {
                let error = (entry - (ahead - behind) / (2.0 * STEP)).abs();
                assert!(error < 1e-5 * (1.0 + entry.abs()), "{}", print::program(&program));
            }
            compared += 1;
        }
        assert!(compared > 15, "only {compared} programs were compared");
    }
}
