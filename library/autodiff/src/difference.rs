//! What a comparison of two shapes reports.

use alloc::format;
use alloc::string::String;
use core::fmt::Arguments;

/// What a comparison reports. `()` costs nothing; `Mismatch` is built only for a panic.
pub trait Difference {
    /// Each shape completes a sentence about the value, as in "has length 3".
    fn new(primal: Arguments<'_>, shadow: Arguments<'_>) -> Self;

    /// The same difference, seen from one `step` further out, such as `.field` or `[2]`.
    fn within(self, step: Arguments<'_>) -> Self;
}

impl Difference for () {
    #[inline]
    fn new(_: Arguments<'_>, _: Arguments<'_>) {}

    #[inline]
    fn within(self, _: Arguments<'_>) {}
}

#[derive(Default)]
pub struct Mismatch {
    pub path: String,
    pub primal: String,
    pub shadow: String,
}

impl Difference for Mismatch {
    fn new(primal: Arguments<'_>, shadow: Arguments<'_>) -> Self {
        Self { path: String::new(), primal: format!("{primal}"), shadow: format!("{shadow}") }
    }

    fn within(self, step: Arguments<'_>) -> Self {
        Self { path: format!("{step}{}", self.path), ..self }
    }
}

/// Adds a field's name to the path of a difference found in it.
#[inline]
pub fn in_field<E: Difference>(name: &str, comparison: Result<(), E>) -> Result<(), E> {
    comparison.map_err(|difference| difference.within(format_args!(".{name}")))
}

/// The difference between two variants of an enum.
#[inline]
pub fn other_variant<E: Difference>(primal: &str, shadow: &str) -> Result<(), E> {
    Err(E::new(format_args!("is `{primal}`"), format_args!("is `{shadow}`")))
}

/// The difference between two lengths, if there is one.
#[inline]
pub fn same_length<E: Difference>(primal: usize, shadow: usize) -> Result<(), E> {
    if primal == shadow {
        return Ok(());
    }
    Err(E::new(format_args!("has length {primal}"), format_args!("has length {shadow}")))
}
