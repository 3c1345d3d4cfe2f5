//! A few unknowns of a type without pointers: the inverse Jacobian is an array, and nothing is allocated.

use core::array::from_fn;

use super::unseen::{depth, solved};
use super::verdict::{Caller, Fault, is_singular, judge, largest};
use super::{entries, slopes};
use crate::differentiable::Contents;
use crate::{Differentiable, markers, stop_gradient};

/// Whether `X` is flat, and has at most this many floats.
pub const fn fits<X: Differentiable>(room: usize) -> bool {
    X::CONTENTS.is_flat() && count::<X>() <= room
}

const fn count<X: Differentiable>() -> usize {
    size_of::<X>() / if matches!(X::CONTENTS, Contents::F32) { 4 } else { 8 }
}

#[inline]
pub fn root<X: Differentiable, const ROOM: usize>(
    solve: impl FnOnce() -> X,
    residual: &impl Fn(&X) -> X,
    caller: Caller,
) -> X {
    let (mut solution, inverse) = start::<X, ROOM>(solved(solve), residual, caller);
    for _ in 0..depth() {
        let values = listed::<X, ROOM>(&residual(&solution));
        let constants = stop_gradient(values);
        entries::update(&mut solution, |row, old| {
            let term = |at: usize| inverse[row][at] * (values[at] - constants[at]);
            old - (0..const { count::<X>() }).fold(0.0, |sum, at| sum + term(at))
        });
    }
    solution
}

/// The solution and the inverse Jacobian, as constants.
#[inline(never)]
fn start<X: Differentiable, const ROOM: usize>(
    solution: X,
    residual: &impl Fn(&X) -> X,
    caller: Caller,
) -> (X, [[f64; ROOM]; ROOM]) {
    // SAFETY: the function is never inlined, and its result is detached.
    unsafe { markers::inactive() };
    let inverse = inverse_jacobian(&solution, residual).unwrap_or_else(|fault| fault.raise(caller));
    stop_gradient((solution, inverse))
}

#[inline]
fn inverse_jacobian<X: Differentiable, const ROOM: usize>(
    solution: &X,
    residual: &impl Fn(&X) -> X,
) -> Result<[[f64; ROOM]; ROOM], Fault> {
    let ((count, epsilon), point) = (entries::measure(solution), listed::<X, ROOM>(solution));
    let evaluate = |point: &[f64; ROOM], direction: &[f64; ROOM]| {
        let (value, slope) = slopes::forward(residual, solution, point, direction);
        (listed::<X, ROOM>(&value), listed::<X, ROOM>(&slope))
    };
    let (mut value, mut jacobian) = ([0.0; ROOM], [[0.0; ROOM]; ROOM]);
    for column in 0..count {
        let slope;
        (value, slope) = evaluate(&point, &unit(column));
        jacobian.iter_mut().zip(slope).for_each(|(row, entry)| row[column] = entry);
    }
    if !(largest(&point).is_finite() && largest(&value).is_finite()) {
        return Err(Fault::ValueNotFinite);
    }
    let inverse = invert(&jacobian, count, epsilon)?;
    let solve = |it: [f64; ROOM]| inverse.map(|row| (0..count).map(|at| row[at] * it[at]).sum());
    judge(&point, value, epsilon, solve, |point, direction| evaluate(point, direction).1)?;
    Ok(inverse)
}

/// Inverts the leading `count` rows and columns, by Gauss-Jordan elimination.
#[inline]
fn invert<const ROOM: usize>(
    matrix: &[[f64; ROOM]; ROOM],
    count: usize,
    epsilon: f64,
) -> Result<[[f64; ROOM]; ROOM], Fault> {
    if !largest(matrix.as_flattened()).is_finite() {
        return Err(Fault::SlopeNotFinite);
    }
    let (mut left, mut inverse) = (*matrix, from_fn::<_, ROOM, _>(unit::<ROOM>));
    let mut scales = matrix.each_ref().map(|row| largest(row));
    for step in 0..count {
        let merit = |row: usize| left[row][step].abs() / scales[row];
        let best = (step + 1..count).fold(step, |a, b| if merit(b) > merit(a) { b } else { a });
        left.swap(step, best);
        inverse.swap(step, best);
        scales.swap(step, best);
        let pivot = left[step][step];
        for at in 0..count {
            left[step][at] /= pivot;
            inverse[step][at] /= pivot;
        }
        for row in (0..count).filter(|&row| row != step) {
            let factor = left[row][step];
            for at in 0..count {
                left[row][at] -= factor * left[step][at];
                inverse[row][at] -= factor * inverse[step][at];
            }
        }
    }
    // The determinant's condition number, which no scaling of rows or columns changes.
    let terms = |row: usize| (0..count).map(move |at| (matrix[row][at] * inverse[at][row]).abs());
    let condition = (0..count).map(|row| terms(row).sum::<f64>()).sum();
    if is_singular(condition, epsilon) { Err(Fault::Singular) } else { Ok(inverse) }
}

#[inline]
fn unit<const ROOM: usize>(axis: usize) -> [f64; ROOM] {
    let mut unit = [0.0; ROOM];
    unit[axis] = 1.0;
    unit
}

#[inline]
fn listed<X: Differentiable, const ROOM: usize>(value: &X) -> [f64; ROOM] {
    let mut list = [0.0; ROOM];
    entries::read(value, &mut list);
    list
}
