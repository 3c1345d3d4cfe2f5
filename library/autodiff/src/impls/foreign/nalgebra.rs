//! nalgebra's matrices, vectors, views and geometry.
//!
//! A type with a constraint, such as a unit quaternion, counts as the numbers that it stores.

use super::strided::{self, Strided, view, view_input};
use crate::Differentiable;
use crate::difference::Difference;
use crate::differentiable::{Contents, Walker};
use crate::layout::mirror;
use crate::walk::walk_field;

/// The mirror of a view.
struct Viewed<Shape, Strides> {
    first: *const u8,
    _shape: Shape,
    _strides: Strides,
}

/// The mirror of a similarity.
#[derive(Differentiable)]
#[repr(C)]
struct Scaled<I, T> {
    isometry: I,
    scaling: T,
}

/// For a type whose fields are private, but whose `repr` gives it the layout of another.
macro_rules! laid_out_as {
    (impl[$($generics:tt)*] $name:ty, $like:ty) => {
        // SAFETY: the layouts are the same, and no float makes the type unsound.
        unsafe impl<$($generics)*> Differentiable for $name {
            const CONTENTS: Contents = crate::foreign_field::contents_like::<Self, $like>();

            #[inline]
            fn zeroed(&self) -> Self {
                // SAFETY: as above.
                unsafe { crate::foreign_field::zeroed_like::<Self, $like>(self) }
            }

            #[inline]
            fn compare_shape<E: Difference>(&self, shadow: &Self) -> Result<(), E> {
                // SAFETY: as above.
                unsafe { <$like>::compare_shape(&*mirror(self), &*mirror(shadow)) }
            }

            #[inline]
            unsafe fn walk<W: Walker>(this: *const Self, shadow: *const Self, walker: W) {
                // SAFETY: as above.
                unsafe { <$like>::walk(mirror(this), mirror(shadow), walker) }
            }

            crate::__fit_tangent_by_replacing!();
        }
    };
}

macro_rules! version {
    ($nalgebra:ident) => {
        const _: () = {
            use $nalgebra::allocator::Allocator;
            use $nalgebra::{DefaultAllocator, OMatrix};
            use $nalgebra::{
                ArrayStorage, Dim, DualQuaternion, Isometry, Matrix, Matrix3, Matrix4, MatrixView,
                MatrixViewMut, Orthographic3, Perspective3, Point, Quaternion, RawStorage,
                RealField, Rotation, SMatrix, SVector, Scalar, Scale, Similarity, TCategory,
                Transform, Translation, Unit, VecStorage, Vector4,
            };

            // SAFETY: the storage is the matrix's only field that has a size.
            unsafe impl<T, R, C, S> Differentiable for Matrix<T, R, C, S>
            where
                R: Dim,
                C: Dim,
                S: RawStorage<T, R, C> + Differentiable,
            {
                const CONTENTS: Contents =
                    Contents::of_fields(size_of::<Self>(), &[(S::CONTENTS, size_of::<S>())]);

                #[inline]
                fn zeroed(&self) -> Self {
                    Self::from_data(self.data.zeroed())
                }

                #[inline]
                fn compare_shape<E: Difference>(&self, shadow: &Self) -> Result<(), E> {
                    self.data.compare_shape(&shadow.data)
                }

                #[inline]
                unsafe fn walk<W: Walker>(this: *const Self, shadow: *const Self, walker: W) {
                    // SAFETY: the storage lies within the matrix.
                    unsafe { walk_field(&raw const (*this).data, this, shadow, walker) }
                }

                crate::__fit_tangent_by_replacing!();
            }

            // SAFETY: the storage is a transparent wrapper of nested arrays.
            unsafe impl<T: Differentiable, const R: usize, const C: usize> Differentiable
                for ArrayStorage<T, R, C>
            {
                const CONTENTS: Contents = T::CONTENTS;

                #[inline]
                fn zeroed(&self) -> Self {
                    Self(self.0.zeroed())
                }

                #[inline]
                fn compare_shape<E: Difference>(&self, shadow: &Self) -> Result<(), E> {
                    self.0.as_flattened().compare_shape(shadow.0.as_flattened())
                }

                #[inline]
                unsafe fn walk<W: Walker>(this: *const Self, shadow: *const Self, walker: W) {
                    // SAFETY: the arrays lie within the storage.
                    unsafe { walk_field(&raw const (*this).0, this, shadow, walker) }
                }

                crate::__fit_tangent_by_replacing!();
            }

            // SAFETY: the storage is a `Vec` and two dimensions, which are integers or have no size.
            unsafe impl<T: Differentiable, R: Dim, C: Dim> Differentiable for VecStorage<T, R, C>
            where
                Self: RawStorage<T, R, C>,
            {
                const CONTENTS: Contents = Contents::Mixed;

                #[inline]
                fn zeroed(&self) -> Self {
                    let (rows, columns) = self.shape();
                    Self::new(rows, columns, self.as_vec().zeroed())
                }

                #[inline]
                fn compare_shape<E: Difference>(&self, shadow: &Self) -> Result<(), E> {
                    let size = |storage: &Self| (storage.shape().0.value(), storage.shape().1.value());
                    let (ours, theirs) = (size(self), size(shadow));
                    if ours != theirs {
                        return Err(E::new(
                            format_args!("is {} by {}", ours.0, ours.1),
                            format_args!("is {} by {}", theirs.0, theirs.1),
                        ));
                    }
                    self.as_vec().compare_shape(shadow.as_vec())
                }

                #[inline]
                unsafe fn walk<W: Walker>(this: *const Self, shadow: *const Self, walker: W) {
                    // SAFETY: the `Vec` lies within the storage.
                    unsafe { walk_field((*this).as_vec(), this, shadow, walker) }
                }

                crate::__fit_tangent_by_replacing!();
            }

            public_fields!(impl[T: Differentiable + Scalar, const D: usize] Point<T, D> { coords: SVector<T, D> });
            public_fields!(impl[T: Differentiable] Quaternion<T> { coords: Vector4<T> });
            public_fields!(impl[T: Differentiable] DualQuaternion<T> { real: Quaternion<T>, dual: Quaternion<T> });
            public_fields!(impl[T: Differentiable, const D: usize] Translation<T, D> { vector: SVector<T, D> });
            public_fields!(impl[T: Differentiable, const D: usize] Scale<T, D> { vector: SVector<T, D> });
            public_fields!(
                impl[T: Differentiable, R: Differentiable, const D: usize] Isometry<T, R, D> {
                    rotation: R, translation: Translation<T, D>
                }
            );

            laid_out_as!(impl[T: Differentiable] Unit<T>, T);
            laid_out_as!(impl[T: Differentiable, const D: usize] Rotation<T, D>, SMatrix<T, D, D>);
            laid_out_as!(impl[T: Differentiable] Perspective3<T>, Matrix4<T>);
            laid_out_as!(impl[T: Differentiable] Orthographic3<T>, Matrix4<T>);
            laid_out_as!(impl[T: Differentiable + RealField, C: TCategory] Transform<T, C, 2>, Matrix3<T>);
            laid_out_as!(impl[T: Differentiable + RealField, C: TCategory] Transform<T, C, 3>, Matrix4<T>);
            laid_out_as!(
                impl[T: Differentiable, R: Differentiable, const D: usize] Similarity<T, R, D>,
                Scaled<Isometry<T, R, D>, T>
            );

            // SAFETY: these are the matrix's own methods.
            unsafe impl<T: Differentiable, R: Dim, C: Dim, S: RawStorage<T, R, C>> Strided
                for Matrix<T, R, C, S>
            {
                type Item = T;

                const IS_MATRIX: bool = true;

                #[inline]
                fn first(&self) -> *const T {
                    self.as_ptr()
                }

                #[inline]
                fn axis_count(&self) -> usize {
                    2
                }

                #[inline]
                fn axis(&self, at: usize) -> (usize, isize) {
                    let ((rows, columns), (down, across)) = (self.shape(), self.strides());
                    [(columns, across.cast_signed()), (rows, down.cast_signed())][at]
                }
            }

            view_input!(
                impl[T: Differentiable + Scalar, R: Dim, C: Dim, Down: Dim, Across: Dim]
                    MatrixView<'_, T, R, C, Down, Across> where [DefaultAllocator: Allocator<R, C>],
                gradient OMatrix<T, R, C> = |it| it.map(|entry| entry.zeroed()),
                |gradient| gradient.generic_view_mut((0, 0), it.shape_generic())
            );
            view!(
                impl['a, T: Differentiable, R: Dim, C: Dim, Down: Dim, Across: Dim]
                    MatrixView<'a, T, R, C, Down, Across>,
                READ, gradient in MatrixViewMut<'a, T, R, C, Down, Across>,
                |this, shadow, walker| {
                    let cell = &raw const (*mirror::<_, Viewed<(R, C), (Down, Across)>>(this)).first;
                    strided::walk_view(this, cell, shadow, walker)
                }
            );
            view!(
                impl['a, T: Differentiable, R: Dim, C: Dim, Down: Dim, Across: Dim]
                    MatrixViewMut<'a, T, R, C, Down, Across>,
                WRITTEN, gradient in Self,
                |this, shadow, walker| {
                    let cell = &raw const (*mirror::<_, Viewed<(R, C), (Down, Across)>>(this)).first;
                    strided::walk_view(this, cell, shadow, walker)
                }
            );
        };
    };
}

#[cfg(feature = "nalgebra-0_33")]
version!(nalgebra_0_33);
#[cfg(feature = "nalgebra-0_34")]
version!(nalgebra_0_34);
#[cfg(feature = "nalgebra")]
version!(nalgebra);
