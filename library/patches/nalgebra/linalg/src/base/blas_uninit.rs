// Products. nalgebra's own loops still compute the values.

use crate::linalg::patching::{self, Part, strided, strided_mut};

#[inline(always)]
pub unsafe fn axcpy_uninit<Status, T, D1: Dim, D2: Dim, SA, SB>(
    status: Status,
    y: &mut Vector<Status::Value, D1, SA>,
    a: T,
    x: &Vector<T, D2, SB>,
    c: T,
    b: T,
) where
    T: Scalar + Zero + ClosedAddAssign + ClosedMulAssign,
    SA: RawStorageMut<Status::Value, D1>,
    SB: RawStorage<T, D2>,
    ShapeConstraint: DimEq<D1, D2>,
    Status: InitStatus<T>,
{
    // Otherwise it is a `MaybeUninit<T>`, whose name is longer.
    let is_initialised = core::any::type_name::<Status::Value>().len() == "f64".len();
    let skips = is_initialised && b.is_zero() && x.nrows() == y.nrows();
    let Some(rules) = skips.then(patching::dense::rules).flatten() else {
        // SAFETY: the caller's promise.
        return unsafe { plain_axcpy_uninit(status, y, a, x, c, b) };
    };
    for i in 0..y.nrows() {
        // SAFETY: the entries are initialised.
        let entry = unsafe { Status::assume_init_mut(&mut y[i]) };
        let new = a.clone() * x[i].clone() * c.clone();
        *entry = patching::with_skipped_term(rules, new, b.clone(), entry.clone());
    }
}

#[inline(always)]
pub unsafe fn gemv_uninit<Status, T, D1: Dim, R2: Dim, C2: Dim, D3: Dim, SA, SB, SC>(
    status: Status,
    y: &mut Vector<Status::Value, D1, SA>,
    alpha: T,
    a: &Matrix<T, R2, C2, SB>,
    x: &Vector<T, D3, SC>,
    beta: T,
) where
    Status: InitStatus<T>,
    T: Scalar + Zero + One + ClosedAddAssign + ClosedMulAssign,
    SA: RawStorageMut<Status::Value, D1>,
    SB: RawStorage<T, R2, C2>,
    SC: RawStorage<T, D3>,
    ShapeConstraint: DimEq<D1, R2> + AreMultipliable<R2, C2, D3, U1>,
{
    // SAFETY: the caller's promise.
    unsafe {
        let Some(rules) = patching::worthwhile::<T>(a.len(), 1) else {
            return plain_gemv_uninit(status, y, alpha, a, x, beta);
        };
        let (sum, factor) = (((strided_mut(y), Part::Whole), beta.clone()), alpha.clone());
        let run = &mut || plain_gemv_uninit(status, y, alpha.clone(), a, x, beta.clone());
        patching::multiply(rules, sum, factor, (strided(a), Part::Whole), strided(x), Some(run));
    }
}

#[inline(always)]
pub unsafe fn gemm_uninit<
    Status,
    T,
    R1: Dim,
    C1: Dim,
    R2: Dim,
    C2: Dim,
    R3: Dim,
    C3: Dim,
    SA,
    SB,
    SC,
>(
    status: Status,
    y: &mut Matrix<Status::Value, R1, C1, SA>,
    alpha: T,
    a: &Matrix<T, R2, C2, SB>,
    b: &Matrix<T, R3, C3, SC>,
    beta: T,
) where
    Status: InitStatus<T>,
    T: Scalar + Zero + One + ClosedAddAssign + ClosedMulAssign,
    SA: RawStorageMut<Status::Value, R1, C1>,
    SB: RawStorage<T, R2, C2>,
    SC: RawStorage<T, R3, C3>,
    ShapeConstraint:
        SameNumberOfRows<R1, R2> + SameNumberOfColumns<C1, C3> + AreMultipliable<R2, C2, R3, C3>,
{
    // SAFETY: the caller's promise.
    unsafe {
        let Some(rules) = patching::worthwhile::<T>(a.len(), b.ncols()) else {
            return plain_gemm_uninit(status, y, alpha, a, b, beta);
        };
        let (sum, factor) = (((strided_mut(y), Part::Whole), beta.clone()), alpha.clone());
        let run = &mut || plain_gemm_uninit(status, y, alpha.clone(), a, b, beta.clone());
        patching::multiply(rules, sum, factor, (strided(a), Part::Whole), strided(b), Some(run));
    }
}
