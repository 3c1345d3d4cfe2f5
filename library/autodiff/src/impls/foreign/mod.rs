//! The types of other crates, each behind a cargo feature.
//!
//! To rustc, two versions of a crate are two crates. So a file's macro `version` implements each.

/// What the derive would write for a struct whose fields are all public.
#[cfg(any(feature = "_glam", feature = "num-complex"))]
macro_rules! public_fields {
    (impl[$($generics:tt)*] $name:ty { $($field:ident: $ty:ty),+ }) => {
        // SAFETY: every field is compared and walked; `zeroed` would not compile without one.
        unsafe impl<$($generics)*> $crate::Differentiable for $name {
            const CONTENTS: $crate::__private::Contents = $crate::__private::Contents::of_fields(
                size_of::<Self>(),
                &[$((<$ty as $crate::Differentiable>::CONTENTS, size_of::<$ty>())),+],
            );

            #[inline]
            fn zeroed(&self) -> Self {
                Self { $($field: $crate::Differentiable::zeroed(&self.$field)),+ }
            }

            #[inline]
            fn compare_shape<E: $crate::difference::Difference>(&self, shadow: &Self) -> Result<(), E> {
                $($crate::difference::in_field(
                    stringify!($field),
                    $crate::Differentiable::compare_shape(&self.$field, &shadow.$field),
                )?;)+
                Ok(())
            }

            #[inline]
            unsafe fn walk<W: $crate::differentiable::Walker>(this: *const Self, shadow: *const Self, walker: W) {
                // SAFETY: structs of one shape have fields of one shape.
                unsafe {
                    $($crate::walk::walk_field(&raw const (*this).$field, this, shadow, walker);)+
                }
            }

            $crate::__fit_tangent_by_replacing!();
        }
    };
}

#[cfg(feature = "faer")]
mod faer;
#[cfg(feature = "_glam")]
mod glam;
#[cfg(feature = "_nalgebra")]
mod nalgebra;
#[cfg(feature = "_ndarray")]
mod ndarray;
#[cfg(any(feature = "faer", feature = "_nalgebra", feature = "_ndarray"))]
mod strided;

#[cfg(feature = "num-complex")]
public_fields!(impl[T: crate::Differentiable] num_complex::Complex<T> { re: T, im: T });
