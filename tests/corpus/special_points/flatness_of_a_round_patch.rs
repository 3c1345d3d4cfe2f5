//! The normal of a round patch of points, weighted by its share of the variance. The other two
//! eigenvalues are equal, and count alike.
//! needs: nalgebra = "0.35"

use nalgebra::{Matrix3, Vector3};

pub const X: &[f64] = &[2.0, 2.0, 0.5, 0.0, 0.0, 0.0];

pub fn f(x: &[f64]) -> f64 {
    let modes =
        Matrix3::new(x[0], x[3], x[4], x[3], x[1], x[5], x[4], x[5], x[2]).symmetric_eigen();
    let flattest = modes.eigenvalues.imin();
    let tilt = modes.eigenvectors.column(flattest).dot(&Vector3::new(1.0, 2.0, 3.0)).powi(2);
    tilt * modes.eigenvalues[flattest] / modes.eigenvalues.norm()
}
