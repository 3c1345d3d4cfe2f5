// LU factors, and the determinants and inverses that come from them.
//
// The factors of a singular matrix have no derivatives, but its determinant has. So such factors are
// *held*: they carry the derivatives of the matrix itself. Whatever needs their own first *settles* them.

use crate::linalg::patching::{self, Part, dense, strided, strided_mut};

/// Whether these factors should stay held.
#[inline]
pub(super) fn should_hold<T: ComplexField, R: Dim, C: Dim, S: Storage<T, R, C>>(
    rules: &dense::Rules<T>,
    factors: &Matrix<T, R, C, S>,
) -> bool {
    let Some(last) = factors.nrows().checked_sub(1) else { return false };
    let has_zero = factors.get((last, last)).is_some_and(T::is_zero);
    // SAFETY: the factors are borrowed.
    has_zero || unsafe { (rules.is_nearly_singular)(strided(factors)) }
}

/// The determinant of the matrix that has these held factors. `unpermute` takes their product to it.
pub(super) fn held_determinant<T: ComplexField, D: Dim>(
    rules: &dense::Rules<T>,
    (factors, value): (&OMatrix<T, D, D>, T),
    unpermute: impl Fn(&mut OMatrix<T, D, D>),
) -> T
where
    DefaultAllocator: Allocator<D, D>,
{
    let (side, _) = factors.shape_generic();
    let mut matrix = OMatrix::zeros_generic(side, side);
    patching::imitate(rules, strided(factors), &mut matrix, |matrix| {
        for (j, mut column) in matrix.column_iter_mut().enumerate() {
            for k in 0..=j {
                let (upper, lower) = (factors[(k, j)].clone(), factors.view_range(k + 1.., k));
                column[k] += upper.clone();
                column.rows_range_mut(k + 1..).axpy(upper, &lower, T::one());
            }
        }
        unpermute(matrix);
    });
    // SAFETY: the matrix is ours.
    (rules.with_slopes)(value, unsafe { (rules.determinant)(strided(&matrix)) })
}

pub fn try_invert_to<T: ComplexField, D: Dim, S>(
    matrix: OMatrix<T, D, D>,
    out: &mut Matrix<T, D, D, S>,
) -> bool
where
    S: StorageMut<T, D, D>,
    DefaultAllocator: Allocator<D, D>,
{
    let is_large = !patching::is_small(matrix.len(), matrix.nrows());
    let Some(rules) = is_large.then(patching::inverse::rules).flatten() else {
        return plain_try_invert_to(matrix, out);
    };
    assert!(out.shape() == matrix.shape(), "LU inversion: mismatched output shape.");
    let (inverse, run) = (strided_mut(out), &mut || plain_try_invert_to(matrix.clone(), out));
    // SAFETY: both matrices are borrowed, and `run` writes the inverse in place.
    unsafe { (rules.invert)(strided(&matrix), inverse, patching::kernel(), run) }
}

impl<T: ComplexField, R: DimMin<C>, C: Dim> LU<T, R, C>
where
    DefaultAllocator: Allocator<R, C> + Allocator<DimMinimum<R, C>>,
{
    pub fn new(matrix: OMatrix<T, R, C>) -> Self {
        let Some(rules) = dense::rules() else { return Self::plain_new(matrix) };
        if patching::is_small(matrix.len(), matrix.nrows().min(matrix.ncols())) {
            let found = Self::plain_new(matrix.clone());
            if !should_hold(rules, &found.lu) {
                return found;
            }
        }
        let (rows, columns) = matrix.shape_generic();
        let mut lu = OMatrix::zeros_generic(rows, columns);
        let mut p = PermutationSequence::identity_generic(rows.min(columns));
        p.expect_exchanges(rules);
        patching::imitate(rules, strided(&matrix), &mut lu, |lu| {
            let found = Self::plain_new(matrix.clone());
            lu.copy_from(&found.lu);
            p.copy_from(&found.p);
        });
        if lu.is_square() && should_hold(rules, &lu) {
            p.set_held(true);
            return LU { lu, p };
        }
        LU { lu, p }.settle(rules)
    }

    fn settle(mut self, rules: &dense::Rules<T>) -> Self {
        let factors = strided_mut(&mut self.lu);
        let run = &mut |rows: &mut [usize]| self.p.permute_slice(rows);
        // SAFETY: the factors are ours, and are there already.
        unsafe { (rules.lu)(factors, patching::kernel(), run) };
        self
    }

    /// A settled copy, if these factors are held.
    #[inline]
    fn settled(&self) -> Option<Self> {
        let rules = (self.lu.is_square() && self.p.is_held()).then(dense::rules)??;
        let mut copy = self.clone();
        copy.p.set_held(false);
        Some(copy.settle(rules))
    }

    #[inline]
    pub fn l(&self) -> OMatrix<T, R, DimMinimum<R, C>>
    where
        DefaultAllocator: Allocator<R, DimMinimum<R, C>>,
    {
        match self.settled() {
            Some(settled) => settled.plain_l(),
            None => self.plain_l(),
        }
    }

    #[inline]
    pub fn u(&self) -> OMatrix<T, DimMinimum<R, C>, C>
    where
        DefaultAllocator: Allocator<DimMinimum<R, C>, C>,
    {
        match self.settled() {
            Some(settled) => settled.plain_u(),
            None => self.plain_u(),
        }
    }

    #[inline]
    pub fn l_unpack(self) -> OMatrix<T, R, DimMinimum<R, C>>
    where
        DefaultAllocator: Reallocator<T, R, C, R, DimMinimum<R, C>>,
    {
        self.settled().unwrap_or(self).plain_l_unpack()
    }

    #[inline]
    fn l_unpack_with_p(
        self,
    ) -> (OMatrix<T, R, DimMinimum<R, C>>, PermutationSequence<DimMinimum<R, C>>)
    where
        DefaultAllocator: Reallocator<T, R, C, R, DimMinimum<R, C>>,
    {
        self.settled().unwrap_or(self).plain_l_unpack_with_p()
    }
}

impl<T: ComplexField, D: DimMin<D, Output = D>> LU<T, D, D>
where
    DefaultAllocator: Allocator<D, D> + Allocator<D>,
{
    pub fn solve_mut<R2: Dim, C2: Dim, S2>(&self, b: &mut Matrix<T, R2, C2, S2>) -> bool
    where
        S2: StorageMut<T, R2, C2>,
        ShapeConstraint: SameNumberOfRows<R2, D>,
    {
        let mut solve = |it: &Self| {
            let Some(rules) = patching::worthwhile::<T>(it.lu.len(), b.ncols()) else {
                return it.plain_solve_mut(b);
            };
            // The public method would copy the triangle, since its divisor may have a slope.
            it.p.permute_rows(b);
            super::solve::substitute(rules, (strided(&it.lu), Part::UnitLower), b, |b| {
                let _ = it.lu.solve_lower_triangular_with_diag_mut(b, T::one());
            });
            it.lu.solve_upper_triangular_mut(b)
        };
        match self.settled() {
            Some(settled) => solve(&settled),
            None => solve(self),
        }
    }

    pub fn determinant(&self) -> T {
        let value = self.plain_determinant();
        let Some(rules) = self.p.is_held().then(dense::rules).flatten() else { return value };
        held_determinant(rules, (&self.lu, value), |it| self.p.inv_permute_rows(it))
    }
}
