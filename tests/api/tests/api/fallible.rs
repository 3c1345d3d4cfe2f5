//! Functions that return `Result`.

use autodiff::{Differentiable, autodiff, grad};

#[autodiff(d_loss, Reverse, Duplicated, Active, Active)]
#[autodiff(loss_along, Forward, Dual, Dual, Dual)]
fn loss(x: &[f64], scale: f64) -> Result<f64, String> {
    let mut sum = 0.0;
    for v in x {
        if *v < 0.0 {
            return Err(format!("{v} is negative"));
        }
        sum += scale * v * v;
    }
    Ok(sum)
}

#[test]
fn the_seed_and_the_derivatives_are_those_of_ok() {
    let mut dx = [1.0; 2];
    assert_eq!(d_loss(&[1.0, 2.0], &mut dx, 3.0, 2.0), Ok((15.0, 10.0)));
    assert_eq!(d_loss(&[1.0, -2.0], &mut dx, 3.0, 2.0), Err("-2 is negative".into()));
    assert_eq!(dx, [13.0, 25.0]);
    assert_eq!(loss_along(&[1.0, 2.0], &[0.0, 1.0], 3.0, 1.0), Ok((15.0, 17.0)));
    assert!(loss_along(&[-1.0], &[1.0], 3.0, 1.0).is_err());
}

#[test]
fn second_derivative() {
    let slope = |x: &f64| loss_along(&[*x], &[1.0], 3.0, 0.0).map_or(0.0, |(_, slope)| slope);
    assert_eq!((grad(slope, &2.0), grad(slope, &-2.0)), (6.0, 0.0));
}

type StepResult<T> = Result<T, f32>;

/// Writes both of its outputs before it fails.
#[autodiff(d_step, Reverse, Duplicated, Duplicated, Duplicated, ActiveOnly)]
#[autodiff(step_along, Forward, Dual, Dual, Dual, Dual)]
#[autodiff(d_steps, Reverse, 2, Duplicated, Duplicated, Const, Active)]
fn step(rate: &f32, state: &mut [f32], log: &mut Vec<f32>) -> StepResult<()> {
    state[0] *= rate;
    if state[0] > 10.0 {
        log.push(state[0]);
        return Err(state[0]);
    }
    log[0] = state[0];
    Ok(())
}

#[test]
fn an_error_changes_no_shadow() {
    let (mut d_rate, mut d_state, mut d_log) = (1.0, [2.0], vec![3.0]);
    let mut reverse =
        |rate| d_step(&rate, &mut d_rate, &mut [4.0], &mut d_state, &mut vec![0.0], &mut d_log, ());
    assert_eq!((reverse(5.0), reverse(2.0), reverse(6.0)), (Err(20.0), Ok(()), Err(24.0)));
    assert_eq!((d_rate, d_state, &d_log), (21.0, [10.0], &vec![0.0]));

    let mut forward =
        |rate| step_along(&rate, &1.0, &mut [4.0], &mut d_state, &mut vec![0.0], &mut d_log);
    assert_eq!((forward(5.0), forward(2.0), forward(6.0)), (Err(20.0), Ok(((), ())), Err(24.0)));
    assert_eq!((d_state, d_log), ([24.0], vec![24.0]));
}

#[test]
fn an_error_changes_no_shadow_of_a_batch() {
    let (mut a, mut b, mut c, mut d) = (0.0, 0.0, [1.0], [2.0]);
    let mut batch =
        |rate| d_steps(&rate, &mut a, &mut b, &mut [4.0], &mut c, &mut d, &mut vec![0.0], [(); 2]);
    assert_eq!((batch(5.0), batch(2.0)), (Err(20.0), Ok(())));
    assert_eq!((a, b, c, d), (4.0, 8.0, [2.0], [4.0]));
}

#[derive(Debug, Differentiable, PartialEq)]
struct FitResult(f64);

struct Fit<T>(T);

impl<T: Copy + std::ops::Mul<Output = T>> Fit<T> {
    #[autodiff(d_own, Reverse, Const, Active, Active)]
    fn own(&self, x: f64) -> FitResult {
        FitResult(x * x)
    }

    #[autodiff(d_generic, Reverse, Const, Active, Active)]
    fn generic(&self, x: T) -> std::io::Result<T> {
        Ok(self.0 * x)
    }
}

#[test]
fn only_the_type_decides() {
    assert_eq!(Fit(2.0).d_own(3.0, FitResult(1.0)), (FitResult(9.0), 6.0));
    assert_eq!(Fit(2.0).d_generic(3.0, 1.0).unwrap(), (6.0, 2.0));
}
