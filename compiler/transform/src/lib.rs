//! Plans and writes forward and reverse derivatives.
//!
//! The analysis says what needs a shadow, and `plan` where the tape can be spared. `forward` writes
//! the forward sweep of each function, which in forward mode is all. For reverse mode, `reverse`
//! transposes the linear steps that it noted, and `tape` carries what they need of the forward sweep.
//!
//! Nothing here knows LLVM or rustc. Only `rules` knows a partial derivative.

#![forbid(unsafe_code)]

mod batch;
mod derivative;
mod entry;
mod forks;
mod forward;
mod frees;
mod job;
mod lanes;
mod lanewise;
mod linear;
mod mirror;
mod plan;
mod remarks;
mod reverse;
mod rules;
mod signature;
mod tape;

pub use derivative::{Request, differentiate};
