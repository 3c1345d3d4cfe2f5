// QR factors with exchanges of columns have no rule, and need none until a reflection is skipped.

use crate::linalg::patching::{refusal, strided, strided_mut};

impl<T: ComplexField, R: DimMin<C>, C: Dim> ColPivQR<T, R, C>
where
    DefaultAllocator: Allocator<R, C> + Allocator<R> + Allocator<DimMinimum<R, C>>,
{
    pub fn new(matrix: OMatrix<T, R, C>) -> Self {
        if refusal::rules::<T>().is_none() {
            return Self::plain_new(matrix);
        }
        let mut found = Self::plain_new(matrix.clone());
        super::qr::refuse_dependent(strided(&matrix), &mut found.col_piv_qr, &mut found.diag);
        found
    }

    pub fn r(&self) -> OMatrix<T, DimMinimum<R, C>, C>
    where
        DefaultAllocator: Allocator<DimMinimum<R, C>, C>,
    {
        let mut r = self.plain_r();
        householder::refuse_unreflected(self.diag.as_slice(), strided_mut(&mut r));
        r
    }

    pub fn unpack_r(self) -> OMatrix<T, DimMinimum<R, C>, C>
    where
        DefaultAllocator: Reallocator<T, R, C, DimMinimum<R, C>, C>,
    {
        let Some(_) = refusal::rules::<T>() else { return self.plain_unpack_r() };
        let (diag, mut r) = (self.diag.clone(), self.plain_unpack_r());
        householder::refuse_unreflected(diag.as_slice(), strided_mut(&mut r));
        r
    }

    pub fn q(&self) -> OMatrix<T, R, DimMinimum<R, C>>
    where
        DefaultAllocator: Allocator<R, DimMinimum<R, C>>,
    {
        let mut q = self.plain_q();
        householder::refuse_unreflected(self.diag.as_slice(), strided_mut(&mut q).transposed());
        q
    }

    pub fn q_tr_mul<R2: Dim, C2: Dim, S2>(&self, rhs: &mut Matrix<T, R2, C2, S2>)
    where
        S2: StorageMut<T, R2, C2>,
    {
        self.plain_q_tr_mul(rhs);
        householder::refuse_unreflected(self.diag.as_slice(), strided_mut(rhs));
    }
}
