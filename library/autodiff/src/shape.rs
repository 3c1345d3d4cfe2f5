//! Tells where a value and its shadow differ in shape.

use alloc::format;

use crate::Differentiable;
use crate::difference::Mismatch;

#[inline]
pub fn matches<T: Differentiable + ?Sized>(primal: &T, shadow: &T) -> bool {
    primal.compare_shape::<()>(shadow).is_ok()
}

/// The `fit_tangent` of every sized type, which a default method cannot express.
#[doc(hidden)]
#[macro_export]
macro_rules! __fit_tangent_by_replacing {
    () => {
        #[inline]
        fn fit_tangent(&self, tangent: &mut Self) {
            $crate::__private::fit_tangent_by_replacing(self, tangent);
        }
    };
}

/// Replaces a tangent that no longer has the shape of its value.
#[inline]
pub fn fit_tangent_by_replacing<T: Differentiable>(primal: &T, tangent: &mut T) {
    if !matches(primal, tangent) {
        *tangent = primal.zeroed();
    }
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
    /// The same in either mode, where the shadow only borrows its floats.
    StillBorrowed,
    /// What [`Parameters::add_scaled`](crate::Parameters::add_scaled) adds.
    Addend,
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

    /// Panics with the words for `mismatch`.
    #[cold]
    #[track_caller]
    pub fn report(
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
            Self::Addend => panic!(
                "`{derivative}`: `other` has the wrong shape: `{name}{path}` {primal}, but \
                 `other{path}` {shadow}"
            ),
            Self::StillBorrowed => panic!(
                "`{derivative}`: the function changed the shape of `{name}`: `{name}{path}` now \
                 {primal}, but its shadow {shadow}; a shadow that borrows its floats cannot \
                 follow, so reslice a local copy of the reference or view"
            ),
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
