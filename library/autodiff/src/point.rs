//! What [`jacobian`](crate::jacobian) makes of its point.
//!
//! A closure's parameter gets its type from the point, before its body is read. A list of `f64`s must give
//! a slice, and so cannot stand for itself as well. No bound can say "any other type", so those that stand
//! for themselves are marked one by one.

use alloc::vec::Vec;
use core::marker::PhantomData;
use core::ops::Deref;

/// A point for a function from `X` to `Y`. `Way` only keeps the implementations apart.
#[diagnostic::on_unimplemented(
    message = "`jacobian` cannot take this function at a `{Self}`",
    note = "it takes a function from `&[f64]` to `Vec<f64>`, or one of a tuple or of a type that \
            derives `Differentiable`; `jacobian_of` takes one of any `Differentiable` type"
)]
pub trait Point<X: ?Sized, Y, Way> {
    fn input(&self) -> &X;
}

/// A tuple, or a type that derives `Differentiable`.
pub trait Composite {}

pub struct AsSlice;
pub struct Itself;
pub struct Behind<Way>(PhantomData<Way>);

impl Point<[f64], Vec<f64>, AsSlice> for [f64] {
    fn input(&self) -> &[f64] {
        self
    }
}

impl<const N: usize> Point<[f64], Vec<f64>, AsSlice> for [f64; N] {
    fn input(&self) -> &[f64] {
        self
    }
}

impl<X: Composite, Y> Point<X, Y, Itself> for X {
    fn input(&self) -> &X {
        self
    }
}

impl<X: ?Sized, Y, Way, P> Point<X, Y, Behind<Way>> for P
where
    P: Deref<Target: Point<X, Y, Way>> + ?Sized,
{
    fn input(&self) -> &X {
        P::Target::input(self)
    }
}
