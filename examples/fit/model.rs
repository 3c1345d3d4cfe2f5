//! The peak's shape, and the least-squares problem of fitting it.

use autodiff::jacobian;
use levenberg_marquardt::{LeastSquaresProblem, LevenbergMarquardt};
use nalgebra::{DVector, Dyn, MatrixXx4, Owned, U4, Vector4};

use crate::Sample;

pub const NAMES: [&str; 4] = ["height", "centre", "width", "background"];

pub fn intensity(parameters: &[f64], wavelength: f64) -> f64 {
    let &[height, centre, width, background] = parameters else { panic!("expected {NAMES:?}") };
    background + height * (-0.5 * ((wavelength - centre) / width).powi(2)).exp()
}

fn residuals(parameters: &[f64], samples: &[Sample]) -> Vec<f64> {
    samples.iter().map(|it| intensity(parameters, it.wavelength) - it.intensity).collect()
}

pub fn sum_of_squares(parameters: &[f64], samples: &[Sample]) -> f64 {
    residuals(parameters, samples).iter().map(|residual| residual * residual).sum()
}

struct Problem<'a> {
    samples: &'a [Sample],
    parameters: Vector4<f64>,
}

impl LeastSquaresProblem<f64, Dyn, U4> for Problem<'_> {
    type ParameterStorage = Owned<f64, U4>;
    type ResidualStorage = Owned<f64, Dyn>;
    type JacobianStorage = Owned<f64, Dyn, U4>;

    fn set_params(&mut self, parameters: &Vector4<f64>) {
        self.parameters = *parameters;
    }

    fn params(&self) -> Vector4<f64> {
        self.parameters
    }

    fn residuals(&self) -> Option<DVector<f64>> {
        Some(residuals(self.parameters.as_slice(), self.samples).into())
    }

    fn jacobian(&self) -> Option<MatrixXx4<f64>> {
        let matrix = jacobian(|at| residuals(at, self.samples), self.parameters.as_slice());
        Some(MatrixXx4::from_row_slice(matrix.as_slice()))
    }
}

pub fn fit(samples: &[Sample]) -> Result<[f64; 4], String> {
    if samples.len() <= NAMES.len() {
        let count = samples.len();
        return Err(format!("{count} rows are too few\nhelp: give more than {}", NAMES.len()));
    }
    let problem = Problem { samples, parameters: first_guess(samples).into() };
    let (solved, report) = LevenbergMarquardt::new().minimize(problem);
    let [height, centre, width, background] = solved.parameters.into();
    let parameters = [height, centre, width.abs(), background];
    if !report.termination.was_successful() || !is_minimum(parameters, samples) {
        return Err(format!(
            "the fit found no minimum (the solver stopped with {:?})\n\
             help: check that the data show one peak, with some background on each side",
            report.termination
        ));
    }
    Ok(parameters)
}

fn first_guess(samples: &[Sample]) -> [f64; 4] {
    let top = samples.iter().max_by(|a, b| a.intensity.total_cmp(&b.intensity)).expect("not empty");
    let background = samples.iter().map(|it| it.intensity).fold(top.intensity, f64::min);
    let height = top.intensity - background;
    let width = samples
        .iter()
        .filter(|it| it.intensity < background + height / 2.0)
        .map(|it| (it.wavelength - top.wavelength).abs())
        .fold(f64::INFINITY, f64::min);
    [height, top.wavelength, width, background]
}

/// Whether every small step makes the fit worse. It uses no derivative, so it checks the Jacobian.
fn is_minimum(parameters: [f64; 4], samples: &[Sample]) -> bool {
    let [height, _, width, _] = parameters;
    let least = sum_of_squares(&parameters, samples);
    [height, width, width, height].iter().enumerate().all(|(index, scale)| {
        [-1e-5, 1e-5].iter().all(|step| {
            let mut moved = parameters;
            moved[index] += step * scale;
            sum_of_squares(&moved, samples) > least
        })
    })
}
