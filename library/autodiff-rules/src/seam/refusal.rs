//! Results that have no derivative.

use super::Strided;

#[repr(C)]
pub struct Rules<T> {
    /// `(source, result, why)`: `result` keeps its values, but a derivative that would pass to it from
    /// `source` is refused. They share no entry. The text completes "cannot differentiate …".
    pub refuse: unsafe fn(Strided<T>, Strided<T>, &'static str),
}

seam!();
