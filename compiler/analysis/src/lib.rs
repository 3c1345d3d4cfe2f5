//! Facts about a program: where its pointers point, and what needs a derivative.
//!
//! Each analysis only reads the ones before it:
//!
//! 1. [`points_to`]: where pointers point, and which bytes an input can reach.
//! 2. [`activity`]: which of those can reach an output.
//! 3. [`replay`]: which memory the steps of a checkpoint need again. If that, or a skipped field,
//!    rules out a function that the library offered, all starts again without it.
//! 4. [`shadow_layout`]: whether each shadow holds derivatives or bytes.
//!
//! None of them can fail: in doubt a set is larger. Nothing here knows a partial derivative, the
//! tape, or the words of an error.

#![forbid(unsafe_code)]

pub mod activity;
mod aliases;
pub mod cells;
mod declining;
mod facts;
mod instance;
pub mod intrusions;
pub mod memory;
pub mod operands;
pub mod ownership;
pub mod points_to;
pub mod print;
pub mod replay;
pub mod shadow_layout;
mod site;
pub mod skipped;
pub mod threads;
pub mod touch;

pub use facts::{Analysis, Route, ShadowMemory};
pub use instance::InstanceData;
pub use shadow_layout::Form;
pub use site::{Instance, Site};
