//! References inside arguments, raw pointers to more than a float, and `ActiveOnly` parameters.

use autodiff::{Differentiable, autodiff_forward, autodiff_reverse};

use crate::panic_message;

#[autodiff_forward(pair_along, Dual, Dual)]
#[autodiff_reverse(d_pair, Duplicated, Active)]
fn pair(x: (&f32, &f32)) -> f32 {
    x.0 * x.1
}

#[test]
fn a_tuple_of_references() {
    assert_eq!(pair_along((&2.0, &3.0), (&1.0, &0.0)), (6.0, 3.0));
    let (x, mut first, mut second) = (2.0, 1.0, 0.0);
    assert_eq!(d_pair((&x, &x), (&mut first, &mut second), 1.0), 4.0);
    assert_eq!((first, second), (3.0, 2.0));
}

#[autodiff_reverse(d_rows, Duplicated, Active)]
#[autodiff_forward(rows_along, Dual, Dual)]
#[autodiff_reverse(d_rows_twice, 2, Duplicated, ActiveOnly)]
fn rows(x: &[&[f64]]) -> f64 {
    x.iter().map(|row| row.iter().product::<f64>()).sum()
}

#[test]
fn a_slice_of_slices() {
    let x: &[&[f64]] = &[&[2.0, 3.0], &[], &[4.0]];
    let (mut a, mut b, mut c, mut d) = ([0.0; 2], [1.0], [0.0; 2], [0.0]);
    assert_eq!(d_rows(x, &mut [&mut a, &mut [], &mut b], 1.0), 11.0);
    assert_eq!((a, b), ([3.0, 2.0], [2.0]));
    assert_eq!(rows_along(x, &[&[0.0, 1.0], &[], &[10.0]]), (11.0, 12.0));
    d_rows_twice(x, &mut [&mut a, &mut [], &mut b], &mut [&mut c, &mut [], &mut d], [1.0, 10.0]);
    assert_eq!((a, b, c, d), ([6.0, 4.0], [3.0], [30.0, 20.0], [10.0]));

    let message = panic_message(|| d_rows(x, &mut [&mut a, &mut [], &mut c], 1.0));
    assert!(message.ends_with("`x[2]` has length 1, but its shadow has length 2"), "{message}");
    assert_eq!(a, [6.0, 4.0]);
}

#[autodiff_reverse(d_exchange, Duplicated, Duplicated)]
#[autodiff_forward(exchange_along, 2, Dual, Dual)]
fn exchange(x: &mut [&mut [f64]], scale: Option<&f64>) {
    x.swap(0, 1);
    x[0][0] *= scale.unwrap_or(&1.0);
}

#[test]
fn mutable_references_are_inputs_and_outputs() {
    let (mut a, mut b, mut d_scale) = ([1.0], [10.0], 0.0);
    let (x, dx): (&mut [&mut [f64]], &mut [&mut [f64]]) =
        (&mut [&mut [2.0], &mut [3.0]], &mut [&mut a, &mut b]);
    d_exchange(x, dx, Some(&5.0), Some(&mut d_scale));
    assert_eq!((dx[0][0], dx[1][0], d_scale), (10.0, 5.0, 3.0));

    let other: &mut [&mut [f64]] = &mut [&mut [0.0], &mut [0.0]];
    exchange_along(x, dx, other, Some(&2.0), Some(&0.0), Some(&1.0));
    assert_eq!([dx[0][0], dx[1][0], other[0][0], other[1][0]], [10.0, 10.0, 2.0, 0.0]);

    let uneven = || d_exchange(&mut [&mut [], &mut [1.0]], &mut [&mut [], &mut [1.0]], None, None);
    let message = panic_message(uneven);
    assert!(message.contains("`x[0]` now has length 1, but its shadow has length 0"), "{message}");
}

#[autodiff_reverse(d_volume, Duplicated, Active)]
#[autodiff_forward(volume_along, Dual, Dual)]
unsafe fn volume(boxes: *const [f64; 3]) -> f64 {
    unsafe { (*boxes).iter().product::<f64>() + (*boxes.add(1))[0] }
}

#[test]
fn a_pointer_to_flat_data_may_move() {
    let (x, mut dx) = ([[2.0, 3.0, 4.0], [5.0; 3]], [[0.0; 3]; 2]);
    assert_eq!(unsafe { d_volume(x.as_ptr(), dx.as_mut_ptr(), 1.0) }, 29.0);
    assert_eq!(dx, [[12.0, 8.0, 6.0], [1.0, 0.0, 0.0]]);
    assert_eq!(unsafe { volume_along(x.as_ptr(), x.as_ptr()) }, (29.0, 77.0));
}

#[derive(Clone, Copy, Debug, Differentiable, PartialEq)]
#[repr(C)]
struct Term(f32, i32, f64);

#[autodiff_reverse(d_raise, Duplicated, Duplicated)]
#[autodiff_forward(raise_along, Dual, Dual)]
unsafe fn raise(from: *const Term, to: *mut Term) {
    unsafe { (*to).2 = f64::from((*from).0) * (*from).2.powi((*from).1) }
}

#[test]
fn a_pointer_to_a_struct() {
    let (from, mut to) = (Term(2.0, 2, 3.0), Term(0.0, 0, 0.0));
    let (mut d_from, mut d_to) = (from.zeroed(), Term(7.0, 0, 1.0));
    unsafe { d_raise(&from, &mut d_from, &mut to, &mut d_to) };
    assert_eq!((to.2, d_from, d_to), (18.0, Term(9.0, 2, 12.0), Term(7.0, 0, 0.0)));
    unsafe { raise_along(&from, &Term(1.0, 0, 1.0), &mut to, &mut d_to) };
    assert_eq!(d_to, Term(7.0, 0, 21.0));
}

#[autodiff_reverse(d_square, ActiveOnly, Active)]
fn square(x: f64) -> f64 {
    x * x
}

#[test]
fn active_only_on_a_parameter() {
    assert_eq!(d_square(3.0, 1.0), (9.0, 6.0));
}

#[derive(Differentiable)]
struct VectorView<T>(Vec<T>);

#[autodiff_reverse(d_first, Duplicated, Active)]
fn first<T: Copy>(x: &VectorView<T>) -> T {
    x.0[0]
}

#[test]
fn an_own_type_may_be_named_like_a_view() {
    let mut dx = VectorView(vec![0.0]);
    assert_eq!((d_first(&VectorView(vec![2.0]), &mut dx, 3.0), dx.0), (2.0, vec![3.0]));
}
