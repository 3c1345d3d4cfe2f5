//! Moves code between LLVM and the engine's IR.
//!
//! Before linking, it keeps the optimiser from changing what derivatives mean. In the fat-LTO
//! module, a [`Host`] finds the thunks, prepares and lifts what they reach, and lowers what a
//! [`Plugin`] makes of it. Nothing here knows any calculus, and no LLVM handle leaves the crate.

#![deny(unsafe_code)]

mod api;
mod fences;
mod finish;
mod formatters;
mod hooks;
mod host;
mod layout;
mod lift;
mod lower;
mod markers;
mod maths;
mod names;
mod prepare;
mod program;
mod protect;
mod roles;
mod spelling;
mod thunks;

pub use api::PluginInfo;
pub use hooks::{Plugin, plugin_info};
pub use host::Host;
pub use lower::Lowered;
pub use thunks::{Engine, INNER_FAILURE, Thunk};
