//! A Python module that gives the energy of a cluster of atoms with its gradient, for `relax.py`.
//!
//! The derivative reads NumPy's array where it lies, as a view, and writes into the array it returns.

use autodiff::autodiff;
use numpy::ndarray::{Array2, ArrayView2};
use numpy::{IntoPyArray, PyArray2, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// Two atoms are in one place.
struct Collision(usize, usize);

/// The Lennard-Jones energy of atoms, whose positions are the rows.
#[autodiff(d_energy, Reverse, Duplicated, Active)]
fn energy(atoms: ArrayView2<f64>) -> Result<f64, Collision> {
    let mut sum = 0.0;
    for second in 0..atoms.nrows() {
        for first in 0..second {
            let pairs = atoms.row(first).into_iter().zip(atoms.row(second));
            let squared: f64 = pairs.map(|(a, b)| (a - b) * (a - b)).sum();
            if squared == 0.0 {
                return Err(Collision(first, second));
            }
            sum += 4.0 * (squared.powi(-6) - squared.powi(-3));
        }
    }
    Ok(sum)
}

#[pyfunction]
fn energy_and_gradient<'py>(
    python: Python<'py>,
    atoms: PyReadonlyArray2<'py, f64>,
) -> PyResult<(f64, Bound<'py, PyArray2<f64>>)> {
    let atoms = atoms.as_array();
    let mut gradient = Array2::zeros(atoms.dim());
    match d_energy(atoms, gradient.view_mut(), 1.0) {
        Ok(energy) => Ok((energy, gradient.into_pyarray(python))),
        Err(Collision(first, second)) => {
            Err(PyValueError::new_err(format!("atoms {first} and {second} are in one place")))
        }
    }
}

#[pymodule]
fn cluster(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(energy_and_gradient, module)?)
}
