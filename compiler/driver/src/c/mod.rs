//! C and C++. clang only turns source into bitcode, so any release will do whose bitcode rustc's LLVM reads.
//!
//! `compiler` is `autodiff-cc`, whose links run the plugin in rustc's own lld. `record` and `native`
//! bring the C of build scripts into a Rust program's link.

mod clang;
mod command_line;
pub mod compiler;
pub mod native;
pub mod record;
mod runtime;

use std::ffi::OsString;
use std::process::ExitCode;

use crate::failure::Result;
use crate::toolchain::Toolchain;

/// Answers a question of the plugin's, if it is about C.
pub fn serve_plugin(toolchain: &Toolchain, words: &[OsString]) -> Option<Result<ExitCode>> {
    let (first, rest) = words.split_first()?;
    let outcome = match first.to_str()? {
        runtime::WORD => runtime::print(toolchain),
        native::WORD => native::print(toolchain, rest),
        _ => return None,
    };
    Some(outcome.map(|()| ExitCode::SUCCESS))
}
