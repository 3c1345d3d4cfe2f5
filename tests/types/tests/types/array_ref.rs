//! ndarray's `ArrayRef`.

use autodiff::{autodiff, grad, hvp};
use ndarray::{ArrayRef1, array, s};

#[autodiff(d_scale, Reverse, Duplicated, Duplicated)]
#[autodiff(scale_along, Forward, Dual, Dual)]
fn scale(x: &ArrayRef1<f64>, out: &mut ArrayRef1<f64>) {
    out[0] *= x[0] * x[1];
}

#[test]
fn any_array_or_view_serves() {
    let (x, mut dx, mut shadow) = (array![3.0, 0.0, 2.0], array![0.0, 0.0], array![1.0]);
    d_scale(&x.slice(s![..;-2]), &mut dx, &mut array![10.0], &mut shadow.view_mut());
    assert_eq!((&dx, &shadow), (&array![30.0, 20.0], &array![6.0]));
    scale_along(&array![2.0, 3.0], &dx.view(), &mut array![1.0], &mut shadow);
    assert_eq!(shadow, array![166.0]);
}

#[test]
fn closures() {
    let (f, x) = (|x: &ArrayRef1<f64>| x[0] * x[0] * x[1], array![2.0, 3.0]);
    assert_eq!(grad(f, &x), array![12.0, 4.0]);
    assert_eq!(hvp(f, &x, &array![1.0, 0.0]), array![6.0, 4.0]);
}
