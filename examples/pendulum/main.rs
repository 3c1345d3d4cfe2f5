//! Recovers a pendulum's stiffness, damping and starting angle from its observed swing, by
//! gradient descent through the simulation.

use std::process::ExitCode;

use autodiff::autodiff;

const NAMES: [&str; 3] = ["stiffness", "damping", "starting angle"];
const TRUTH: [f64; 3] = [2.0, 0.3, 1.2];

/// The angle at each of 300 steps of 10 ms.
fn simulate(parameters: &[f64]) -> Vec<f64> {
    let (stiffness, damping) = (parameters[0], parameters[1]);
    let (mut angle, mut speed) = (parameters[2], 0.0);
    let mut angles = Vec::new();
    for _ in 0..300 {
        speed -= 0.01 * (stiffness * angle.sin() + damping * speed);
        angle += 0.01 * speed;
        angles.push(angle);
    }
    angles
}

// Defines `d_loss(parameters, gradient, observed, seed) -> f64`.
#[autodiff(d_loss, Reverse, Duplicated, Const, Active)]
fn loss(parameters: &[f64], observed: &[f64]) -> f64 {
    let predicted = simulate(parameters);
    let squares = predicted.iter().zip(observed).map(|(p, o)| (p - o).powi(2));
    squares.sum::<f64>() / observed.len() as f64
}

fn main() -> ExitCode {
    let observed = simulate(&TRUTH);
    let mut parameters = [1.0, 0.0, 0.5];

    println!("step  loss");
    for step in 0..=600 {
        let mut gradient = [0.0; 3];
        let value = d_loss(&parameters, &mut gradient, &observed, 1.0);
        if step % 100 == 0 {
            println!("{step:4}  {value:.3e}");
        }
        for (parameter, slope) in parameters.iter_mut().zip(gradient) {
            *parameter -= 0.5 * slope;
        }
    }

    println!("\n{:14}  {:8}  true", "", "fitted");
    for ((name, fitted), truth) in NAMES.iter().zip(parameters).zip(TRUTH) {
        println!("{name:14}  {fitted:.6}  {truth:.6}");
    }
    if parameters.iter().zip(TRUTH).all(|(fitted, truth)| (fitted - truth).abs() < 1e-6) {
        println!("\nconverged, with a loss of {:.1e}", loss(&parameters, &observed));
        ExitCode::SUCCESS
    } else {
        eprintln!("\ndid not converge");
        ExitCode::FAILURE
    }
}
