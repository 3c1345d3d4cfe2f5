//! Householder's QR factorisation, as a model whose derivatives a crate's own factors can take.

use super::{Kernel, Run, Strided};

#[repr(C)]
pub struct Rules<T> {
    /// `(matrix, diagonal)`: overwrites a matrix of any shape with `R` and, below the diagonal, the
    /// vectors `v` of the reflections `I - 2 v vᵀ / vᵀv`. Their first entries are 1, and not stored.
    ///
    /// Every column is reflected, even one that has nothing but zeros below the diagonal, or no
    /// entries. `diagonal` is one column that says what the diagonal of `R` will be, which settles
    /// the signs. Each has the sign opposite to that of the entry it replaces, unless that is next to
    /// zero. If the columns are linearly dependent, a result that depends on the factors is refused.
    pub householder: unsafe fn(Strided<T>, Strided<T>, Kernel<T>),
    /// The same, where `run` writes those factors.
    pub householder_by: unsafe fn(Strided<T>, Kernel<T>, Run<'_>),
}

seam!();
