//! Every activity of reverse mode.

use autodiff::{autodiff, autodiff_reverse};

#[autodiff(active, Reverse, Active, Active, Active)]
#[autodiff(active_only, Reverse, Active, Active, ActiveOnly)]
#[autodiff(second_only, Reverse, Const, Active, ActiveOnly)]
#[autodiff(constant_result, Reverse, Active, Const, Const)]
#[autodiff(all_constant, Reverse, Const, Const, Const)]
#[autodiff(width_one, Reverse, 1, Active, Const, Active)]
#[autodiff_reverse(named_mode, Active, Const, Active)]
fn monomial(x: f64, y: f64) -> f64 {
    x * x * y
}

#[test]
fn active_result_comes_before_the_gradients() {
    assert_eq!(active(3.0, 5.0, 2.0), (45.0, 60.0, 18.0));
}

#[test]
fn active_only_result_leaves_just_the_gradients() {
    assert_eq!(active_only(3.0, 5.0, 2.0), (60.0, 18.0));
    assert_eq!(second_only(3.0, 5.0, 2.0), 18.0);
}

#[test]
fn constant_result_takes_no_seed() {
    assert_eq!(constant_result(3.0, 5.0), (45.0, 0.0));
    assert_eq!(all_constant(3.0, 5.0), 45.0);
}

#[test]
fn other_spellings() {
    assert_eq!(width_one(3.0, 5.0, 1.0), (45.0, 30.0));
    assert_eq!(named_mode(3.0, 5.0, 1.0), (45.0, 30.0));
}

#[autodiff(d_dot, Reverse, Duplicated, Dup, Active)]
#[autodiff(d_dot_left, Reverse, DuplicatedOnly, Const, ActiveOnly)]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[test]
fn gradient_is_added_to_the_shadow() {
    let (mut da, mut db) = ([10.0, 20.0], [0.0; 2]);
    assert_eq!(d_dot(&[1.0, 2.0], &mut da, &[3.0, 4.0], &mut db, 2.0), 11.0);
    assert_eq!((da, db), ([16.0, 28.0], [2.0, 4.0]));
}

#[test]
fn derivative_follows_the_parameter_and_not_the_address() {
    let x = [1.0, 2.0];
    let mut dx = [0.0; 2];
    let () = d_dot_left(&x, &mut dx, &x, 1.0);
    assert_eq!(dx, x);
}

#[autodiff(d_scale, Reverse, Duplicated, Active)]
#[autodiff(d_scale_only, Reverse, DuplicatedOnly, Const)]
fn scale(x: &mut [f64], factor: f64) {
    x.iter_mut().for_each(|v| *v = *v * *v * factor);
}

#[test]
fn mutable_shadow_turns_from_seed_into_gradient() {
    let (mut x, mut dx) = ([1.0, 2.0], [1.0, 10.0]);
    assert_eq!(d_scale(&mut x, &mut dx, 3.0), 41.0);
    assert_eq!((x, dx), ([3.0, 12.0], [6.0, 120.0]));

    let mut dx = [1.0, 10.0];
    let () = d_scale_only(&mut [1.0, 2.0], &mut dx, 3.0);
    assert_eq!(dx, [6.0, 120.0]);
}

#[autodiff(d_store, Reverse, Active, Active, Duplicated)]
fn store(x: f32, y: f32, out: &mut f32) {
    *out = x * y;
}

#[test]
fn overwritten_output_has_no_gradient() {
    let (mut out, mut dout) = (7.0, 2.0);
    assert_eq!(d_store(3.0, 5.0, &mut out, &mut dout), (10.0, 6.0));
    assert_eq!((out, dout), (15.0, 0.0));
}

#[autodiff(d_through_scratch, Reverse, Active, Const, Active)]
fn through_scratch(x: f64, scratch: &mut [f64]) -> f64 {
    scratch[0] = x * scratch[1];
    scratch.iter().map(|v| v * v).sum()
}

#[autodiff(d_through_vector, Reverse, Active, Const, Active)]
fn through_vector(x: f64, scratch: &mut Vec<f64>) -> f64 {
    scratch.push(x * scratch[0]);
    scratch.iter().map(|v| v * v).sum()
}

#[test]
fn active_values_pass_through_constant_scratch() {
    let mut scratch = [0.0, 2.0];
    assert_eq!(d_through_scratch(3.0, &mut scratch, 1.0), (40.0, 24.0));
    assert_eq!(scratch, [6.0, 2.0]);
}

#[test]
fn active_values_pass_through_a_constant_vector() {
    let mut scratch = vec![2.0];
    assert_eq!(d_through_vector(3.0, &mut scratch, 1.0), (40.0, 24.0));
    assert_eq!(scratch, [2.0, 6.0]);
}

#[autodiff(d_raw, Reverse, Duplicated, Duplicated, Const)]
unsafe fn raw(from: *const f64, to: *mut f64, count: usize) {
    for i in 0..count {
        unsafe { *to.add(i) = *from.add(i) * *from.add(i) };
    }
}

#[test]
fn raw_pointers() {
    let (x, mut dx, mut y, mut dy) = ([3.0, 4.0], [0.0; 2], [0.0; 2], [1.0, 2.0]);
    unsafe { d_raw(x.as_ptr(), dx.as_mut_ptr(), y.as_mut_ptr(), dy.as_mut_ptr(), 2) };
    assert_eq!((y, dx, dy), ([9.0, 16.0], [6.0, 16.0], [0.0; 2]));
}
