//! One entry off the diagonal of a matrix logarithm, multiplied out by hand, at the identity. The
//! logarithms are zero there, so no adjoint reaches the vectors or the values. The slope is 1.
//! refused in reverse: an eigenvector of a repeated eigenvalue
//! needs: nalgebra = "0.35"

use nalgebra::Matrix2;

pub const X: &[f64] = &[1.0, 1.0, 0.0];

pub fn f(x: &[f64]) -> f64 {
    let modes = Matrix2::new(x[0], x[2], x[2], x[1]).symmetric_eigen();
    let vectors = modes.eigenvectors;
    (0..2).map(|k| vectors[(0, k)] * modes.eigenvalues[k].ln() * vectors[(1, k)]).sum()
}
