// LU factors with exchanges of columns too. They are held and settled as in `lu.rs`.

use crate::linalg::patching::{self, dense, strided, strided_mut};

impl<T: ComplexField, R: DimMin<C>, C: Dim> FullPivLU<T, R, C>
where
    DefaultAllocator: Allocator<R, C> + Allocator<DimMinimum<R, C>>,
{
    pub fn new(matrix: OMatrix<T, R, C>) -> Self {
        let Some(rules) = dense::rules() else { return Self::plain_new(matrix) };
        if patching::is_small(matrix.len(), matrix.nrows().min(matrix.ncols())) {
            let found = Self::plain_new(matrix.clone());
            if !lu::should_hold(rules, &found.lu) {
                return found;
            }
        }
        let (rows, columns) = matrix.shape_generic();
        let mut lu = OMatrix::zeros_generic(rows, columns);
        let mut p = PermutationSequence::identity_generic(rows.min(columns));
        p.expect_exchanges(rules);
        let mut q = PermutationSequence::identity_generic(rows.min(columns));
        q.expect_exchanges(rules);
        patching::imitate(rules, strided(&matrix), &mut lu, |lu| {
            let found = Self::plain_new(matrix.clone());
            lu.copy_from(&found.lu);
            p.copy_from(&found.p);
            q.copy_from(&found.q);
        });
        let mut held = FullPivLU { lu, p, q };
        if held.lu.is_square() && lu::should_hold(rules, &held.lu) {
            held.p.set_held(true);
            return held;
        }
        held.settle(rules)
    }

    fn settle(&self, rules: &dense::Rules<T>) -> Self {
        // That puts the derivatives in the order of the columns. `run` puts the values back.
        let mut lu = self.lu.clone();
        self.q.permute_columns(&mut lu);
        let factors = strided_mut(&mut lu);
        let run = &mut |rows: &mut [usize]| {
            lu.copy_from(&self.lu);
            self.p.permute_slice(rows);
        };
        // SAFETY: the factors are ours, and `run` writes them in place.
        unsafe { (rules.lu)(factors, patching::kernel(), run) };
        FullPivLU { lu, p: self.p.clone(), q: self.q.clone() }
    }

    /// A settled copy, if these factors are held.
    #[inline]
    fn settled(&self) -> Option<Self> {
        let rules = (self.lu.is_square() && self.p.is_held()).then(dense::rules)??;
        let mut copy = self.settle(rules);
        copy.p.set_held(false);
        Some(copy)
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
}

impl<T: ComplexField, D: DimMin<D, Output = D>> FullPivLU<T, D, D>
where
    DefaultAllocator: Allocator<D, D> + Allocator<D>,
{
    pub fn solve_mut<R2: Dim, C2: Dim, S2>(&self, b: &mut Matrix<T, R2, C2, S2>) -> bool
    where
        S2: StorageMut<T, R2, C2>,
        ShapeConstraint: SameNumberOfRows<R2, D>,
    {
        match self.settled() {
            Some(settled) => settled.plain_solve_mut(b),
            None => self.plain_solve_mut(b),
        }
    }

    pub fn determinant(&self) -> T {
        let value = self.plain_determinant();
        let Some(rules) = self.p.is_held().then(dense::rules).flatten() else { return value };
        lu::held_determinant(rules, (&self.lu, value), |it| {
            self.p.inv_permute_rows(it);
            self.q.inv_permute_columns(it);
        })
    }
}
