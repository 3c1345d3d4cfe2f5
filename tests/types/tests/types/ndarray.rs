//! ndarray's views and `ArrayD`.

use autodiff::{Differentiable, Parameters, autodiff, grad, jvp};

use super::this::{Array2, ArrayD, ArrayView1, ArrayView2, ArrayViewMut1, array, s};
use crate::panic_message;

#[autodiff(d_scale, Reverse, Duplicated, Duplicated)]
#[autodiff(scale_along, Forward, 2, Dual, Dual)]
fn scale(a: ArrayView2<f64>, mut out: ArrayViewMut1<'_, f64>) {
    for at in 0..out.len() {
        out[at] *= a[[at, 0]] * a[[at, 1]];
    }
}

#[test]
fn views_with_any_strides() {
    let whole = array![[5.0, 0.0, 4.0], [0.0; 3], [3.0, 0.0, 2.0]];
    let a = whole.slice(s![..;-2, ..;-2]);
    let (mut out, mut d_a) = (array![[1.0, 7.0], [10.0, 7.0]], Array2::ones((2, 2)));
    let mut seeds = array![1.0, 2.0];
    d_scale(a, d_a.view_mut().reversed_axes(), out.column_mut(0), seeds.view_mut());
    assert_eq!(out, array![[6.0, 7.0], [200.0, 7.0]]);
    assert_eq!((d_a.t(), &seeds), (array![[4.0, 3.0], [101.0, 81.0]].view(), &array![6.0, 40.0]));

    let (one, mut other) = (array![1.0], array![0.0, 0.0]);
    let (ones, zeros) = (one.broadcast((2, 2)).unwrap(), a.map(|_| 0.0));
    let (mut out, tangents) = (array![1.0, 10.0], (seeds.view_mut(), other.view_mut()));
    scale_along(a, zeros.view(), ones, out.view_mut(), tangents.0, tangents.1);
    assert_eq!((seeds, other), (array![36.0, 800.0], array![5.0, 90.0]));
}

#[test]
fn views_that_do_not_fit() {
    let (row, mut d_a) = (array![1.0, 2.0], Array2::zeros((2, 2)));
    let mut call = |a, seeds: &mut [f64]| {
        panic_message(|| d_scale(a, d_a.view_mut(), row.clone().view_mut(), seeds.into()))
    };
    let message = call(row.broadcast((2, 2)).unwrap(), &mut [1.0; 2]);
    assert!(message.starts_with("cannot differentiate a view whose entries may"), "{message}");
    let square = Array2::ones((2, 2));
    let message = call(square.view(), &mut [1.0; 3]);
    assert!(message.ends_with("`out` has shape [2], but its shadow has shape [3]"), "{message}");
    assert_eq!(d_a, Array2::zeros((2, 2)));
}

struct Weights([f32; 2]);

impl Weights {
    #[autodiff(d_mix, Reverse, Const, Duplicated, Active)]
    fn mix(&self, rows: &[ArrayView1<f32>]) -> f32 {
        rows.iter().zip(self.0).map(|(row, weight)| weight * row[0]).sum()
    }
}

#[test]
fn views_in_a_slice() {
    let (a, mut d_a) = (array![[2.0, 3.0]], Array2::zeros((1, 2)));
    let (first, second) = d_a.multi_slice_mut((s![.., 0], s![.., 1]));
    assert_eq!(
        Weights([4.0, 5.0]).d_mix(&[a.column(0), a.column(1)], &mut [first, second], 1.0),
        23.0
    );
    assert_eq!(d_a, array![[4.0, 5.0]]);
}

#[test]
fn closures_on_a_view() {
    let a = array![[1.0, 2.0], [3.0, 4.0]];
    let f = |x: &ArrayView1<f64>| x.dot(&a.column(1));
    assert_eq!(grad(f, &a.column(1)), array![2.0, 4.0]);
    assert_eq!(jvp(f, &a.column(1), &a.row(0)), (20.0, 10.0));
}

#[autodiff(d_fold, Reverse, Duplicated, Active)]
#[autodiff(fold_along, Forward, Dual, DualOnly)]
fn fold(a: &ArrayD<f64>) -> f64 {
    a.iter().fold(0.0, |sum, v| 10.0 * sum + v * v)
}

#[test]
fn any_number_of_axes() {
    for shape in [&[2, 2][..], &[1, 2, 1, 1, 2, 1]] {
        let a = ArrayD::from_shape_vec(shape, vec![1.0, 3.0, 2.0, 4.0]).unwrap().reversed_axes();
        let mut shadow = ArrayD::zeros(a.shape());
        assert_eq!(d_fold(&a, &mut shadow, 1.0), 1506.0);
        assert_eq!(shadow.to_flat(), [2000.0, 400.0, 60.0, 8.0]);
        assert_eq!((fold_along(&a, &a), fold_along(&a, &a.zeroed())), (3012.0, 0.0));
    }
}
