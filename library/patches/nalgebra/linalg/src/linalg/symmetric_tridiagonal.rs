impl<T: ComplexField, D: DimSub<U1>> SymmetricTridiagonal<T, D>
where
    DefaultAllocator: Allocator<D, D> + Allocator<DimDiff<D, U1>>,
{
    pub fn new(m: OMatrix<T, D, D>) -> Self {
        if crate::linalg::patching::refusal::rules::<T>().is_none() {
            return Self::plain_new(m);
        }
        let source = m.lower_triangle();
        let mut found = Self::plain_new(m);
        householder::refuse_skipped(&source, &mut found.tri, [found.off_diagonal.as_mut_slice()]);
        found
    }
}
