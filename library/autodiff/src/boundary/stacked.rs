//! Cuts the tangent of a `Dualv` slice, which holds its directions end to end, into one for each.

use core::{array, mem};

/// The directions of the tangent of a `&[T]`.
#[inline]
#[track_caller]
pub fn split<'t, T, const N: usize>(
    derivative: &str,
    name: &str,
    primal: &[T],
    tangent: &'t [T],
) -> [&'t [T]; N] {
    check_length(derivative, name, primal.len(), tangent.len(), N);
    array::from_fn(|direction| &tangent[direction * primal.len()..][..primal.len()])
}

/// The directions of the tangent of a `&mut [T]`.
#[inline]
#[track_caller]
pub fn split_mut<'t, T, const N: usize>(
    derivative: &str,
    name: &str,
    primal: &[T],
    mut tangent: &'t mut [T],
) -> [&'t mut [T]; N] {
    check_length(derivative, name, primal.len(), tangent.len(), N);
    array::from_fn(|_| {
        let direction;
        (direction, tangent) = mem::take(&mut tangent).split_at_mut(primal.len());
        direction
    })
}

#[inline]
#[track_caller]
fn check_length(derivative: &str, name: &str, primal: usize, tangent: usize, width: usize) {
    assert!(
        primal.checked_mul(width) == Some(tangent),
        "`{derivative}`: the tangent of `{name}` has the wrong shape: `{name}` has length \
         {primal}, but its tangent has length {tangent}, and not {width} times {primal}"
    );
}
