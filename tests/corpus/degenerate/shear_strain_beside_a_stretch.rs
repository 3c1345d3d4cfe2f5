//! A shear strain of a matrix logarithm, multiplied out by hand, at diag(1, 1, 2). In the solver's own
//! basis, zeros keep every adjoint from the vectors and from the repeated values. The slope is 1.
//! refused in reverse: an eigenvector of a repeated eigenvalue
//! needs: nalgebra = "0.35"

use nalgebra::Matrix3;

pub const X: &[f64] = &[1.0, 1.0, 2.0, 0.0, 0.0, 0.0];

pub fn f(x: &[f64]) -> f64 {
    let modes =
        Matrix3::new(x[0], x[3], x[4], x[3], x[1], x[5], x[4], x[5], x[2]).symmetric_eigen();
    let logarithms = Matrix3::from_diagonal(&modes.eigenvalues.map(f64::ln));
    let strain = modes.eigenvectors * logarithms * modes.eigenvectors.transpose();
    strain[(0, 1)] + strain[(2, 2)]
}
