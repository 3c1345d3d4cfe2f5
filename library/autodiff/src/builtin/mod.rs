//! The rules for other crates and for C libraries. They use only what users have: [`Operation`]s,
//! and stand-ins.
//!
//! [`Operation`]: crate::Operation

#![allow(missing_docs, clippy::missing_safety_doc)]

pub mod dense;
pub mod inverse;
mod real;
pub mod reflections;
pub mod refusal;
pub mod seam;
pub mod spectral;

pub use real::{Real, with_slopes};
