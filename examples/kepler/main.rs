//! Solves Kepler's equation in two ways, by `implicit` and by rules, and compares the gradients.
//!
//! The equation `M = E - e sin E` gives a body's place `E` on an orbit of eccentricity `e`, at the
//! time `M`. It has no solution in closed form.

mod bessel;
mod newton;

use std::process::ExitCode;

use autodiff::{check_gradient, value_and_grad};

/// The distance from the sun, in units of the orbit's semi-major axis.
fn distance(solve: impl Fn(f64, f64) -> f64, &[time, eccentricity]: &[f64; 2]) -> f64 {
    1.0 - eccentricity * solve(time, eccentricity).cos()
}

fn compare(at: [f64; 2]) -> Result<(), String> {
    let by_newton = |at: &[f64; 2]| distance(newton::anomaly, at);
    let by_series = |at: &[f64; 2]| distance(bessel::anomaly, at);
    let (newton, series) = (value_and_grad(by_newton, &at), value_and_grad(by_series, &at));
    for (method, (value, [by_time, by_eccentricity])) in [("Newton", newton), ("Bessel", series)] {
        println!("{at:.2?}  {method}  {value:.9}  {by_time:12.9}  {by_eccentricity:12.9}");
    }

    // A rule is taken on trust, so check in both modes against finite differences.
    check_gradient(by_newton, &at).map_err(|error| format!("Newton's method: {error}"))?;
    check_gradient(by_series, &at).map_err(|error| format!("Bessel's series: {error}"))?;
    let agree = newton.1.iter().zip(series.1).all(|(a, b)| (a - b).abs() < 1e-10);
    if agree { Ok(()) } else { Err("the two gradients differ".into()) }
}

fn main() -> ExitCode {
    println!("{:12}  method  {:11}  {:>12}  {:>12}", "[M, e]", "distance", "by M", "by e");
    if let Err(problem) = [[1.0, 0.09], [2.5, 0.21], [0.3, 0.5]].into_iter().try_for_each(compare) {
        eprintln!("error: {problem}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
