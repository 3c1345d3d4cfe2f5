//! Moves code between LLVM and the engine's IR.
//!
//! Before linking, it keeps the optimiser from changing what derivatives mean. In the fat-LTO
//! module, a [`Host`] finds the thunks, prepares and lifts what they reach, and lowers what a
//! [`Plugin`] makes of it. Nothing here knows any calculus, and no LLVM handle leaves the crate.

#![deny(unsafe_code)]

mod alias_tags;
mod api;
mod built_in;
mod byte_returns;
mod c;
mod copies;
mod fences;
mod finish;
mod formatters;
mod hooks;
mod host;
mod keep;
mod known;
mod layout;
mod lift;
mod lower;
mod lowered;
mod markers;
mod objects;
mod pauses;
mod positions;
mod prepare;
mod program;
mod protect;
mod races;
mod requests;
mod solitude;
mod spelling;
mod stand_ins;
mod structs;
mod targets;
mod thunks;
mod unoptimised;
mod uses;
mod visits;
mod wide;
mod writes;

pub use api::PluginInfo;
pub use hooks::{Plugin, plugin_info};
pub use host::{Engine, Host};
pub use lowered::Lowered;
pub use stand_ins::Fault;
pub use thunks::Thunk;
