//! The rules for other crates and for C libraries. They use only what users have: operations, and
//! stand-ins.
//!
//! No program depends on this crate. At the link, the toolchain compiles the families of rules that the
//! program can reach, and adds them. So whatever is not generic must stand under its family's feature.

#![no_std]
#![allow(clippy::missing_safety_doc)]
// Without its feature, a family has only what the tests call.
#![cfg_attr(not(feature = "default"), allow(unused))]

extern crate alloc;

/// Puts the `rules()` of a file behind the seam of a family, in each precision that is used.
macro_rules! stand_behind {
    ($family:literal) => {
        stand_behind!($family, f32, "f32");
        stand_behind!($family, f64, "f64");
    };
    ($family:literal, $float:ty, $name:literal) => {
        #[cfg(all(feature = $family, feature = $name))]
        const _: () = {
            // A patch does with the rules what its crate does without them.
            #[autodiff::instead_of(unsafe concat!("*::__autodiff::", $family, "::in_", $name))]
            fn table() -> Option<&'static Rules<$float>> {
                static TABLE: Rules<$float> = rules();
                Some(&TABLE)
            }
        };
    };
}

#[cfg(feature = "blas")]
mod blas;
pub mod dense;
pub mod fourier;
mod hidden;
pub mod inverse;
#[cfg(all(unix, any(feature = "mpich", feature = "open_mpi")))]
mod mpi;
pub mod norm;
mod real;
pub mod reflections;
pub mod refusal;
pub mod seam;
#[cfg(feature = "smooth")]
mod smooth;
pub mod spectral;
#[cfg(feature = "threads")]
mod threads;

pub use real::{Real, with_slopes};
