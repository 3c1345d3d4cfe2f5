//! Floats, and the types that carry no derivative.

use alloc::string::String;
use core::marker::PhantomData;

use crate::difference::Difference;
use crate::differentiable::{Contents, Differentiable, Walker};

macro_rules! float {
    ($float:ty, $contents:ident) => {
        // SAFETY: the value is one float.
        unsafe impl Differentiable for $float {
            const CONTENTS: Contents = Contents::$contents;

            #[inline]
            fn zeroed(&self) -> Self {
                0.0
            }

            #[inline]
            fn compare_shape<E: Difference>(&self, _: &Self) -> Result<(), E> {
                Ok(())
            }

            #[inline]
            unsafe fn walk<W: Walker>(this: *const Self, shadow: *const Self, walker: W) {
                // SAFETY: each pointer leads to one float.
                unsafe { walker.floats(this, shadow, 1) }
            }

            crate::__fit_tangent_by_replacing!();
        }
    };
}

float!(f32, F32);
float!(f64, F64);

macro_rules! plain {
    ($($(for<$parameter:ident>)? [$plain:ty]),*) => {$(
        // SAFETY: the type holds neither floats nor pointers.
        unsafe impl$(<$parameter: ?Sized>)? Differentiable for $plain {
            const CONTENTS: Contents = Contents::Plain;

            #[inline]
            fn zeroed(&self) -> Self {
                *self
            }

            #[inline]
            fn compare_shape<E: Difference>(&self, _: &Self) -> Result<(), E> {
                Ok(())
            }

            #[inline]
            unsafe fn walk<W: Walker>(_: *const Self, _: *const Self, _: W) {}

            crate::__fit_tangent_by_replacing!();
        }
    )*};
}

plain!([u8], [u16], [u32], [u64], [u128], [usize], [i8], [i16], [i32], [i64], [i128], [isize]);
plain!([bool], [char], [()], for<T> [PhantomData<T>]);

// SAFETY: the walk declares the whole value opaque and never looks at the shadow.
unsafe impl Differentiable for String {
    const CONTENTS: Contents = Contents::Mixed;

    #[inline]
    fn zeroed(&self) -> Self {
        self.clone()
    }

    #[inline]
    fn compare_shape<E: Difference>(&self, _: &Self) -> Result<(), E> {
        Ok(())
    }

    #[inline]
    unsafe fn walk<W: Walker>(this: *const Self, _: *const Self, walker: W) {
        // SAFETY: `this` is the value being walked.
        unsafe { walker.opaque(this.cast(), size_of::<Self>()) }
    }

    crate::__fit_tangent_by_replacing!();
}
