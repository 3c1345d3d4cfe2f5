//! The list of the engine's passes, and the passes that rewrite IR without any calculus.
//!
//! [`canonical`] runs on each function before it is analysed, and [`optimise`] on each that the
//! engine has written. Neither knows what is active, or any partial derivative.

#![forbid(unsafe_code)]

pub mod canonical;
pub mod cleanup;
mod list;
pub mod optimise;
mod options;
mod pipeline;

pub use list::{Pass, Passes};
pub use options::Options;
pub use pipeline::Pipeline;
