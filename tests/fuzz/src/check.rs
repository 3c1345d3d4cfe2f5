//! Judges what a compiled program printed.

use crate::ast::Modes;
use crate::oracle::Expected;

/// The labels of the harness's calls.
fn calls(modes: Modes) -> &'static [&'static str] {
    match modes {
        Modes::First { forward: 0, .. } => &["reverse", "second reverse"],
        Modes::First { reverse: 0, .. } => &["forward"],
        Modes::First { .. } => &["reverse", "second reverse", "forward"],
        Modes::Second(_) => &["nested"],
    }
}

/// The harness's output.
pub struct Observed(pub String);

impl Observed {
    /// The numbers on each line with this label. There is at least one such line.
    fn lists(&self, label: &str, count: usize) -> Result<Vec<Vec<f64>>, String> {
        let lines = self.0.lines().filter_map(|line| line.strip_prefix(label)?.strip_prefix(": ["));
        let parse = |list: &str| {
            let numbers: Option<Vec<f64>> =
                list.strip_suffix(']')?.split(", ").map(|it| it.parse().ok()).collect();
            numbers.filter(|numbers| numbers.len() == count)
        };
        let lists = lines.map(parse).collect::<Option<Vec<_>>>().filter(|lists| !lists.is_empty());
        lists.ok_or_else(|| format!("no {label} of length {count} in:\n{}", self.0))
    }

    fn numbers(&self, label: &str, count: usize) -> Result<Vec<f64>, String> {
        Ok(self.lists(label, count)?.swap_remove(0))
    }

    /// Compares a call's values with the oracle's and, if `f` was called plainly, with those.
    fn check_values(&self, call: &str, expected: &Expected) -> Result<(), String> {
        let values = self.numbers(&format!("{call} values"), expected.values.len())?;
        if let Ok(primal) = self.numbers("primal values", values.len()) {
            let is_same = |((got, want), (_, noise)): ((&f64, &f64), &(f64, f64))| {
                got.to_bits() == want.to_bits() || (got - want).abs() < *noise
            };
            if !values.iter().zip(&primal).zip(&expected.values).all(is_same) {
                return Err(format!("wrong {call} values: {values:?}\n`f` gives {primal:?}"));
            }
        }
        let is_near = |(got, (want, noise)): (&f64, &(f64, f64))| (got - want).abs() <= *noise;
        if !values.iter().zip(&expected.values).all(is_near) {
            let wanted = &expected.values;
            return Err(format!("wrong {call} values: {values:?}\nthe oracle gives {wanted:?}"));
        }
        Ok(())
    }

    /// Compares with the oracle, and the modes with each other.
    pub fn check(&self, expected: &Expected) -> Result<(), String> {
        if self.0.starts_with("primal") {
            self.check_values("primal", expected)?;
        }
        let calls = calls(expected.modes);
        for call in calls {
            if let Modes::First { .. } = expected.modes {
                self.check_values(call, expected)?;
            }
            self.compare(call, "the oracle", &expected.gradient, expected)?;
        }
        let last = calls[calls.len() - 1];
        self.compare(calls[0], last, &self.gradient(last, expected)?, expected)
    }

    /// Compares with the same program as built in another way.
    pub fn check_against(
        &self,
        other: &Observed,
        name: &str,
        expected: &Expected,
    ) -> Result<(), String> {
        calls(expected.modes).iter().try_for_each(|call| {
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
        let tolerance = expected.tolerance;
        for got in self.lists(&format!("{call} gradient"), want.len())? {
            if !got.iter().zip(want).all(|(got, want)| (got - want).abs() <= tolerance) {
                return Err(format!(
                    "wrong {call} gradient: {got:?}\n{name} gives {want:?}, within {tolerance:.1e}"
                ));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
#[path = "../embedded/harness.rs"]
mod harness;

#[cfg(test)]
mod tests {
    use super::harness::{self, Case, Derivative, Lane, Second};
    use super::*;
    use crate::ast::{Buffer, DIRECTION, Expr, Int, Nesting, Program};
    use crate::oracle;

    const X: &[f64] = &[0.7, -1.3];
    const FORWARD: Derivative = |x, _, lanes| {
        lanes.iter_mut().for_each(|lane| lane.dy = lane.dx[0] * x[1] + x[0] * lane.dx[1]);
        x[0] * x[1]
    };
    const REVERSE: Derivative = |x, _, lanes| pull_back(x, lanes, |seed| seed);

    fn pull_back(x: &[f64], lanes: &mut [Lane], distort: impl Fn(f64) -> f64) -> f64 {
        for lane in lanes {
            lane.dx[0] += distort(lane.dy) * x[1];
            lane.dx[1] += distort(lane.dy) * x[0];
        }
        x[0] * x[1]
    }

    fn expected_of(modes: Modes) -> Expected {
        let x = |index| Expr::Load(Buffer::Input, Int::Literal(index));
        oracle::expect(&Program::new(X.to_vec(), x(0) * x(1), modes)).unwrap()
    }

    fn expected() -> Expected {
        expected_of(Modes::First { reverse: 1, forward: 1 })
    }

    fn case() -> Case {
        Case {
            x: X,
            w: &[],
            weights: &[],
            primal: Some(|x, _| x[0] * x[1]),
            reverse: None,
            forward: None,
            second: None,
        }
    }

    fn observe(lanes: usize, reverse: Derivative, forward: Derivative) -> Observed {
        let (reverse, forward) = (Some((reverse, lanes)), Some((forward, lanes)));
        Observed(Case { reverse, forward, ..case() }.observe())
    }

    fn assert_caught(lanes: usize, reverse: Derivative, forward: Derivative, complaint: &str) {
        let message = observe(lanes, reverse, forward).check(&expected()).unwrap_err();
        assert!(message.starts_with(complaint), "{message}");
    }

    #[test]
    fn right_derivatives_pass() {
        for lanes in 1..=4 {
            assert_eq!(observe(lanes, REVERSE, FORWARD).check(&expected()), Ok(()));
        }
    }

    #[test]
    fn a_wrong_reverse_mode_is_caught() {
        let slightly_off: Derivative = |x, _, lanes| pull_back(x, lanes, |it| it * (1.0 + 1e-10));
        let ignores_the_seed: Derivative = |x, _, lanes| pull_back(x, lanes, |_| 1.0);
        let not_a_number: Derivative = |x, _, lanes| pull_back(x, lanes, |_| f64::NAN);
        let overwrites: Derivative = |x, w, lanes| {
            lanes[0].dx.fill(0.0);
            REVERSE(x, w, lanes)
        };
        for wrong in [slightly_off, ignores_the_seed, not_a_number, overwrites] {
            assert_caught(1, wrong, FORWARD, "wrong reverse gradient");
            let (wrong, right) = (observe(1, wrong, FORWARD), observe(1, REVERSE, FORWARD));
            assert!(wrong.check_against(&right, "another build", &expected()).is_err());
        }
        let drops_the_sign: Derivative = |x, _, lanes| pull_back(x, lanes, f64::abs);
        assert_caught(1, drops_the_sign, FORWARD, "wrong second reverse gradient");
    }

    #[test]
    fn a_wrong_tangent_is_caught() {
        let drops_a_term: Derivative = |x, w, lanes| {
            lanes[0].dx[1] = 0.0;
            FORWARD(x, w, lanes)
        };
        assert_caught(1, REVERSE, drops_a_term, "wrong forward gradient");
    }

    #[test]
    fn a_wrong_lane_is_caught() {
        let forgets_the_last: Derivative = |x, w, lanes| REVERSE(x, w, &mut lanes[..2]);
        assert_caught(3, forgets_the_last, FORWARD, "wrong reverse gradient");
        let skips_with_the_first: Derivative =
            |x, w, lanes| if lanes[0].dy == 0.0 { x[0] * x[1] } else { REVERSE(x, w, lanes) };
        assert_caught(3, skips_with_the_first, FORWARD, "wrong second reverse gradient");
        let swaps_two: Derivative = |x, w, lanes| {
            lanes.swap(1, 3);
            FORWARD(x, w, lanes)
        };
        assert_caught(4, REVERSE, swaps_two, "wrong forward gradient");
    }

    #[test]
    #[should_panic = "a lane with no seed changed"]
    fn a_leak_between_lanes_is_caught() {
        observe(2, |x, _, lanes| pull_back(x, lanes, |seed| seed + 1e-9), FORWARD);
    }

    #[test]
    fn a_value_that_is_off_by_one_bit_is_caught() {
        let off: Derivative = |x, w, lanes| REVERSE(x, w, lanes).next_up();
        assert_caught(1, off, FORWARD, "wrong reverse values");
    }

    #[test]
    fn a_wrong_second_derivative_is_caught() {
        let check = |second: Second| {
            let case = Case { second: Some((second, &DIRECTION[..2])), ..case() };
            Observed(case.observe()).check(&expected_of(Modes::Second(Nesting::Hvp)))
        };
        assert_eq!(check(|_, v| harness::times(&[0.0, 1.0, 1.0, 0.0], v)), Ok(()));
        let transposed: Second = |x, v| harness::along_each_axis(x, &|it| harness::dot(it, v));
        assert!(check(transposed).unwrap_err().starts_with("wrong nested gradient"));
    }

    #[test]
    fn silence_is_caught() {
        assert!(Observed(String::new()).check(&expected()).is_err());
    }
}
