// The polar decomposition is smooth where singular values are repeated, though their vectors are not.

use crate::linalg::patching::{self, Part, Strided, dense, spectral, strided, strided_mut};

type Polar<T, R, C> = (OMatrix<T, R, R>, OMatrix<T, R, C>);

impl<T: ComplexField, R: Dim, C: Dim, S: Storage<T, R, C>> Matrix<T, R, C, S>
where
    R: DimMin<C>,
    DimMinimum<R, C>: DimSub<U1>,
    DefaultAllocator: Allocator<R, C>
        + Allocator<DimMinimum<R, C>, R>
        + Allocator<DimMinimum<R, C>>
        + Allocator<R, R>
        + Allocator<DimMinimum<R, C>, DimMinimum<R, C>>
        + Allocator<C>
        + Allocator<R>
        + Allocator<DimDiff<DimMinimum<R, C>, U1>>
        + Allocator<DimMinimum<R, C>, C>
        + Allocator<R, DimMinimum<R, C>>,
{
    pub fn polar(self) -> (OMatrix<T, R, R>, OMatrix<T, R, C>) {
        let Some(rules) = dense::rules().zip(spectral::rules()) else { return self.plain_polar() };
        let found = self.polar_by_rule(rules, |it| Some(SVD::new_unordered(it, true, true)));
        found.expect("it cannot fail")
    }

    pub fn try_polar(
        self,
        eps: T::RealField,
        max_niter: usize,
    ) -> Option<(OMatrix<T, R, R>, OMatrix<T, R, C>)> {
        let Some(rules) = dense::rules().zip(spectral::rules()) else {
            return self.plain_try_polar(eps, max_niter);
        };
        self.polar_by_rule(rules, |it| {
            SVD::try_new_unordered(it, true, true, eps.clone(), max_niter)
        })
    }

    #[inline]
    fn polar_by_rule(
        self,
        (dense, rules): (&dense::Rules<T>, &spectral::Rules<T>),
        decompose: impl Fn(OMatrix<T, R, C>) -> Option<SVD<T, R, C>>,
    ) -> Option<Polar<T, R, C>> {
        let (matrix, (rows, columns)) = (self.clone_owned(), self.shape_generic());
        let svd = decompose(matrix.clone())?;
        let Strided { start, shape, strides } = strided(&svd.singular_values);
        let (a, values) = (strided(&matrix), Strided::new(start.cast::<T>(), shape, strides));
        let mut models: Polar<T, R, C> =
            (OMatrix::zeros_generic(rows, rows), OMatrix::zeros_generic(rows, columns));
        let (stretch, rotation) = (strided_mut(&mut models.0), strided_mut(&mut models.1));
        // SAFETY: all the matrices are ours, and a type that has rules is its own real field.
        unsafe {
            if !(rules.polar)(a, values, rotation, patching::kernel()) {
                return svd.to_polar();
            }
            let (sum, a) = (((stretch, Part::Whole), T::zero()), (a, Part::Whole));
            patching::multiply(dense, sum, T::one(), a, rotation.transposed(), None);
        }
        // The vectors above may have been turned, which would change the rounding.
        let own =
            || decompose(matrix.clone()).and_then(|it| it.to_polar()).expect("it has converged");
        let mut result: Polar<T, R, C> = models.clone();
        patching::imitate(dense, stretch, &mut result.0, |it| it.copy_from(&own().0));
        patching::imitate(dense, rotation, &mut result.1, |it| it.copy_from(&own().1));
        Some(result)
    }
}
