//! Automatic differentiation of ordinary Rust.

#![no_std]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

// Lets the macros' `::autodiff` paths resolve in this crate too.
extern crate self as autodiff;

mod boundary;
mod differentiable;
mod float;
mod markers;
#[doc(hidden)]
pub mod runtime;
mod shape;
mod walk;

pub use autodiff_macros::{Differentiable, autodiff, autodiff_forward, autodiff_reverse};
pub use differentiable::Differentiable;
pub use float::Float;

/// What the macros' output calls. Not part of the interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::boundary::outcome::{seeded, with_tangent};
    pub use crate::boundary::role::{
        Constant, Scratch, active, dual_mutable, dual_shared, dual_value, duplicated_mutable,
        duplicated_shared, raw,
    };
    pub use crate::boundary::{Site, differentiate};
    pub use crate::differentiable::{Contents, reshape_by_replacing};
    pub use crate::shape::{Difference, in_field, other_variant};
    pub use crate::walk::{Walker, skip_field, walk_field};
}
