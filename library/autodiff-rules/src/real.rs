//! Arithmetic on either float type, and the matrices of the seam as views.

use core::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub, SubAssign};

use super::seam::Strided;
use autodiff::{Float, View, ViewMut, stop_gradient};

pub trait Real:
    Float
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
{
    const ZERO: Self;
    const EPSILON: Self;
    const NAN: Self;

    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    fn is_finite(self) -> bool;
}

macro_rules! real {
    ($float:ident, $sqrt:ident) => {
        impl Real for $float {
            const ZERO: Self = 0.0;
            const EPSILON: Self = $float::EPSILON;
            const NAN: Self = $float::NAN;

            #[inline]
            fn abs(self) -> Self {
                self.abs()
            }

            #[inline]
            fn sqrt(self) -> Self {
                // `core` has none.
                unsafe extern "C" {
                    safe fn $sqrt(x: $float) -> $float;
                }
                $sqrt(self)
            }

            #[inline]
            fn is_finite(self) -> bool {
                self.is_finite()
            }
        }
    };
}

real!(f32, sqrtf);
real!(f64, sqrt);

/// The value, with the derivatives of a model that computes the same in another way.
#[inline]
pub fn with_slopes<T: Real>(value: T, model: T) -> T {
    // No finite number can carry the slope of an overflow.
    if model.is_finite() { stop_gradient(value) - (stop_gradient(model) - model) } else { model }
}

impl<T: Float> Strided<T> {
    /// # Safety
    ///
    /// As [`View::from_raw_parts`].
    #[inline]
    pub unsafe fn view<'a>(self) -> View<'a, T> {
        // SAFETY: the caller's promise.
        unsafe { View::from_raw_parts(self.start, self.shape, self.strides) }
    }

    /// # Safety
    ///
    /// As [`ViewMut::from_raw_parts`].
    #[inline]
    pub unsafe fn view_mut<'a>(self) -> ViewMut<'a, T> {
        // SAFETY: the caller's promise.
        unsafe { ViewMut::from_raw_parts(self.start, self.shape, self.strides) }
    }

    #[inline]
    pub fn of(view: View<T>) -> Self {
        Strided::new(view.as_ptr(), view.shape(), view.strides())
    }
}
