//! The types that derivatives can enter and leave through.

mod containers;
mod foreign;
mod scalars;
mod tuples;

use crate::shape::Difference;
use crate::walk::Walker;

/// A type whose floats can carry derivatives.
///
/// Every differentiated parameter and result implements it. A derivative has the same type as its
/// value, and the same *shape*: equal lengths and equal enum variants, at every depth.
///
/// It is implemented for `f32`, `f64`, arrays, slices, tuples, `Vec`, `Box` and `Option`, and for
/// integers, `bool`, `char` and `String`, which carry no derivative. The cargo features
/// `nalgebra`, `ndarray`, `glam` and `num-complex` add those crates' types.
/// [Derive it](derive@crate::Differentiable)
/// for your own types.
///
/// ```
/// use autodiff::Differentiable;
///
/// let value = (vec![1.0, 2.0], Some(3.0_f32), 7_usize);
/// assert_eq!(value.zeroed(), (vec![0.0, 0.0], Some(0.0), 7));
/// ```
///
/// # Safety
///
/// The hidden items describe the type's memory to the engine, and are not a stable interface. Use
/// the derive.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not `Differentiable`",
    label = "a derivative cannot enter or leave through this type",
    note = "add `#[derive(Differentiable)]` to a type of your own; otherwise make the parameter \
            `Const`, or mark the field `#[differentiable(skip)]`"
)]
pub unsafe trait Differentiable {
    /// A value of the same shape whose floats are all zero, to use as a shadow.
    ///
    /// Whatever carries no derivative is cloned.
    ///
    /// ```
    /// use autodiff::Differentiable;
    ///
    /// let rows = vec![vec![1.0], vec![2.0, 3.0]];
    /// assert_eq!(rows.zeroed(), [vec![0.0], vec![0.0, 0.0]]);
    /// ```
    #[must_use]
    fn zeroed(&self) -> Self
    where
        Self: Sized;

    #[doc(hidden)]
    const CONTENTS: Contents;

    /// Succeeds only if `walk` may be given the two values.
    #[doc(hidden)]
    fn compare_shape<E: Difference>(&self, shadow: &Self) -> Result<(), E>;

    /// Shows `walker` every float and every pointer in `this`.
    ///
    /// # Safety
    ///
    /// Both pointers must lead to valid values of one shape, and allow what `walker` does.
    #[doc(hidden)]
    unsafe fn walk<W: Walker>(this: *const Self, shadow: *const Self, walker: W);

    /// Gives `tangent` the shape of `self`. What its floats then hold is unspecified.
    #[doc(hidden)]
    fn fit_tangent(&self, tangent: &mut Self);
}

/// What the bytes of a type are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    /// No floats, no pointers, and one shape.
    Plain,
    /// *Flat*: nothing but `f32`s, without padding.
    F32,
    /// *Flat*: nothing but `f64`s, without padding.
    F64,
    /// Anything else.
    Mixed,
}

impl Contents {
    pub(crate) const fn is_flat(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// The contents of a struct of `size` bytes, from the contents and size of each field.
    pub const fn of_fields(size: usize, mut fields: &[(Self, usize)]) -> Self {
        let mut common = Self::Plain;
        let mut covered = 0;
        while let [(contents, bytes), rest @ ..] = fields {
            if *bytes > 0 {
                if covered > 0 && *contents as u8 != common as u8 {
                    return Self::Mixed;
                }
                common = *contents;
                covered += *bytes;
            }
            fields = rest;
        }
        if common.is_flat() && covered != size { Self::Mixed } else { common }
    }
}

/// The `fit_tangent` of every sized type, which a default method cannot express.
#[doc(hidden)]
#[macro_export]
macro_rules! __fit_tangent_by_replacing {
    () => {
        #[inline]
        fn fit_tangent(&self, tangent: &mut Self) {
            $crate::__private::fit_tangent_by_replacing(self, tangent);
        }
    };
}

/// Replaces a tangent that no longer has the shape of its value.
#[inline]
pub fn fit_tangent_by_replacing<T: Differentiable>(primal: &T, tangent: &mut T) {
    if !crate::shape::matches(primal, tangent) {
        *tangent = primal.zeroed();
    }
}
