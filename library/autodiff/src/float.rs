//! The two float types.

use crate::Differentiable;
use crate::primitive::Primitive;

/// `f32` or `f64`.
///
/// ```
/// use autodiff::{Float, grad};
///
/// fn slope<Y: Float>(f: impl Fn(&f64) -> Y, x: f64) -> f64 {
///     grad(f, &x)
/// }
/// assert_eq!(slope(|x| x * x, 3.0), 6.0);
/// assert_eq!(slope(|x| (x * x) as f32, 3.0), 6.0);
/// ```
#[diagnostic::on_unimplemented(
    message = "expected `f32` or `f64`, found `{Self}`",
    label = "not a float"
)]
pub trait Float: Differentiable + Copy + Primitive {}

impl Float for f32 {}
impl Float for f64 {}
