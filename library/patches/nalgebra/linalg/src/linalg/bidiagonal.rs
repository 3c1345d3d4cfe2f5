use crate::linalg::patching::{refusal, strided_mut};

impl<T: ComplexField, R: DimMin<C>, C: Dim> Bidiagonal<T, R, C>
where
    DimMinimum<R, C>: DimSub<U1>,
    DefaultAllocator: Allocator<R, C>
        + Allocator<C>
        + Allocator<R>
        + Allocator<DimMinimum<R, C>>
        + Allocator<DimDiff<DimMinimum<R, C>, U1>>,
{
    pub fn new(matrix: OMatrix<T, R, C>) -> Self {
        if refusal::rules::<T>().is_none() {
            return Self::plain_new(matrix);
        }
        let mut found = Self::plain_new(matrix.clone());
        let lengths = [found.diagonal.as_mut_slice(), found.off_diagonal.as_mut_slice()];
        householder::refuse_skipped(&matrix, &mut found.uv, lengths);
        found
    }

    pub fn u(&self) -> OMatrix<T, R, DimMinimum<R, C>>
    where
        DefaultAllocator: Allocator<R, DimMinimum<R, C>>,
    {
        let mut u = self.plain_u();
        for lengths in [self.diagonal.as_slice(), self.off_diagonal.as_slice()] {
            householder::refuse_unreflected(lengths, strided_mut(&mut u).transposed());
        }
        u
    }

    pub fn v_t(&self) -> OMatrix<T, DimMinimum<R, C>, C>
    where
        DefaultAllocator: Allocator<DimMinimum<R, C>, C>,
    {
        let mut v_t = self.plain_v_t();
        for lengths in [self.diagonal.as_slice(), self.off_diagonal.as_slice()] {
            householder::refuse_unreflected(lengths, strided_mut(&mut v_t));
        }
        v_t
    }
}
