//! Tells where a value and its shadow differ in shape.

use alloc::format;
use alloc::string::String;
use core::fmt::Arguments;

use crate::Differentiable;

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

#[inline]
pub fn matches<T: Differentiable + ?Sized>(primal: &T, shadow: &T) -> bool {
    primal.compare_shape::<()>(shadow).is_ok()
}

/// The occasion of a shape check, which decides the words of its panic.
#[derive(Clone, Copy)]
pub enum Check {
    Shadow,
    Tangent,
    Seed,
    /// What a reverse rule gives for an argument.
    Gradient,
    /// A `&mut` argument in reverse mode, after the function has run.
    Unchanged,
}

impl Check {
    #[inline]
    #[track_caller]
    pub fn enforce<T: Differentiable + ?Sized>(
        self,
        derivative: &str,
        name: &str,
        primal: &T,
        shadow: &T,
    ) {
        if !matches(primal, shadow) {
            self.fail(derivative, name, None, primal, shadow);
        }
    }

    /// As [`Self::enforce`], for each direction of a batch.
    #[inline]
    #[track_caller]
    pub fn enforce_each<'a, T: Differentiable + ?Sized + 'a>(
        self,
        derivative: &str,
        name: &str,
        primal: &T,
        shadows: impl IntoIterator<Item = &'a T>,
    ) {
        for (direction, shadow) in shadows.into_iter().enumerate() {
            if !matches(primal, shadow) {
                self.fail(derivative, name, Some(direction), primal, shadow);
            }
        }
    }

    #[cold]
    #[inline(never)]
    #[track_caller]
    fn fail<T: Differentiable + ?Sized>(
        self,
        derivative: &str,
        name: &str,
        direction: Option<usize>,
        primal: &T,
        shadow: &T,
    ) -> ! {
        let mismatch = primal.compare_shape(shadow).err().unwrap_or_default();
        self.report(derivative, name, direction, mismatch)
    }

    #[track_caller]
    fn report(
        self,
        derivative: &str,
        name: &str,
        direction: Option<usize>,
        mismatch: Mismatch,
    ) -> ! {
        let Mismatch { path, primal, shadow } = mismatch;
        let noun = match self {
            Self::Shadow => "shadow",
            Self::Tangent => "tangent",
            Self::Seed => "seed",
            Self::Gradient => "gradient",
            Self::Unchanged => panic!(
                "`{derivative}`: the function changed the shape of `{name}`: `{name}{path}` now \
                 {primal}, but its shadow {shadow}; reverse mode takes the seed of a new shape \
                 only for a result, so return the value, as `vjp` expects"
            ),
        };
        let direction = direction.map(|k| format!(" in direction {k}")).unwrap_or_default();
        panic!(
            "`{derivative}`: the {noun} of `{name}`{direction} has the wrong shape: \
             `{name}{path}` {primal}, but its {noun} {shadow}"
        )
    }
}
