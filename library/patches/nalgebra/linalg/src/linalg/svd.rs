// Singular values, and pseudo-inverses. The rule covers the closed forms and the sorting too.

use crate::linalg::patching::{self, inverse, spectral, strided, strided_mut};

impl<T: ComplexField, R: DimMin<C>, C: Dim> SVD<T, R, C>
where
    DimMinimum<R, C>: DimSub<U1>,
    DefaultAllocator: Allocator<R, C>
        + Allocator<C>
        + Allocator<R>
        + Allocator<DimDiff<DimMinimum<R, C>, U1>>
        + Allocator<DimMinimum<R, C>, C>
        + Allocator<R, DimMinimum<R, C>>
        + Allocator<DimMinimum<R, C>>,
{
    #[inline]
    fn decompose(
        matrix: OMatrix<T, R, C>,
        compute_u: bool,
        compute_v: bool,
        plain: impl Fn(OMatrix<T, R, C>, bool, bool) -> Option<Self>,
    ) -> Option<Self> {
        let Some(rules) = spectral::rules::<T>() else {
            return plain(matrix, compute_u, compute_v);
        };
        let ((rows, columns), only_values) = (matrix.shape_generic(), !compute_u && !compute_v);
        let mut singular_values = OVector::zeros_generic(rows.min(columns), crate::Const::<1>);
        let mut u = OMatrix::zeros_generic(rows, rows.min(columns));
        let mut v_t = OMatrix::zeros_generic(rows.min(columns), columns);
        let operands = spectral::Svd {
            matrix: strided(&matrix),
            values: strided_mut(&mut singular_values),
            left: strided_mut(&mut u),
            right: strided_mut(&mut v_t).transposed(),
            only_values,
        };
        let mut solve = || {
            let found = plain(matrix.clone(), true, true)?;
            u.copy_from(found.u.as_ref()?);
            v_t.copy_from(found.v_t.as_ref()?);
            // Without the vectors, nalgebra rounds the values differently.
            let found = if only_values { plain(matrix.clone(), false, false)? } else { found };
            singular_values.copy_from(&found.singular_values);
            Some(())
        };
        // SAFETY: the matrices are ours, and `solve` writes them in place.
        let has_converged =
            unsafe { (rules.svd)(operands, patching::kernel(), &mut || solve().is_some()) };
        let (u, v_t) = (compute_u.then_some(u), compute_v.then_some(v_t));
        has_converged.then_some(SVD { u, v_t, singular_values })
    }

    pub fn new(matrix: OMatrix<T, R, C>, compute_u: bool, compute_v: bool) -> Self {
        Self::decompose(matrix, compute_u, compute_v, |matrix, u, v| {
            Some(Self::plain_new(matrix, u, v))
        })
        .expect("it cannot fail")
    }

    pub fn try_new(
        matrix: OMatrix<T, R, C>,
        compute_u: bool,
        compute_v: bool,
        eps: T::RealField,
        max_niter: usize,
    ) -> Option<Self> {
        Self::decompose(matrix, compute_u, compute_v, |matrix, u, v| {
            Self::plain_try_new(matrix, u, v, eps.clone(), max_niter)
        })
    }

    pub fn try_new_unordered(
        matrix: OMatrix<T, R, C>,
        compute_u: bool,
        compute_v: bool,
        eps: T::RealField,
        max_niter: usize,
    ) -> Option<Self> {
        Self::decompose(matrix, compute_u, compute_v, |matrix, u, v| {
            Self::plain_try_new_unordered(matrix, u, v, eps.clone(), max_niter)
        })
    }
}

impl<T: ComplexField, R: DimMin<C>, C: Dim, S: Storage<T, R, C>> Matrix<T, R, C, S>
where
    DimMinimum<R, C>: DimSub<U1>,
    DefaultAllocator: Allocator<R, C>
        + Allocator<C>
        + Allocator<R>
        + Allocator<DimDiff<DimMinimum<R, C>, U1>>
        + Allocator<DimMinimum<R, C>, C>
        + Allocator<R, DimMinimum<R, C>>
        + Allocator<DimMinimum<R, C>>,
{
    pub fn pseudo_inverse(self, eps: T::RealField) -> Result<OMatrix<T, C, R>, &'static str>
    where
        DefaultAllocator: Allocator<C, R>,
    {
        // At full rank it has a rule of its own, which holds where singular values are repeated.
        if let Some(rules) = inverse::rules::<T>() {
            let (rows, columns) = self.shape_generic();
            let mut result = OMatrix::zeros_generic(columns, rows);
            let inverse = strided_mut(&mut result);
            let run = &mut || {
                let svd = SVD::new_unordered(self.clone_owned(), true, true);
                svd.singular_values.iter().all(|it| *it > eps)
                    && svd.pseudo_inverse(eps.clone()).map(|it| result.copy_from(&it)).is_ok()
            };
            // SAFETY: the matrices are ours, and `run` writes the result in place.
            if unsafe { (rules.invert)(strided(&self), inverse, patching::kernel(), run) } {
                return Ok(result);
            }
        }
        self.plain_pseudo_inverse(eps)
    }
}
