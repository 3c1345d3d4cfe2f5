//! Eigenvalues and singular values, with their vectors.
//!
//! The caller makes the outputs, which must be initialised and share no entry with the input or each
//! other. `run` overwrites all of them, in any order of the values and with any signs of the vectors.
//! It leaves the input as it is, and says whether it converged. If not, the outputs have no derivatives,
//! and a result that depends on them is refused. Vectors that the matrix does not determine may be
//! replaced by others, if they have derivatives.

use super::{Kernel, Part, Run, Strided};

/// `matrix = vectors diag(values) vectorsᵀ`.
#[repr(C)]
pub struct Eigen<T> {
    /// The part is `SymmetricLower` or `SymmetricUpper`.
    pub matrix: (Strided<T>, Part),
    /// One column.
    pub values: Strided<T>,
    /// A column for each value.
    pub vectors: Strided<T>,
    /// The caller will not read the vectors. `run` still computes them, for the rule.
    pub only_values: bool,
}

/// `matrix = left diag(values) rightᵀ`, for a matrix of any shape.
#[repr(C)]
pub struct Svd<T> {
    pub matrix: Strided<T>,
    /// One column, as long as the shorter side of the matrix. None is negative.
    pub values: Strided<T>,
    /// A column for each value, and then either no more or enough to be square.
    pub left: Strided<T>,
    /// Likewise. This is `V`, not `Vᵀ`.
    pub right: Strided<T>,
    /// The caller will read neither `left` nor `right`. `run` still computes them, for the rule.
    pub only_values: bool,
}

/// `matrix = basis form basisᵀ`, for a square matrix. That is the real Schur form.
#[repr(C)]
pub struct Schur<T> {
    pub matrix: Strided<T>,
    /// Orthogonal. Its derivatives do not turn the two columns of a block into each other.
    pub basis: Strided<T>,
    /// Upper triangular, but for a block of two rows for each pair of complex eigenvalues.
    pub form: Strided<T>,
}

/// Each decomposition gives back what `run` said.
#[repr(C)]
#[allow(clippy::type_complexity)]
pub struct Rules<T> {
    pub eigen: unsafe fn(Eigen<T>, Kernel<T>, Run<'_, bool>) -> bool,
    pub svd: unsafe fn(Svd<T>, Kernel<T>, Run<'_, bool>) -> bool,
    /// `(matrix, singular values, rotation)`: if the rank is full but values are tied, overwrites
    /// `rotation` with a model of `left rightᵀ` that needs no vectors. Says whether it did.
    pub polar: unsafe fn(Strided<T>, Strided<T>, Strided<T>, Kernel<T>) -> bool,
    pub schur: unsafe fn(Schur<T>, Kernel<T>, Run<'_, bool>) -> bool,
}

seam!();
