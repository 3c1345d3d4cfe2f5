// Triangular solves.

use crate::linalg::patching::{self, Part, Strided, dense, strided, strided_mut};

/// `b = a⁻¹ b` by the rule, for a triangle of `a`.
#[inline]
pub(super) fn substitute<T: SimdComplexField, R: Dim, C: Dim, S: StorageMut<T, R, C>>(
    rules: &dense::Rules<T>,
    (a, part): (Strided<T>, Part),
    b: &mut Matrix<T, R, C, S>,
    mut run: impl FnMut(&mut Matrix<T, R, C, S>),
) {
    let side = b.nrows();
    assert!(a.shape == [side; 2], "Triangular solve: dimensions mismatch.");
    // SAFETY: the callers pass a live matrix, and a `run` that solves this system in place.
    unsafe { (rules.solve)((a, part), strided_mut(b), patching::kernel(), Some(&mut || run(b))) }
}

/// Calls a plain method, inside the rule if that is worth it. `$status` stands for what it gives.
macro_rules! solve {
    ($a:ident.$plain:ident($b:ident), $part:ident $(.$turn:ident())?, $status:expr) => {{
        let Some(rules) = patching::worthwhile::<T>($a.len(), $b.ncols()) else { return $a.$plain($b) };
        let square = strided(&$a.columns_range(..$a.nrows()));
        let triangle = (square$(.$turn())?, Part::$part$(.$turn())?);
        substitute(rules, triangle, $b, |b| drop($a.$plain(b)));
        $status
    }};
}

impl<T: ComplexField, D: Dim, S: Storage<T, D, D>> SquareMatrix<T, D, S> {
    #[inline]
    fn can_solve_for(&self, columns: usize) -> bool {
        columns == 0 || (0..self.nrows()).all(|i| !self[(i, i)].is_zero())
    }

    #[inline]
    pub fn solve_lower_triangular_mut<R2: Dim, C2: Dim, S2>(
        &self,
        b: &mut Matrix<T, R2, C2, S2>,
    ) -> bool
    where
        S2: StorageMut<T, R2, C2>,
        ShapeConstraint: SameNumberOfRows<R2, D>,
    {
        solve!(self.plain_solve_lower_triangular_mut(b), Lower, self.can_solve_for(b.ncols()))
    }

    #[inline]
    pub fn solve_upper_triangular_mut<R2: Dim, C2: Dim, S2>(
        &self,
        b: &mut Matrix<T, R2, C2, S2>,
    ) -> bool
    where
        S2: StorageMut<T, R2, C2>,
        ShapeConstraint: SameNumberOfRows<R2, D>,
    {
        solve!(self.plain_solve_upper_triangular_mut(b), Upper, self.can_solve_for(b.ncols()))
    }

    #[inline]
    pub fn tr_solve_lower_triangular_mut<R2: Dim, C2: Dim, S2>(
        &self,
        b: &mut Matrix<T, R2, C2, S2>,
    ) -> bool
    where
        S2: StorageMut<T, R2, C2>,
        ShapeConstraint: SameNumberOfRows<R2, D>,
    {
        solve!(
            self.plain_tr_solve_lower_triangular_mut(b),
            Lower.transposed(),
            self.can_solve_for(b.ncols())
        )
    }

    #[inline]
    pub fn tr_solve_upper_triangular_mut<R2: Dim, C2: Dim, S2>(
        &self,
        b: &mut Matrix<T, R2, C2, S2>,
    ) -> bool
    where
        S2: StorageMut<T, R2, C2>,
        ShapeConstraint: SameNumberOfRows<R2, D>,
    {
        solve!(
            self.plain_tr_solve_upper_triangular_mut(b),
            Upper.transposed(),
            self.can_solve_for(b.ncols())
        )
    }

    #[inline]
    pub fn ad_solve_lower_triangular_mut<R2: Dim, C2: Dim, S2>(
        &self,
        b: &mut Matrix<T, R2, C2, S2>,
    ) -> bool
    where
        S2: StorageMut<T, R2, C2>,
        ShapeConstraint: SameNumberOfRows<R2, D>,
    {
        solve!(
            self.plain_ad_solve_lower_triangular_mut(b),
            Lower.transposed(),
            self.can_solve_for(b.ncols())
        )
    }

    #[inline]
    pub fn ad_solve_upper_triangular_mut<R2: Dim, C2: Dim, S2>(
        &self,
        b: &mut Matrix<T, R2, C2, S2>,
    ) -> bool
    where
        S2: StorageMut<T, R2, C2>,
        ShapeConstraint: SameNumberOfRows<R2, D>,
    {
        solve!(
            self.plain_ad_solve_upper_triangular_mut(b),
            Upper.transposed(),
            self.can_solve_for(b.ncols())
        )
    }

    #[inline]
    pub fn solve_lower_triangular_with_diag_mut<R2: Dim, C2: Dim, S2>(
        &self,
        b: &mut Matrix<T, R2, C2, S2>,
        diag: T,
    ) -> bool
    where
        S2: StorageMut<T, R2, C2>,
        ShapeConstraint: SameNumberOfRows<R2, D>,
    {
        if diag.is_zero() {
            return false;
        }
        self.substitute_with_diag(b, diag.clone(), |b| {
            let _ = self.plain_solve_lower_triangular_with_diag_mut(b, diag.clone());
        });
        true
    }
}

impl<T: SimdComplexField, D: Dim, S: Storage<T, D, D>> SquareMatrix<T, D, S> {
    /// nalgebra divides the entries below the diagonal by `diag`, and takes the diagonal for ones.
    #[inline]
    fn substitute_with_diag<R: Dim, C: Dim, S2: StorageMut<T, R, C>>(
        &self,
        b: &mut Matrix<T, R, C, S2>,
        diag: T,
        mut run: impl FnMut(&mut Matrix<T, R, C, S2>),
    ) {
        #[cfg(any(feature = "std", feature = "alloc"))]
        if let Some(rules) = patching::worthwhile::<T>(self.len(), b.ncols()) {
            let entry = |i, j| if i > j { self[(i, j)].clone() / diag.clone() } else { T::zero() };
            let model = crate::DMatrix::from_fn(self.nrows(), self.nrows(), entry);
            return substitute(rules, (strided(&model), Part::UnitLower), b, run);
        }
        run(b);
    }

    #[inline]
    pub fn solve_lower_triangular_unchecked_mut<R2: Dim, C2: Dim, S2>(
        &self,
        b: &mut Matrix<T, R2, C2, S2>,
    ) where
        S2: StorageMut<T, R2, C2>,
        ShapeConstraint: SameNumberOfRows<R2, D>,
    {
        solve!(self.plain_solve_lower_triangular_unchecked_mut(b), Lower, ())
    }

    #[inline]
    pub fn solve_upper_triangular_unchecked_mut<R2: Dim, C2: Dim, S2>(
        &self,
        b: &mut Matrix<T, R2, C2, S2>,
    ) where
        S2: StorageMut<T, R2, C2>,
        ShapeConstraint: SameNumberOfRows<R2, D>,
    {
        solve!(self.plain_solve_upper_triangular_unchecked_mut(b), Upper, ())
    }

    #[inline]
    pub fn tr_solve_lower_triangular_unchecked_mut<R2: Dim, C2: Dim, S2>(
        &self,
        b: &mut Matrix<T, R2, C2, S2>,
    ) where
        S2: StorageMut<T, R2, C2>,
        ShapeConstraint: SameNumberOfRows<R2, D>,
    {
        solve!(self.plain_tr_solve_lower_triangular_unchecked_mut(b), Lower.transposed(), ())
    }

    #[inline]
    pub fn tr_solve_upper_triangular_unchecked_mut<R2: Dim, C2: Dim, S2>(
        &self,
        b: &mut Matrix<T, R2, C2, S2>,
    ) where
        S2: StorageMut<T, R2, C2>,
        ShapeConstraint: SameNumberOfRows<R2, D>,
    {
        solve!(self.plain_tr_solve_upper_triangular_unchecked_mut(b), Upper.transposed(), ())
    }

    #[inline]
    pub fn ad_solve_lower_triangular_unchecked_mut<R2: Dim, C2: Dim, S2>(
        &self,
        b: &mut Matrix<T, R2, C2, S2>,
    ) where
        S2: StorageMut<T, R2, C2>,
        ShapeConstraint: SameNumberOfRows<R2, D>,
    {
        solve!(self.plain_ad_solve_lower_triangular_unchecked_mut(b), Lower.transposed(), ())
    }

    #[inline]
    pub fn ad_solve_upper_triangular_unchecked_mut<R2: Dim, C2: Dim, S2>(
        &self,
        b: &mut Matrix<T, R2, C2, S2>,
    ) where
        S2: StorageMut<T, R2, C2>,
        ShapeConstraint: SameNumberOfRows<R2, D>,
    {
        solve!(self.plain_ad_solve_upper_triangular_unchecked_mut(b), Upper.transposed(), ())
    }

    #[inline]
    pub fn solve_lower_triangular_with_diag_unchecked_mut<R2: Dim, C2: Dim, S2>(
        &self,
        b: &mut Matrix<T, R2, C2, S2>,
        diag: T,
    ) where
        S2: StorageMut<T, R2, C2>,
        ShapeConstraint: SameNumberOfRows<R2, D>,
    {
        self.substitute_with_diag(b, diag.clone(), |b| {
            self.plain_solve_lower_triangular_with_diag_unchecked_mut(b, diag.clone());
        });
    }
}
