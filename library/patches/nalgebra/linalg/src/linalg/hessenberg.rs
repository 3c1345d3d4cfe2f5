impl<T: ComplexField, D: DimSub<U1>> Hessenberg<T, D>
where
    DefaultAllocator: Allocator<D, D> + Allocator<D> + Allocator<DimDiff<D, U1>>,
{
    pub fn new_with_workspace(hess: OMatrix<T, D, D>, work: &mut OVector<T, D>) -> Self {
        if crate::linalg::patching::refusal::rules::<T>().is_none() {
            return Self::plain_new_with_workspace(hess, work);
        }
        let mut found = Self::plain_new_with_workspace(hess.clone(), work);
        householder::refuse_skipped(&hess, &mut found.hess, [found.subdiag.as_mut_slice()]);
        found
    }
}
