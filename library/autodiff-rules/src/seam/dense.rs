//! Products, triangular solves and the factorisations that eliminate.
//!
//! No output may share an entry with an input. Where `run` is optional, the library computes the
//! values itself without it.

use super::{Kernel, Part, Run, Strided};

/// `c = alpha a b + beta c`, on the part of `c` that is named. A triangle is square.
#[repr(C)]
pub struct Product<T> {
    pub alpha: T,
    pub a: (Strided<T>, Part),
    pub b: (Strided<T>, Part),
    pub beta: T,
    pub c: (Strided<T>, Part),
}

/// Factorises, and notes for each row of `L U` which row of the matrix it is.
pub type RunLu<'a> = &'a mut dyn FnMut(&mut [usize]);

/// `(factors, orders, b, is_transposed)`: `b = a⁻¹ b`, or the same with `aᵀ`. It may be given copies of
/// the factors, in another layout, and writes only `b`.
pub type Solver<T> = unsafe fn([Strided<T>; 3], [&[usize]; 2], Strided<T>, bool);

/// A matrix `a` that has been factorised. If it is tall, it stands for `[1 a; aᵀ 0]`, which takes the
/// residual and the solution of least squares to the right-hand side and zeros.
#[repr(C)]
pub struct System<'a, T> {
    /// Only its derivatives count. A constant one needs no entries. The part is whole or symmetric.
    pub matrix: (Strided<T>, Part),
    /// Only their values count. They and the orders mean what the solver takes them to mean.
    pub factors: [Strided<T>; 3],
    pub orders: [&'a [usize]; 2],
    pub solver: Solver<T>,
    pub is_transposed: bool,
}

#[repr(C)]
#[allow(clippy::type_complexity)]
pub struct Rules<T> {
    pub product: unsafe fn(Product<T>, Kernel<T>, Option<Run<'_>>),
    /// `(a, b)`: `b = a⁻¹ b`, for a triangular `a`.
    pub solve: unsafe fn((Strided<T>, Part), Strided<T>, Kernel<T>, Option<Run<'_>>),
    /// `(a, b)`: likewise for any `a`, without a derivative of its factors.
    pub system: unsafe fn(System<'_, T>, Strided<T>, Kernel<T>, Option<Run<'_>>),
    /// Overwrites a lower triangle with its Cholesky factor. `run` says whether there was one.
    pub cholesky: unsafe fn(Strided<T>, Kernel<T>, Run<'_, bool>),
    /// Overwrites a matrix of any shape with its unit lower and its upper factor.
    pub lu: unsafe fn(Strided<T>, Kernel<T>, RunLu<'_>),
    /// Whether the pivots on the diagonal of these factors are too small to differentiate through.
    pub is_nearly_singular: unsafe fn(Strided<T>) -> bool,
    /// A determinant whose derivatives are right at a singular matrix too.
    pub determinant: unsafe fn(Strided<T>) -> T,
    /// `(model, result)`: `run` writes `result`, which gets the derivatives of `model`.
    pub imitate: unsafe fn(Strided<T>, Strided<T>, Run<'_>),
    /// Whether a derivative may pass through a matrix that the caller may write.
    pub is_needed: unsafe fn(Strided<T>) -> bool,
    /// `(value, model)`: the value, with the derivatives of the model.
    pub with_slopes: fn(T, T) -> T,
    /// `(start, bytes)`: the next `run` puts numbers there that have no derivative, such as pivots.
    pub overwrites: unsafe fn(*mut u8, usize),
}

seam!();
