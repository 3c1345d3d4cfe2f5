//! The types of nalgebra, ndarray, glam and num-complex at the boundary.

use autodiff::{Differentiable, autodiff, grad, jvp};
use glam::{Affine2, DVec3, Mat3A, Vec2, Vec3A};
use nalgebra::{DMatrix, DVector, Matrix2, Point2, Quaternion, Vector2};
use ndarray::{Array1, Array2, array, s};
use num_complex::Complex64;

use crate::panic_message;

#[test]
fn nalgebra_static() {
    let m = Matrix2::new(1.0, 2.0, 3.0, 4.0);
    assert_eq!(grad(Matrix2::<f64>::determinant, &m), Matrix2::new(4.0, -3.0, -2.0, 1.0));
    let moved = jvp(|p: &Point2<f64>| m * p.coords, &Point2::origin(), &Point2::new(1.0, 0.0));
    assert_eq!(moved.1, Vector2::new(1.0, 3.0));
    let q = Quaternion::new(1.0, 2.0, 3.0, 4.0);
    assert_eq!(grad(Quaternion::<f64>::norm_squared, &q), q * 2.0);
}

#[autodiff(d_apply, Reverse, Duplicated, Active, Active)]
fn apply(m: &DMatrix<f64>, v: DVector<f64>) -> DVector<f64> {
    m * v
}

#[test]
fn nalgebra_dynamic() {
    let m = DMatrix::from_row_slice(1, 2, &[1.0, 2.0]);
    let vector = DVector::from_row_slice;
    let mut dm = m.zeroed();
    let (value, dv) = d_apply(&m, &mut dm, vector(&[3.0, 4.0]), vector(&[10.0]));
    assert_eq!((value, dv), (vector(&[11.0]), vector(&[10.0, 20.0])));
    assert_eq!(dm.as_slice(), [30.0, 40.0]);

    let message = panic_message(|| d_apply(&m, &mut m.transpose(), vector(&[]), vector(&[])));
    assert!(message.ends_with("`m` is 1 by 2, but its shadow is 2 by 1"), "{message}");
}

#[autodiff(d_corner, Reverse, Duplicated, Active)]
fn corner(a: &Array2<f64>) -> f64 {
    a[[0, 1]] * a[[1, 1]]
}

#[test]
fn ndarray_in_any_memory_order() {
    let row_major = array![[1.0, 2.0], [3.0, 4.0]];
    let column_major = array![[1.0, 3.0], [2.0, 4.0]].reversed_axes();
    let sliced = array![[0.0, 4.0, 3.0], [0.0, 2.0, 1.0]].slice_move(s![..;-1, 1..;-1]);
    for a in [row_major, column_major, sliced] {
        for mut shadow in [a.zeroed(), Array2::zeros((2, 2))] {
            assert_eq!(d_corner(&a, &mut shadow, 1.0), 8.0);
            assert_eq!(shadow, array![[0.0, 4.0], [0.0, 2.0]]);
        }
    }
    let message = panic_message(|| d_corner(&Array2::eye(2), &mut Array2::zeros((1, 4)), 1.0));
    assert!(message.ends_with("has shape [2, 2], but its shadow has shape [1, 4]"), "{message}");
}

#[autodiff(d_squared, Forward, Dual, DualOnly)]
fn squared(a: Array1<f32>) -> Array1<f32> {
    a.mapv_into(|v| v * v)
}

#[test]
fn ndarray_by_value() {
    assert_eq!(d_squared(array![2.0, 3.0], array![1.0, 10.0]), array![4.0, 60.0]);
}

#[autodiff(d_cube, Reverse, Active, ActiveOnly)]
fn cube(x: f32) -> Vec3A {
    Vec3A::splat(x) * Vec3A::splat(x * x)
}

#[test]
fn glam_hidden_lane_carries_no_seed() {
    assert_eq!(d_cube(2.0, Vec3A::ONE), 36.0);
}

#[test]
fn glam_types() {
    let v = DVec3::new(1.0, 2.0, 3.0);
    assert_eq!(grad(|v: &DVec3| v.length_squared(), &v), 2.0 * v);
    let scale = |x, y, z| Mat3A::from_diagonal([x, y, z].into());
    assert_eq!(grad(Mat3A::determinant, &scale(2.0, 3.0, 4.0)), scale(12.0, 8.0, 6.0));
    let gradient =
        grad(|t: &Affine2| t.transform_point2(Vec2::new(2.0, 3.0)).x, &Affine2::IDENTITY);
    assert_eq!(gradient.to_cols_array(), [2.0, 0.0, 3.0, 0.0, 1.0, 0.0]);
}

#[test]
fn complex_numbers() {
    let z = Complex64::new(2.0, 3.0);
    assert_eq!(jvp(|z: &Complex64| z * z, &z, &Complex64::I).1, 2.0 * z * Complex64::I);
    assert_eq!(grad(|z: &[Complex64]| z[0].norm_sqr(), &[z][..]), [2.0 * z]);
}
