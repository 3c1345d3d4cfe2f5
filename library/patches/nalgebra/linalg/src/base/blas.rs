// Products with a transpose, a symmetric matrix or an outer product.

use crate::linalg::patching::{self, Part, strided, strided_mut};

/// Calls a plain method, inside the rule if that is worth it. Its receiver is `c` in `alpha a b + beta c`.
macro_rules! product {
    ($part:ident, $a:expr, $b:expr,
     $c:ident.$plain:ident($alpha:ident, $x:ident, $y:ident, $beta:ident $(, $more:ident)?)) => {{
        let (a, b) = ($a, $b);
        let Some(rules) = patching::worthwhile::<T>(a.0.shape[0] * a.0.shape[1], b.shape[1]) else {
            return $c.$plain($alpha, $x, $y, $beta $(, $more)?);
        };
        let (sum, factor) = (((strided_mut($c), Part::$part), $beta.clone()), $alpha.clone());
        let run = &mut || $c.$plain($alpha.clone(), $x, $y, $beta.clone() $(, &$more)?);
        // SAFETY: the matrices are borrowed, and the method computes this product.
        unsafe { patching::multiply(rules, sum, factor, a, b, Some(run)) }
    }};
}

impl<T, D: Dim, S> Vector<T, D, S>
where
    T: Scalar + Zero + ClosedAddAssign + ClosedMulAssign,
    S: StorageMut<T, D>,
{
    #[inline(always)]
    fn xxgemv<D2: Dim, D3: Dim, SB, SC>(
        &mut self,
        alpha: T,
        a: &SquareMatrix<T, D2, SB>,
        x: &Vector<T, D3, SC>,
        beta: T,
        dot: impl Fn(
            &DVectorView<'_, T, SB::RStride, SB::CStride>,
            &DVectorView<'_, T, SC::RStride, SC::CStride>,
        ) -> T,
    ) where
        T: One,
        SB: Storage<T, D2, D2>,
        SC: Storage<T, D3>,
        ShapeConstraint: DimEq<D, D2> + AreMultipliable<D2, D2, D3, U1>,
    {
        let left = (strided(a), Part::SymmetricLower);
        product!(Whole, left, strided(x), self.plain_xxgemv(alpha, a, x, beta, dot))
    }

    #[inline(always)]
    fn gemv_xx<R2: Dim, C2: Dim, D3: Dim, SB, SC>(
        &mut self,
        alpha: T,
        a: &Matrix<T, R2, C2, SB>,
        x: &Vector<T, D3, SC>,
        beta: T,
        dot: impl Fn(&VectorView<'_, T, R2, SB::RStride, SB::CStride>, &Vector<T, D3, SC>) -> T,
    ) where
        T: One,
        SB: Storage<T, R2, C2>,
        SC: Storage<T, D3>,
        ShapeConstraint: DimEq<D, C2> + AreMultipliable<C2, R2, D3, U1>,
    {
        let fits = a.shape() == (x.nrows(), self.nrows());
        let skips = patching::is_small(a.len(), 1) && beta.is_zero() && fits;
        if let Some(rules) = skips.then(patching::dense::rules).flatten() {
            for j in 0..self.nrows() {
                let new = alpha.clone() * dot(&a.column(j), x);
                self[j] = patching::with_skipped_term(rules, new, beta.clone(), self[j].clone());
            }
            return;
        }
        let left = (strided(a).transposed(), Part::Whole);
        product!(Whole, left, strided(x), self.plain_gemv_xx(alpha, a, x, beta, dot))
    }
}

impl<T, R1: Dim, C1: Dim, S: StorageMut<T, R1, C1>> Matrix<T, R1, C1, S>
where
    T: Scalar + Zero + ClosedAddAssign + ClosedMulAssign,
{
    #[inline(always)]
    fn gerx<D2: Dim, D3: Dim, SB, SC>(
        &mut self,
        alpha: T,
        x: &Vector<T, D2, SB>,
        y: &Vector<T, D3, SC>,
        beta: T,
        conjugate: impl Fn(T) -> T,
    ) where
        T: One,
        SB: Storage<T, D2>,
        SC: Storage<T, D3>,
        ShapeConstraint: DimEq<R1, D2> + DimEq<C1, D3>,
    {
        let (a, b) = ((strided(x), Part::Whole), strided(y).transposed());
        product!(Whole, a, b, self.plain_gerx(alpha, x, y, beta, conjugate))
    }

    #[inline(always)]
    fn xxgerx<D2: Dim, D3: Dim, SB, SC>(
        &mut self,
        alpha: T,
        x: &Vector<T, D2, SB>,
        y: &Vector<T, D3, SC>,
        beta: T,
        conjugate: impl Fn(T) -> T,
    ) where
        T: One,
        SB: Storage<T, D2>,
        SC: Storage<T, D3>,
        ShapeConstraint: DimEq<R1, D2> + DimEq<C1, D3>,
    {
        let (a, b) = ((strided(x), Part::Whole), strided(y).transposed());
        product!(Lower, a, b, self.plain_xxgerx(alpha, x, y, beta, conjugate))
    }

    #[inline]
    pub fn gemm_tr<R2: Dim, C2: Dim, R3: Dim, C3: Dim, SB, SC>(
        &mut self,
        alpha: T,
        a: &Matrix<T, R2, C2, SB>,
        b: &Matrix<T, R3, C3, SC>,
        beta: T,
    ) where
        T: One,
        SB: Storage<T, R2, C2>,
        SC: Storage<T, R3, C3>,
        ShapeConstraint: SameNumberOfRows<R1, C2>
            + SameNumberOfColumns<C1, C3>
            + AreMultipliable<C2, R2, R3, C3>,
    {
        let left = (strided(a).transposed(), Part::Whole);
        product!(Whole, left, strided(b), self.plain_gemm_tr(alpha, a, b, beta))
    }

    #[inline]
    pub fn gemm_ad<R2: Dim, C2: Dim, R3: Dim, C3: Dim, SB, SC>(
        &mut self,
        alpha: T,
        a: &Matrix<T, R2, C2, SB>,
        b: &Matrix<T, R3, C3, SC>,
        beta: T,
    ) where
        T: SimdComplexField,
        SB: Storage<T, R2, C2>,
        SC: Storage<T, R3, C3>,
        ShapeConstraint: SameNumberOfRows<R1, C2>
            + SameNumberOfColumns<C1, C3>
            + AreMultipliable<C2, R2, R3, C3>,
    {
        let left = (strided(a).transposed(), Part::Whole);
        product!(Whole, left, strided(b), self.plain_gemm_ad(alpha, a, b, beta))
    }
}
