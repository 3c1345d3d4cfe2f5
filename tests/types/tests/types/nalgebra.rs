//! nalgebra's views and geometry.

use autodiff::{Differentiable, Parameters, autodiff, check_gradient, grad, jvp};

use super::this::{
    Affine2, DMatrix, DMatrixView, DVector, DVectorViewMut, Isometry3, Matrix2, Point2, Point3,
    Quaternion, Similarity2, UnitQuaternion, Vector2, Vector3, VectorView2,
};
use crate::panic_message;

#[autodiff(d_scale, Reverse, Duplicated, Duplicated)]
#[autodiff(scale_along, Forward, Dual, Dual)]
fn scale(a: &DMatrixView<f64>, mut out: DVectorViewMut<f64>) {
    out[0] *= a[(0, 0)] * a[(0, 1)];
}

#[test]
fn views() {
    let a = DMatrix::from_row_slice(2, 2, &[0.0, 0.0, 2.0, 3.0]);
    let (row, mut d_a) = (a.rows(1, 1), DMatrix::zeros(1, 3));
    let (mut out, mut shadow) = (DVector::repeat(1, 10.0), DVector::repeat(1, 1.0));
    d_scale(&row, &mut d_a.columns_mut(1, 2), out.as_view_mut(), shadow.as_view_mut());
    assert_eq!((d_a.as_slice(), out[0], shadow[0]), (&[0.0, 30.0, 20.0][..], 60.0, 6.0));
    scale_along(&row, &d_a.columns(0, 2), out.as_view_mut(), shadow.as_view_mut());
    assert_eq!(shadow[0], 3636.0);

    let message = panic_message(|| {
        d_scale(&row, &mut d_a.as_view_mut(), out.as_view_mut(), shadow.as_view_mut())
    });
    assert!(message.ends_with("`a` is 1 by 2, but its shadow is 1 by 3"), "{message}");
}

#[test]
fn closures_on_a_view() {
    let a = Matrix2::new(1.0, 2.0, 3.0, 4.0);
    let f = |x: &VectorView2<f32>| x[0] * x[1];
    assert_eq!(grad(f, &a.column(1)), Vector2::new(4.0, 2.0));
    assert_eq!(jvp(f, &a.column(1), &a.column(0)), (8.0, 10.0));
}

#[test]
fn a_unit_quaternion_counts_as_four_numbers() {
    let q = UnitQuaternion::new_unchecked(Quaternion::new(0.5, 0.5, -0.5, 0.5));
    let f = |q: &UnitQuaternion<f64>| q.w * q.j;
    assert_eq!(grad(f, &q).into_inner(), Quaternion::new(-0.5, 0.0, 0.5, 0.0));
    assert_eq!(jvp(f, &q, &q), (-0.25, -0.5));
}

#[derive(Differentiable)]
struct Scene {
    poses: Vec<Isometry3<f64>>,
    zoom: Similarity2<f64>,
    warp: Affine2<f64>,
}

#[test]
fn poses_and_transformations() {
    let pose = |angle| Isometry3::new(Vector3::new(1.0, 2.0, 3.0), Vector3::new(angle, 0.2, 0.1));
    let zoom = Similarity2::new(Vector2::new(4.0, 5.0), 0.0, 6.0);
    let scene = Scene { poses: vec![pose(0.3), pose(-0.7)], zoom, warp: Affine2::identity() };
    let flat = scene.to_flat();
    assert_eq!((flat.len(), &flat[11..19]), (28, &[1.0, 2.0, 3.0, 1.0, 0.0, 4.0, 5.0, 6.0][..]));

    let f = |it: &Scene| {
        let seen = it.poses[0].inv_mul(&it.poses[1]) * Point3::new(1.0, -1.0, 2.0);
        (it.warp * (it.zoom * Point2::new(seen.x, seen.y * seen.z))).coords.norm_squared()
    };
    assert_eq!(check_gradient(f, &scene), Ok(()));
}
