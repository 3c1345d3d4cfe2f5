//! The determinant of a square matrix by recursive expansion by minors: a great many calls, each
//! with little arithmetic.
//! tolerance: 1e-7

use crate::harness::Lcg;

pub struct Data {
    order: usize,
}

/// `x` holds the matrix, row by row.
pub fn setup(large: bool) -> (Vec<f64>, Data) {
    let order = if large { 10 } else { 8 };
    (Lcg(31).vector(order * order, -1.0, 1.0), Data { order })
}

/// The determinant of the rows from `row` on, and the columns that are left. These form a list
/// in which `next[order]` is the first and `order` marks the end, so none is ever copied.
fn minor(matrix: &[f64], order: usize, row: usize, next: &mut [usize]) -> f64 {
    let mut column = next[order];
    if row + 1 == order {
        return matrix[row * order + column];
    }
    let (mut total, mut sign, mut previous) = (0.0, 1.0, order);
    while column != order {
        next[previous] = next[column];
        total += sign * matrix[row * order + column] * minor(matrix, order, row + 1, next);
        next[previous] = column;
        (previous, column, sign) = (column, next[column], -sign);
    }
    total
}

pub fn objective(x: &[f64], data: &Data) -> f64 {
    let mut next: Vec<usize> = (1..=data.order).chain([0]).collect();
    minor(x, data.order, 0, &mut next)
}
