//! Runs one file test: a program as text, and directives that say what to expect of its derivatives.
//! `docs/filetests.md` has the format.
//!
//! It sees the engine only as the plugin does, and must not know LLVM or any rule of the calculus.

#![forbid(unsafe_code)]

mod check;
mod directives;
mod formula;
mod mode;
mod numbers;
mod point;
mod thunk;

pub use check::{Options, Passed, check};
pub use directives::missing_tests;
