//! faer's matrices, columns and views.

use autodiff::{Differentiable, Parameters, autodiff, grad, jvp};
use faer::{Col, ColMut, Mat, MatRef, Row, RowRef, col, mat, row};

use crate::panic_message;

#[autodiff(d_apply, Reverse, Duplicated, Active, Active)]
#[autodiff(apply_along, Forward, 2, Dual, Const, DualOnly)]
fn apply(m: &Mat<f64>, v: Col<f64>) -> Col<f64> {
    m * v
}

#[test]
fn matrices_and_columns() {
    let (m, mut dm) = (mat![[1.0, 2.0], [3.0, 4.0]], Mat::with_capacity(20, 3));
    dm.resize_with(2, 2, |_, _| 0.0);
    assert_eq!(m.to_flat(), [1.0, 3.0, 2.0, 4.0]);
    let (value, dv) = d_apply(&m, &mut dm, col![5.0, 6.0], col![1.0, 10.0]);
    assert_eq!((value, dv), (col![17.0, 39.0], col![31.0, 42.0]));
    assert_eq!(dm, mat![[5.0, 6.0], [50.0, 60.0]]);
    assert_eq!(apply_along(&m, &dm, &m, col![1.0, 0.0]), [col![5.0, 50.0], col![1.0, 3.0]]);

    let message = panic_message(|| d_apply(&m, &mut Mat::zeros(1, 4), col![0.0], col![0.0]));
    assert!(message.ends_with("`m` is 2 by 2, but its shadow is 1 by 4"), "{message}");
}

#[autodiff(grow_along, Forward, Dual)]
fn grow(row: &mut Row<f32>) {
    let square = row[0] * row[0];
    row.resize_with(40, |_| square);
}

#[test]
fn a_row_can_grow() {
    let mut tangent = row![1.0];
    grow_along(&mut row![3.0], &mut tangent);
    assert_eq!((tangent.ncols(), tangent[0], tangent[39]), (40, 1.0, 6.0));
}

#[autodiff(d_scale, Reverse, Duplicated, Duplicated)]
#[autodiff(scale_along, Forward, Dual, Dual)]
fn scale(a: MatRef<'_, f64>, mut out: ColMut<'_, f64>) {
    out[0] *= a[(0, 1)] * a[(1, 1)];
}

#[test]
fn views() {
    let m = mat![[1.0, 2.0], [3.0, 4.0]];
    let (a, mut d_a, mut shadow) = (m.transpose().reverse_rows(), m.zeroed(), col![1.0]);
    d_scale(a, d_a.as_mut(), col![10.0].as_mut(), shadow.as_mut());
    assert_eq!((&d_a, shadow[0]), (&mat![[0.0, 30.0], [0.0, 40.0]], 12.0));
    scale_along(a, m.as_ref(), col![1.0].as_mut(), shadow.as_mut());
    assert_eq!(shadow[0], 166.0);

    let f = |x: &RowRef<f64>| x[0] * x[1];
    assert_eq!((grad(f, &m.row(1)), jvp(f, &m.row(1), &m.row(0))), (row![4.0, 3.0], (12.0, 10.0)));
}
