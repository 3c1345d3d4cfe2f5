// `tr_mul` and its kin.

use crate::linalg::patching::{self, Part, strided, strided_mut};

impl<T, R1: Dim, C1: Dim, SA> Matrix<T, R1, C1, SA>
where
    T: Scalar + Zero + One + ClosedAddAssign + ClosedMulAssign,
    SA: Storage<T, R1, C1>,
{
    #[inline(always)]
    fn xx_mul_to_uninit<Status, R2: Dim, C2: Dim, SB, R3: Dim, C3: Dim, SC>(
        &self,
        _status: Status,
        rhs: &Matrix<T, R2, C2, SB>,
        out: &mut Matrix<Status::Value, R3, C3, SC>,
        dot: impl Fn(
            &VectorView<'_, T, R1, SA::RStride, SA::CStride>,
            &VectorView<'_, T, R2, SB::RStride, SB::CStride>,
        ) -> T,
    ) where
        Status: InitStatus<T>,
        SB: RawStorage<T, R2, C2>,
        SC: RawStorageMut<Status::Value, R3, C3>,
        ShapeConstraint: SameNumberOfRows<R1, R2> + DimEq<C1, R3> + DimEq<C2, C3>,
    {
        let Some(rules) = patching::worthwhile::<T>(self.len(), rhs.ncols()) else {
            return self.plain_xx_mul_to_uninit(_status, rhs, out, dot);
        };
        let sum = ((strided_mut(out), Part::Whole), T::zero());
        let left = (strided(self).transposed(), Part::Whole);
        let run = &mut || self.plain_xx_mul_to_uninit(_status, rhs, out, &dot);
        // SAFETY: the matrices are borrowed, and `run` computes this product.
        unsafe { patching::multiply(rules, sum, T::one(), left, strided(rhs), Some(run)) }
    }
}
