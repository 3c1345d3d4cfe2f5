//! The standard library's types as parameters and results.

use autodiff::{Differentiable, autodiff};

#[autodiff(reverse_jagged, Reverse, Duplicated, Active)]
#[autodiff(forward_jagged, Forward, Dual, Dual)]
fn jagged(rows: &[Vec<f64>]) -> f64 {
    rows.iter().map(|row| row.iter().product::<f64>()).sum()
}

#[test]
fn nested_vectors() {
    let rows = vec![vec![2.0, 3.0], vec![], vec![4.0]];
    let mut shadow = rows.zeroed();
    assert_eq!(reverse_jagged(&rows, &mut shadow, 1.0), 11.0);
    assert_eq!(shadow, [vec![3.0, 2.0], vec![], vec![1.0]]);
    assert_eq!(forward_jagged(&rows, &shadow), (11.0, 14.0));
}

#[autodiff(reverse_transpose, Reverse, Active, Active)]
#[autodiff(forward_transpose, Forward, Dual, DualOnly)]
fn transpose(m: [[f32; 2]; 2]) -> [[f32; 2]; 2] {
    [[m[0][0], m[1][0]], [m[0][1], m[1][1] * m[1][1]]]
}

#[test]
fn arrays_by_value() {
    let (m, d) = ([[1.0, 2.0], [3.0, 4.0]], [[5.0, 6.0], [7.0, 8.0]]);
    let expected = [[5.0, 7.0], [6.0, 64.0]];
    assert_eq!(reverse_transpose(m, d), (transpose(m), expected));
    assert_eq!(forward_transpose(m, d), expected);
}

type Mixed = (f32, u8, f64, bool, String);

#[autodiff(reverse_mixed, Reverse, Active, ActiveOnly)]
#[autodiff(forward_mixed, Forward, Dual, Dual)]
fn mixed((single, count, double, negate, mut label): Mixed) -> (f64, String) {
    label.push('!');
    let product = f64::from(single) * f64::from(count) * double;
    (if negate { -product } else { product }, label)
}

#[test]
fn tuples_with_parts_that_carry_no_derivative() {
    let value = || (2.0, 3, 5.0, true, "a".to_owned());
    assert_eq!(reverse_mixed(value(), (1.0, String::new())), (-15.0, 3, -6.0, true, "a".into()));
    let tangent = (1.0, 0, 1.0, false, String::new());
    assert_eq!(forward_mixed(value(), tangent), ((-30.0, "a!".into()), (-21.0, "a!".into())));
}

#[autodiff(reverse_extend, Reverse, Active, Active)]
#[autodiff(forward_extend, Forward, Dual, Dual)]
fn extend(mut x: Vec<f64>) -> Vec<f64> {
    x.push(x[0] * x[1]);
    x
}

#[test]
fn vector_moves_through_and_grows() {
    for capacity in [2, 8] {
        let x = || {
            let mut x = Vec::with_capacity(capacity);
            x.extend([2.0, 3.0]);
            x
        };
        let value = vec![2.0, 3.0, 6.0];
        assert_eq!(reverse_extend(x(), vec![1.0, 2.0, 10.0]), (value.clone(), vec![31.0, 22.0]));
        assert_eq!(forward_extend(x(), vec![1.0, 2.0]), (value, vec![1.0, 2.0, 7.0]));
    }
}

#[autodiff(reverse_boxes, Reverse, Active, Duplicated, Active)]
#[autodiff(forward_boxes, Forward, Dual, Dual, DualOnly)]
fn boxes(scale: Option<Box<f64>>, values: &Option<Box<[f64]>>) -> Option<Box<f64>> {
    Some(Box::new(*scale? * values.as_ref()?.iter().product::<f64>()))
}

#[test]
fn boxes_and_options() {
    let boxed = |x| Some(Box::new(x));
    let values: Option<Box<[f64]>> = Some(Box::new([3.0, 4.0]));
    let mut shadow = values.zeroed();
    let gradient = reverse_boxes(boxed(2.0), &values, &mut shadow, boxed(1.0));
    assert_eq!(gradient, (boxed(24.0), boxed(12.0)));
    assert_eq!(shadow.as_deref(), Some(&[8.0, 6.0][..]));
    assert_eq!(forward_boxes(boxed(2.0), boxed(1.0), &values, &shadow), boxed(112.0));
    assert_eq!(reverse_boxes(boxed(2.0), &None, &mut None, None), (None, boxed(0.0)));
}

#[autodiff(reverse_exchange, Reverse, Duplicated)]
#[autodiff(forward_exchange, Forward, Dual)]
fn exchange(pair: &mut (Vec<f64>, Vec<f64>)) {
    std::mem::swap(&mut pair.0, &mut pair.1);
    pair.0[0] *= pair.1[0];
}

#[test]
fn swapped_buffers() {
    let (mut pair, mut shadow) = ((vec![2.0], vec![3.0]), (vec![1.0], vec![10.0]));
    reverse_exchange(&mut pair, &mut shadow);
    assert_eq!((pair, shadow), ((vec![6.0], vec![2.0]), (vec![13.0], vec![2.0])));

    let mut tangent = (vec![1.0], vec![10.0]);
    forward_exchange(&mut (vec![2.0], vec![3.0]), &mut tangent);
    assert_eq!(tangent, (vec![23.0], vec![1.0]));
}

#[autodiff(reverse_replace, Reverse, Duplicated)]
#[autodiff(forward_replace, Forward, Dual)]
fn replace(x: &mut Vec<f64>) {
    *x = x.iter().rev().map(|v| v * v).collect();
}

#[test]
fn replaced_buffer() {
    let (mut x, mut shadow) = (vec![2.0, 3.0], vec![1.0, 10.0]);
    reverse_replace(&mut x, &mut shadow);
    assert_eq!((x, shadow), (vec![9.0, 4.0], vec![40.0, 6.0]));

    let mut tangent = vec![1.0, 10.0];
    forward_replace(&mut vec![2.0, 3.0], &mut tangent);
    assert_eq!(tangent, [60.0, 4.0]);
}

#[autodiff(d_gather, Reverse, Duplicated, Active)]
fn gather((indices, values): &(Vec<usize>, Vec<f64>)) -> f64 {
    indices.iter().map(|&index| values[index]).product()
}

#[test]
fn integer_vectors_are_left_alone() {
    let sparse = (vec![1, 1, 0], vec![2.0, 3.0]);
    let mut shadow = sparse.zeroed();
    assert_eq!(d_gather(&sparse, &mut shadow, 1.0), 18.0);
    assert_eq!(shadow, (vec![1, 1, 0], vec![9.0, 12.0]));
}

#[autodiff(d_repeat, Reverse, Active, Const, Active)]
fn repeat(x: f64, mut constants: Vec<f64>) -> Vec<f64> {
    constants[0] *= x;
    constants
}

#[test]
fn constant_vector_becomes_the_result() {
    assert_eq!(d_repeat(2.0, vec![3.0, 4.0], vec![1.0, 1.0]), (vec![6.0, 4.0], 3.0));
}

#[autodiff(d_trade, Reverse, Duplicated, Const, Active)]
fn trade(x: &mut Vec<f64>, constants: &mut Vec<f64>) -> f64 {
    std::mem::swap(x, constants);
    x[0] * constants[0]
}

#[test]
fn buffer_swapped_with_a_constant_one() {
    let mut shadow = vec![10.0];
    assert_eq!(d_trade(&mut vec![2.0], &mut shadow, &mut vec![3.0], 1.0), 6.0);
    assert_eq!(shadow, [3.0]);
}
