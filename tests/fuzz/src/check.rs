//! Judges what a compiled program printed.

use crate::oracle::Expected;

const CALLS: [&str; 3] = ["reverse", "second reverse", "forward"];

/// The harness's output.
pub struct Observed(pub String);

impl Observed {
    fn numbers(&self, label: &str, count: usize) -> Result<Vec<f64>, String> {
        let list = self.0.lines().find_map(|line| line.strip_prefix(label)?.strip_prefix(": ["));
        let parse =
            |list: &str| list.strip_suffix(']')?.split(", ").map(|it| it.parse().ok()).collect();
        let numbers = list.and_then(parse).filter(|numbers: &Vec<f64>| numbers.len() == count);
        numbers.ok_or_else(|| format!("no {label} of length {count} in:\n{}", self.0))
    }

    /// Compares with the oracle, and the modes with each other.
    pub fn check(&self, expected: &Expected) -> Result<(), String> {
        let primal = self.numbers("primal values", expected.values.len())?;
        let is_near = |(got, (want, noise)): (&f64, &(f64, f64))| (got - want).abs() <= *noise;
        if !primal.iter().zip(&expected.values).all(is_near) {
            return Err(format!(
                "`f` itself gives {primal:?}\nthe oracle gives {:?}",
                expected.values
            ));
        }
        for call in CALLS {
            let values = self.numbers(&format!("{call} values"), primal.len())?;
            let is_same = |((got, want), (_, noise)): ((&f64, &f64), &(f64, f64))| {
                got.to_bits() == want.to_bits() || (got - want).abs() < *noise
            };
            if !values.iter().zip(&primal).zip(&expected.values).all(is_same) {
                return Err(format!("wrong {call} values: {values:?}\n`f` gives {primal:?}"));
            }
            self.compare(call, "the oracle", &expected.gradient, expected)?;
        }
        self.compare("reverse", "forward mode", &self.gradient("forward", expected)?, expected)
    }

    /// Compares with the same program as built in another way.
    pub fn check_against(
        &self,
        other: &Observed,
        name: &str,
        expected: &Expected,
    ) -> Result<(), String> {
        CALLS.iter().try_for_each(|call| {
            self.compare(call, name, &other.gradient(call, expected)?, expected)
        })
    }

    fn gradient(&self, call: &str, expected: &Expected) -> Result<Vec<f64>, String> {
        self.numbers(&format!("{call} gradient"), expected.gradient.len())
    }

    fn compare(
        &self,
        call: &str,
        name: &str,
        want: &[f64],
        expected: &Expected,
    ) -> Result<(), String> {
        let (got, tolerance) = (self.gradient(call, expected)?, expected.tolerance);
        if got.iter().zip(want).all(|(got, want)| (got - want).abs() <= tolerance) {
            return Ok(());
        }
        Err(format!(
            "wrong {call} gradient: {got:?}\n{name} gives {want:?}, within {tolerance:.1e}"
        ))
    }
}

#[cfg(test)]
#[path = "../embedded/harness.rs"]
mod harness;

#[cfg(test)]
mod tests {
    use super::harness::{Case, Forward, Reverse};
    use super::*;
    use crate::ast::{Buffer, Expr, Function, Int, Program, Work};
    use crate::oracle;

    const X: &[f64] = &[0.7, -1.3];
    const FORWARD: Forward = |x, dx, _, _| (x[0] * x[1], dx[0] * x[1] + x[0] * dx[1]);
    const REVERSE: Reverse = |x, dx, _, _, seed| {
        dx[0] += seed * x[1];
        dx[1] += seed * x[0];
        x[0] * x[1]
    };

    fn expected() -> Expected {
        let x = |index| Expr::Load(Buffer::Input, Int::Literal(index));
        let entry = Function { is_never_inlined: false, body: Vec::new(), result: x(0) * x(1) };
        oracle::expect(&Program { x: X.to_vec(), work: Work::Local, helpers: Vec::new(), entry })
            .unwrap()
    }

    fn observe(reverse: Reverse, forward: Forward) -> Observed {
        Observed(
            Case { x: X, w: &[], weights: &[], primal: |x, _| x[0] * x[1], reverse, forward }
                .observe(),
        )
    }

    fn assert_caught(reverse: Reverse, forward: Forward, complaint: &str) {
        let message = observe(reverse, forward).check(&expected()).unwrap_err();
        assert!(message.starts_with(complaint), "{message}");
    }

    #[test]
    fn right_derivatives_pass() {
        assert_eq!(observe(REVERSE, FORWARD).check(&expected()), Ok(()));
    }

    #[test]
    fn a_wrong_reverse_mode_is_caught() {
        let slightly_off: Reverse =
            |x, dx, w, dw, seed| REVERSE(x, dx, w, dw, seed * (1.0 + 1e-10));
        let ignores_the_seed: Reverse = |x, dx, w, dw, _| REVERSE(x, dx, w, dw, 1.0);
        let not_a_number: Reverse = |x, dx, w, dw, _| REVERSE(x, dx, w, dw, f64::NAN);
        let overwrites: Reverse = |x, dx, w, dw, seed| {
            dx.fill(0.0);
            REVERSE(x, dx, w, dw, seed)
        };
        for wrong in [slightly_off, ignores_the_seed, not_a_number, overwrites] {
            assert_caught(wrong, FORWARD, "wrong reverse gradient");
            let right = observe(REVERSE, FORWARD);
            assert!(
                observe(wrong, FORWARD)
                    .check_against(&right, "another build", &expected())
                    .is_err()
            );
        }
        assert_caught(
            |x, dx, w, dw, seed| REVERSE(x, dx, w, dw, seed.abs()),
            FORWARD,
            "wrong second reverse gradient",
        );
    }

    #[test]
    fn a_wrong_tangent_is_caught() {
        assert_caught(REVERSE, |x, dx, _, _| (x[0] * x[1], dx[0] * x[1]), "wrong forward gradient");
    }

    #[test]
    fn a_value_that_is_off_by_one_bit_is_caught() {
        assert_caught(
            |x, dx, w, dw, seed| REVERSE(x, dx, w, dw, seed).next_up(),
            FORWARD,
            "wrong reverse values",
        );
    }

    #[test]
    fn silence_is_caught() {
        assert!(Observed(String::new()).check(&expected()).is_err());
    }
}
