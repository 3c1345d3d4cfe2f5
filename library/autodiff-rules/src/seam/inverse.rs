//! Inverses, and pseudo-inverses of full rank.

use super::{Kernel, Run, Strided};

#[repr(C)]
#[allow(clippy::type_complexity)]
pub struct Rules<T> {
    /// `(matrix, inverse)`: `run` overwrites `inverse`, which shares no entry with the matrix, and says
    /// whether the rank is full. That is given back. If it is not, `inverse` has no derivative.
    pub invert: unsafe fn(Strided<T>, Strided<T>, Kernel<T>, Run<'_, bool>) -> bool,
}

seam!();
