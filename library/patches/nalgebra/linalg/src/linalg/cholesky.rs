// Cholesky factors. Their solves are triangular ones.

use crate::linalg::patching::{self, dense, strided_mut};

/// Overwrites a matrix with the factor that `plain` finds, by the rule.
#[inline]
fn factorise<T: SimdComplexField, D: Dim>(
    rules: &dense::Rules<T>,
    mut chol: OMatrix<T, D, D>,
    plain: impl Fn(OMatrix<T, D, D>) -> Option<Cholesky<T, D>>,
) -> Option<Cholesky<T, D>>
where
    DefaultAllocator: Allocator<D, D>,
{
    let mut exists = [false];
    patching::overwrites(rules, &mut exists);
    let matrix = strided_mut(&mut chol);
    let run = &mut || {
        exists[0] = plain(chol.clone()).map(|found| chol.copy_from(&found.chol)).is_some();
        exists[0]
    };
    // SAFETY: the matrix is ours. `run` writes it in place, or panics if it is not square.
    unsafe { (rules.cholesky)(matrix, patching::kernel(), run) };
    exists[0].then_some(Cholesky { chol })
}

impl<T: SimdComplexField, D: Dim> Cholesky<T, D>
where
    DefaultAllocator: Allocator<D, D>,
{
    pub fn new_unchecked(matrix: OMatrix<T, D, D>) -> Self {
        match patching::worthwhile::<T>(matrix.len(), matrix.nrows()) {
            Some(rules) => factorise(rules, matrix, |it| Some(Self::plain_new_unchecked(it)))
                .expect("it cannot fail"),
            None => Self::plain_new_unchecked(matrix),
        }
    }
}

impl<T: ComplexField, D: Dim> Cholesky<T, D>
where
    DefaultAllocator: Allocator<D, D>,
{
    pub fn new(matrix: OMatrix<T, D, D>) -> Option<Self> {
        match patching::worthwhile::<T>(matrix.len(), matrix.nrows()) {
            Some(rules) => factorise(rules, matrix, Self::plain_new),
            None => Self::plain_new(matrix),
        }
    }

    pub fn new_with_substitute(matrix: OMatrix<T, D, D>, substitute: T) -> Option<Self> {
        // The rule does not know of substitutes, so it serves only where none is needed.
        let rules = patching::worthwhile::<T>(matrix.len(), matrix.nrows());
        let found = rules.and_then(|_| Self::new(matrix.clone()));
        found.or_else(|| Self::plain_new_with_substitute(matrix, substitute))
    }
}
