// Eigenvalues of symmetric matrices. Even small ones need the rule, since the iteration stops early.

use crate::linalg::patching::{self, Part, spectral, strided, strided_mut};

impl<T: ComplexField, D: Dim> SymmetricEigen<T, D>
where
    DefaultAllocator: Allocator<D, D> + Allocator<D>,
{
    fn do_decompose(
        matrix: OMatrix<T, D, D>,
        eigenvectors: bool,
        eps: T::RealField,
        max_niter: usize,
    ) -> Option<(OVector<T::RealField, D>, Option<OMatrix<T, D, D>>)>
    where
        D: DimSub<U1>,
        DefaultAllocator: Allocator<DimDiff<D, U1>>,
    {
        let Some(rules) = spectral::rules::<T>() else {
            return Self::plain_do_decompose(matrix, eigenvectors, eps, max_niter);
        };
        let (side, _) = matrix.shape_generic();
        let mut values = OVector::zeros_generic(side, crate::Const::<1>);
        let mut vectors = OMatrix::zeros_generic(side, side);
        let operands = spectral::Eigen {
            matrix: (strided(&matrix), Part::SymmetricLower),
            values: strided_mut(&mut values),
            vectors: strided_mut(&mut vectors),
            only_values: !eigenvectors,
        };
        let run = &mut || {
            let found = Self::plain_do_decompose(matrix.clone(), true, eps.clone(), max_niter);
            let Some((found_values, Some(found_vectors))) = found else { return false };
            values.copy_from(&found_values);
            vectors.copy_from(&found_vectors);
            true
        };
        // SAFETY: the matrices are ours, and `run` writes them in place.
        let has_converged = unsafe { (rules.eigen)(operands, patching::kernel(), run) };
        has_converged.then(|| (values, eigenvectors.then_some(vectors)))
    }
}
