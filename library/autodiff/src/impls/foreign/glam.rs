//! glam's vectors, matrices, quaternions and affine transforms.

use crate::difference::Difference;
use crate::differentiable::{Contents, Differentiable, Walker};

/// Types that begin with `count` floats. Anything after them is padding, even where it is a SIMD
/// lane that glam computes with: a seed there would leak into the gradient.
macro_rules! leading_floats {
    ($float:ty: $($name:ty = $count:literal),+) => {$(
        // SAFETY: glam lays these types out as arrays of floats, which is what its `AsRef` exposes.
        unsafe impl Differentiable for $name {
            const CONTENTS: Contents = Contents::of_fields(
                size_of::<Self>(),
                &[(<$float>::CONTENTS, size_of::<[$float; $count]>())],
            );

            #[inline]
            fn zeroed(&self) -> Self {
                // SAFETY: the type holds only floats.
                unsafe { core::mem::zeroed() }
            }

            #[inline]
            fn compare_shape<E: Difference>(&self, _: &Self) -> Result<(), E> {
                Ok(())
            }

            #[inline]
            unsafe fn walk<W: Walker>(this: *const Self, shadow: *const Self, walker: W) {
                // SAFETY: both values begin with that many floats.
                unsafe { walker.floats::<$float>(this.cast(), shadow.cast(), $count) }
            }

            crate::__fit_tangent_by_replacing!();
        }
    )+};
}

macro_rules! version {
    ($glam:ident $(with $affine:ident)?) => {
        const _: () = {
            use $glam::{
                Affine2, Affine3A, DAffine2, DAffine3, DMat2, DMat3, DMat4, DQuat, DVec2, DVec3,
                DVec4, Mat2, Mat3, Mat3A, Mat4, Quat, Vec2, Vec3, Vec3A, Vec4,
            };

            leading_floats!(f32: Vec2 = 2, Vec3 = 3, Vec3A = 3, Vec4 = 4, Quat = 4);
            leading_floats!(f32: Mat2 = 4, Mat3 = 9, Mat4 = 16);
            leading_floats!(f64: DVec2 = 2, DVec3 = 3, DVec4 = 4, DQuat = 4);
            leading_floats!(f64: DMat2 = 4, DMat3 = 9, DMat4 = 16);

            public_fields!(impl[] Mat3A { x_axis: Vec3A, y_axis: Vec3A, z_axis: Vec3A });
            public_fields!(impl[] Affine2 { matrix2: Mat2, translation: Vec2 });
            $(public_fields!(impl[] $glam::$affine { matrix3: Mat3, translation: Vec3 });)?
            public_fields!(impl[] Affine3A { matrix3: Mat3A, translation: Vec3A });
            public_fields!(impl[] DAffine2 { matrix2: DMat2, translation: DVec2 });
            public_fields!(impl[] DAffine3 { matrix3: DMat3, translation: DVec3 });
        };
    };
}

#[cfg(feature = "glam-0_30")]
version!(glam_0_30);
#[cfg(feature = "glam-0_31")]
version!(glam_0_31 with Affine3);
#[cfg(feature = "glam-0_32")]
version!(glam_0_32 with Affine3);
#[cfg(feature = "glam-0_33")]
version!(glam_0_33 with Affine3);
#[cfg(feature = "glam")]
version!(glam with Affine3);
