/// What the patches of this set share.
pub(crate) mod patching {
    use simba::scalar::ComplexField;

    use crate::__autodiff::Kernel;
    pub(crate) use crate::__autodiff::{
        Part, Strided, dense, inverse, reflections, refusal, spectral,
    };
    use crate::{Dim, Matrix, RawStorage, RawStorageMut, Scalar};

    /// The most multiplications that are cheaper to differentiate one by one than through a rule.
    const FEW_TERMS: usize = 1024;

    /// Whether `passes` over so many `entries` are few. With static sizes this is a constant.
    #[inline(always)]
    pub fn is_small(entries: usize, passes: usize) -> bool {
        entries.saturating_mul(passes) <= FEW_TERMS
    }

    /// The dense rules, unless the work is small.
    #[inline(always)]
    pub fn worthwhile<'a, T>(entries: usize, passes: usize) -> Option<&'a dense::Rules<T>> {
        if is_small(entries, passes) { None } else { dense::rules() }
    }

    #[inline]
    pub fn strided<T, R: Dim, C: Dim, S: RawStorage<T, R, C>>(
        matrix: &Matrix<T, R, C, S>,
    ) -> Strided<T> {
        let ((rows, columns), (down, across)) = (matrix.shape(), matrix.strides());
        Strided::new(matrix.data.ptr(), [rows, columns], [down as isize, across as isize])
    }

    /// The entries are `U`s by another name, or may not be initialised yet.
    #[inline]
    pub fn strided_mut<U, T, R: Dim, C: Dim, S: RawStorageMut<T, R, C>>(
        matrix: &mut Matrix<T, R, C, S>,
    ) -> Strided<U> {
        let Strided { shape, strides, .. } = strided(matrix);
        Strided { start: matrix.data.ptr_mut().cast(), shape, strides }
    }

    /// For a `T` that has rules.
    #[inline]
    pub fn kernel<T>() -> Kernel<T> {
        #[cfg(feature = "std")]
        unsafe fn multiply<T>(alpha: T, a: Strided<T>, b: Strided<T>, beta: T, c: Strided<T>) {
            use core::mem::transmute_copy as cast;

            macro_rules! call {
                ($gemm:ident) => {
                    matrixmultiply::$gemm(
                        a.shape[0],
                        a.shape[1],
                        b.shape[1],
                        cast(&alpha),
                        a.start.cast(),
                        a.strides[0],
                        a.strides[1],
                        b.start.cast(),
                        b.strides[0],
                        b.strides[1],
                        cast(&beta),
                        c.start.cast(),
                        c.strides[0],
                        c.strides[1],
                    )
                };
            }
            // SAFETY: only `f32` and `f64` have rules, and those pass valid matrices.
            unsafe { if size_of::<T>() == 4 { call!(sgemm) } else { call!(dgemm) } }
        }

        #[cfg(feature = "std")]
        return Some(multiply::<T>);
        #[cfg(not(feature = "std"))]
        return None;
    }

    /// `c = alpha a b + beta c`, by the rule.
    ///
    /// # Safety
    ///
    /// The matrices must be valid, and `run` must compute just that.
    #[inline]
    pub unsafe fn multiply<T>(
        rules: &dense::Rules<T>,
        (c, beta): ((Strided<T>, Part), T),
        alpha: T,
        a: (Strided<T>, Part),
        b: Strided<T>,
        run: Option<&mut dyn FnMut()>,
    ) {
        let fits = a.0.shape[1] == b.shape[0] && c.0.shape == [a.0.shape[0], b.shape[1]];
        assert!(fits, "Matrix multiplication dimensions mismatch.");
        let product = dense::Product { alpha, a, b: (b, Part::Whole), beta, c };
        // SAFETY: the caller's promise.
        unsafe { (rules.product)(product, kernel(), run) }
    }

    /// `new + beta old` for a `beta` of zero, which nalgebra skips although it may have a slope.
    #[inline]
    pub fn with_skipped_term<T>(rules: &dense::Rules<T>, new: T, beta: T, old: T) -> T
    where
        T: Scalar + num::Zero + core::ops::Mul<Output = T>,
    {
        let term = beta * old;
        if term.is_zero() { (rules.with_slopes)(new.clone(), new + term) } else { new }
    }

    /// Has the crate's own code compute a matrix, which gets the derivatives of `model`.
    #[inline]
    pub fn imitate<T: Scalar, R: Dim, C: Dim, S: RawStorageMut<T, R, C>>(
        rules: &dense::Rules<T>,
        model: Strided<T>,
        result: &mut Matrix<T, R, C, S>,
        mut run: impl FnMut(&mut Matrix<T, R, C, S>),
    ) {
        // SAFETY: the callers pass a live model, and a `run` that writes in place.
        unsafe { (rules.imitate)(model, strided_mut(result), &mut || run(result)) }
    }

    /// Says that the next rule's `run` puts constants here.
    #[inline]
    pub fn overwrites<T, U>(rules: &dense::Rules<T>, place: &mut [U]) {
        // SAFETY: these bytes are the slice's.
        unsafe { (rules.overwrites)(place.as_mut_ptr().cast(), size_of_val(place)) }
    }

    /// Refuses any derivative that would pass from `source` to `result`.
    #[inline]
    pub fn refuse<T, R: Dim, C: Dim, S: RawStorageMut<T, R, C>>(
        source: Strided<T>,
        result: &mut Matrix<T, R, C, S>,
        why: &'static str,
    ) {
        if let Some(rules) = refusal::rules() {
            // SAFETY: the callers pass a live source, which is another matrix.
            unsafe { (rules.refuse)(source, strided_mut(result), why) }
        }
    }

    /// Whether a length is so small beside `scale` that rounding errors settle its direction.
    #[inline]
    pub fn is_lost<T: ComplexField>(length: &T, scale: T::RealField) -> bool {
        let root = <T::RealField as approx::AbsDiffEq>::default_epsilon().sqrt();
        length.clone().modulus() <= root.clone() * root.sqrt() * scale
    }
}
