//! Fits a Gaussian peak to a spectrum with the `levenberg-marquardt` crate and `jacobian`, and
//! plots the fit.
//!
//! The default input, `spectrum.csv`, is synthetic: `generate.py` writes it from a seed.

mod model;
mod plot;
mod read;

use std::env;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const USAGE: &str = "usage: fit [INPUT.csv [OUTPUT.svg]]\n\
                     The input needs columns named `wavelength` and `intensity`.";
const DEFAULT_INPUT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/spectrum.csv");

struct Sample {
    wavelength: f64,
    intensity: f64,
}

fn run(input: &Path, output: &Path) -> Result<(), String> {
    let in_input = |problem| format!("{}: {problem}", input.display());
    let samples = read::samples(input).map_err(in_input)?;
    let parameters = model::fit(&samples).map_err(in_input)?;

    for (name, value) in model::NAMES.iter().zip(parameters) {
        println!("{name:10}  {value:9.4}");
    }
    let mean_square = model::sum_of_squares(&parameters, &samples) / samples.len() as f64;
    println!("\n{} samples, with a residual of {:.4} rms", samples.len(), mean_square.sqrt());

    plot::write(output, &samples, |wavelength| model::intensity(&parameters, wavelength))
        .map_err(|error| format!("cannot write {}: {error}", output.display()))?;
    println!("wrote {}", output.display());
    Ok(())
}

fn main() -> ExitCode {
    let paths: Vec<PathBuf> = env::args_os().skip(1).map(PathBuf::from).collect();
    let outcome = match &paths[..] {
        [flag] if flag == "--help" || flag == "-h" => {
            println!("{USAGE}");
            Ok(())
        }
        [] => run(DEFAULT_INPUT.as_ref(), "fit.svg".as_ref()),
        [input] => run(input, "fit.svg".as_ref()),
        [input, output] if output.extension().is_some_and(|it| it == "svg") => run(input, output),
        [_, _] => Err(format!("the output's name must end in `.svg`\n{USAGE}")),
        _ => Err(format!("too many arguments\n{USAGE}")),
    };
    if let Err(problem) = outcome {
        eprintln!("error: {problem}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
