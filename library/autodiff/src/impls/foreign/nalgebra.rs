//! nalgebra's owned matrices and vectors, points and quaternions.

use nalgebra::{
    ArrayStorage, Dim, Matrix, Point, Quaternion, RawStorage, SVector, Scalar, VecStorage, Vector4,
};

use crate::difference::Difference;
use crate::differentiable::{Contents, Differentiable, Walker};
use crate::walk::walk_field;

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
