// QR factors.
//
// nalgebra keeps each reflection as a unit axis, and changes the signs of the rows that are left so
// that the diagonal of `R` comes out positive. The rule has neither, so its factors are converted.

use crate::linalg::patching::{
    self, Part, Strided, dense, reflections, refusal, strided, strided_mut,
};

const DEPENDENT: &str = "a QR factorisation whose columns are linearly dependent\n\
    help: drop those columns, or add rows that regularise the problem";

/// The first reflection that was skipped or that rounding errors decided, in the block from `start` on.
fn first_dependent<T: ComplexField, R: Dim, C: Dim, D: Dim>(
    factors: &OMatrix<T, R, C>,
    diag: &OVector<T, D>,
    start: usize,
) -> Option<usize>
where
    DefaultAllocator: Allocator<R, C> + Allocator<D>,
{
    let is_lost = |j| patching::is_lost(&diag[j], factors.view_range(start..j, j).camax());
    (start..diag.len()).find(|&j| diag[j].is_zero() || j > start && is_lost(j))
}

/// Refuses what comes after the first of those.
pub(super) fn refuse_dependent<T: ComplexField, R: Dim, C: Dim, D: Dim>(
    source: Strided<T>,
    factors: &mut OMatrix<T, R, C>,
    diag: &mut OVector<T, D>,
) where
    DefaultAllocator: Allocator<R, C> + Allocator<D>,
{
    let Some(first) = first_dependent(factors, diag, 0) else { return };
    // If the rank ends there, the rest of `R` is zero but for rounding. It has a kink like a norm's, and
    // only the axes jump.
    let is_spent = |j: usize| {
        let entry = |i| if i < j { &factors[(i, j)] } else { &diag[i] };
        let scale = factors.view_range(..first, j).camax();
        (first..diag.len().min(j + 1)).all(|i| patching::is_lost(entry(i), scale.clone()))
    };
    let end = match first > 0 && (first..factors.ncols()).all(is_spent) {
        true => first_dependent(factors, diag, first).unwrap_or(diag.len()),
        false => first,
    };
    for j in first..end {
        patching::refuse(source, &mut factors.view_range_mut(j.., j), DEPENDENT);
    }
    if end < diag.len() {
        patching::refuse(source, &mut factors.view_range_mut(end.., end..), DEPENDENT);
        patching::refuse(source, &mut diag.rows_range_mut(end..), DEPENDENT);
    }
}

impl<T: ComplexField, R: DimMin<C>, C: Dim> QR<T, R, C>
where
    DefaultAllocator: Allocator<R, C> + Allocator<R> + Allocator<DimMinimum<R, C>>,
{
    pub fn new(matrix: OMatrix<T, R, C>) -> Self {
        let Some((rules, reflections)) = dense::rules().zip(reflections::rules()) else {
            return Self::plain_new(matrix);
        };
        if !patching::is_small(matrix.len(), matrix.nrows().min(matrix.ncols())) {
            let found = Self::by_rule(rules, reflections, matrix.clone());
            if found.is_regular() {
                return found;
            }
        }
        let mut found = Self::plain_new(matrix.clone());
        refuse_dependent(strided(&matrix), &mut found.qr, &mut found.diag);
        found
    }

    /// The rules treat all columns at once. Only nalgebra's loops keep those before a dependent one apart.
    fn is_regular(&self) -> bool {
        first_dependent(&self.qr, &self.diag, 0).is_none()
    }

    fn by_rule(
        rules: &dense::Rules<T>,
        reflections: &reflections::Rules<T>,
        mut model: OMatrix<T, R, C>,
    ) -> Self {
        let (rows, columns) = model.shape_generic();
        let diag = OVector::zeros_generic(rows.min(columns), Const::<1>);
        let mut own = QR { qr: OMatrix::zeros_generic(rows, columns), diag };
        patching::overwrites(rules, own.qr.as_mut_slice());
        patching::overwrites(rules, own.diag.as_mut_slice());
        let factors = strided_mut(&mut model);
        let run = &mut || {
            let found = Self::plain_new(model.clone());
            own.qr.copy_from(&found.qr);
            own.diag.copy_from(&found.diag);
            found.write_usual_factors(&mut model);
        };
        // SAFETY: the model is ours, and `run` writes it in place.
        unsafe { (reflections.householder_by)(factors, patching::kernel(), run) };

        let (signs, mut diag) = (own.signs(), own.diag.clone());
        for (j, mut column) in model.column_iter_mut().enumerate() {
            for i in 0..j.min(signs.len()) {
                column[i] *= signs[i].clone();
            }
            if j < signs.len() {
                let sign = sign_of(&own.diag[j]);
                let pivot = column[j].clone() * signs[j].clone() * sign.clone();
                diag[j] = (rules.with_slopes)(own.diag[j].clone(), pivot);
                column[j] = T::one();
                let mut axis = column.rows_range_mut(j..);
                let length = axis.iter().fold(T::zero(), |sum, it| sum + it.clone() * it.clone());
                axis *= -sign / length.sqrt();
            }
        }
        let mut qr = OMatrix::zeros_generic(rows, columns);
        patching::imitate(rules, strided(&model), &mut qr, |qr| qr.copy_from(&own.qr));
        QR { qr, diag }
    }

    /// For each row of `R`, the product of the changes of sign that it has had.
    fn signs(&self) -> OVector<T, DimMinimum<R, C>> {
        let mut product = T::one();
        self.diag.map(|it| {
            product *= sign_of(&it);
            product.clone()
        })
    }

    /// Writes the factors as the rule has them.
    fn write_usual_factors(&self, factors: &mut OMatrix<T, R, C>) {
        let signs = self.signs();
        for (j, mut column) in factors.column_iter_mut().enumerate() {
            for i in 0..column.len() {
                column[i] = match i.cmp(&j) {
                    core::cmp::Ordering::Less => self.qr[(i, j)].clone() * signs[i].clone(),
                    core::cmp::Ordering::Equal => {
                        signs[j].clone().scale(self.diag[j].clone().modulus())
                    }
                    _ if self.qr[(j, j)].is_zero() => T::zero(),
                    _ => self.qr[(i, j)].clone() / self.qr[(j, j)].clone(),
                };
            }
        }
    }

    pub fn r(&self) -> OMatrix<T, DimMinimum<R, C>, C>
    where
        DefaultAllocator: Allocator<DimMinimum<R, C>, C>,
    {
        let mut r = self.plain_r();
        householder::refuse_unreflected(self.diag.as_slice(), strided_mut(&mut r));
        r
    }

    pub fn unpack_r(self) -> OMatrix<T, DimMinimum<R, C>, C>
    where
        DefaultAllocator: Reallocator<T, R, C, DimMinimum<R, C>, C>,
    {
        let Some(_) = refusal::rules::<T>() else { return self.plain_unpack_r() };
        let (diag, mut r) = (self.diag.clone(), self.plain_unpack_r());
        householder::refuse_unreflected(diag.as_slice(), strided_mut(&mut r));
        r
    }

    pub fn q(&self) -> OMatrix<T, R, DimMinimum<R, C>>
    where
        DefaultAllocator: Allocator<R, DimMinimum<R, C>>,
    {
        let mut q = self.form_q();
        householder::refuse_unreflected(self.diag.as_slice(), strided_mut(&mut q).transposed());
        q
    }

    pub fn q_tr_mul<R2: Dim, C2: Dim, S2>(&self, rhs: &mut Matrix<T, R2, C2, S2>)
    where
        S2: StorageMut<T, R2, C2>,
    {
        self.apply_q_tr(rhs);
        householder::refuse_unreflected(self.diag.as_slice(), strided_mut(rhs));
    }

    fn form_q(&self) -> OMatrix<T, R, DimMinimum<R, C>>
    where
        DefaultAllocator: Allocator<R, DimMinimum<R, C>>,
    {
        #[cfg(any(feature = "std", feature = "alloc"))]
        if let Some(rules) =
            patching::worthwhile::<T>(self.qr.len(), self.diag.len()).filter(|_| self.is_regular())
        {
            let ((rows, _), (count, _)) = (self.qr.shape_generic(), self.diag.shape_generic());
            let mut model = crate::DMatrix::zeros(rows.value(), count.value());
            model.set_partial_diagonal(self.signs().iter().cloned());
            self.reflect(rules, &mut model, false);
            let mut q = OMatrix::zeros_generic(rows, count);
            patching::imitate(rules, strided(&model), &mut q, |q| q.copy_from(&self.plain_q()));
            return q;
        }
        self.plain_q()
    }

    fn apply_q_tr<R2: Dim, C2: Dim, S2>(&self, rhs: &mut Matrix<T, R2, C2, S2>)
    where
        S2: StorageMut<T, R2, C2>,
    {
        // The model costs as much as the factorisation, however few the columns are.
        #[cfg(any(feature = "std", feature = "alloc"))]
        if let Some(rules) = patching::worthwhile::<T>(self.qr.len(), rhs.ncols())
            .filter(|_| rhs.ncols() > 4 && self.is_regular())
        {
            let mut model =
                crate::DMatrix::from_fn(rhs.nrows(), rhs.ncols(), |i, j| rhs[(i, j)].clone());
            self.reflect(rules, &mut model, true);
            let signs = self.signs();
            if let Some(last) = signs.len().checked_sub(1) {
                model = model.map_with_location(|i, _, it| it * signs[i.min(last)].clone());
            }
            return patching::imitate(rules, strided(&model), rhs, |rhs| self.plain_q_tr_mul(rhs));
        }
        self.plain_q_tr_mul(rhs)
    }

    /// Applies the product of the reflections, or its transpose. With the axes as the columns of `u`,
    /// that product is `1 - u t⁻¹ uᵀ`, where `t` is the upper triangle of `uᵀu` with its diagonal halved.
    #[cfg(any(feature = "std", feature = "alloc"))]
    fn reflect(
        &self,
        rules: &dense::Rules<T>,
        target: &mut crate::DMatrix<T>,
        is_transposed: bool,
    ) {
        let count = self.diag.len();
        let entry = |i, j| if i >= j { self.qr[(i, j)].clone() } else { T::zero() };
        let axes = crate::DMatrix::from_fn(self.qr.nrows(), count, entry);
        let mut t =
            crate::DMatrix::from_diagonal_element(count, count, crate::convert::<_, T>(0.5));
        let mut weights = crate::DMatrix::<T>::zeros(count, target.ncols());
        let (u, t) = (strided(&axes), strided_mut(&mut t));
        let (weights, target) = (strided_mut(&mut weights), strided_mut(target));
        let (turned, one) = ((u.transposed(), Part::Whole), T::one);
        let triangle = if is_transposed { (t.transposed(), Part::Lower) } else { (t, Part::Upper) };
        // SAFETY: all the matrices live until the end of this function.
        unsafe {
            patching::multiply(rules, ((t, Part::StrictUpper), one()), one(), turned, u, None);
            patching::multiply(rules, ((weights, Part::Whole), one()), one(), turned, target, None);
            (rules.solve)(triangle, weights, patching::kernel(), None);
            let sum = ((target, Part::Whole), one());
            patching::multiply(rules, sum, -one(), (u, Part::Whole), weights, None);
        }
    }
}

impl<T: ComplexField, D: DimMin<D, Output = D>> QR<T, D, D>
where
    DefaultAllocator: Allocator<D, D> + Allocator<D>,
{
    fn solve_upper_triangular_mut<R2: Dim, C2: Dim, S2>(
        &self,
        b: &mut Matrix<T, R2, C2, S2>,
    ) -> bool
    where
        S2: StorageMut<T, R2, C2>,
        ShapeConstraint: SameNumberOfRows<R2, D>,
    {
        let Some(rules) = patching::worthwhile::<T>(self.qr.len(), b.ncols()) else {
            return self.plain_solve_upper_triangular_mut(b);
        };
        let r = self.r();
        super::solve::substitute(rules, (strided(&r), Part::Upper), b, |b| {
            let _ = self.plain_solve_upper_triangular_mut(b);
        });
        b.ncols() == 0 || self.is_invertible()
    }
}

/// A skipped reflection leaves its row as it is, which is to reflect it and change its sign.
#[inline]
fn sign_of<T: ComplexField>(pivot: &T) -> T {
    if pivot.clone().real() > T::RealField::zero() { T::one() } else { -T::one() }
}
