//! Leads `cargo clippy` back through this driver.
//!
//! Clippy compiles a workspace's build scripts and macros itself, and those may hold derivatives.
//! It names the `clippy-driver` beside it in a variable and then starts `$CARGO`, which is the
//! only place to step in.

use std::env;
use std::path::Path;
use std::process::Command;

use crate::failure::Result;
use crate::toolchain::Toolchain;

const WRAPPER: &str = "RUSTC_WORKSPACE_WRAPPER";
const DRIVER: &str = "clippy-driver";

pub fn cargo_clippy(toolchain: &Toolchain) -> Result<Command> {
    let mut command = toolchain.base_command("cargo-clippy")?;
    command.env("CARGO", toolchain.shim("cargo"));
    Ok(command)
}

pub fn cargo(toolchain: &Toolchain) -> Result<Command> {
    let mut command = toolchain.base_command("cargo")?;
    if env::var_os(WRAPPER).is_some_and(|wrapper| Path::new(&wrapper).ends_with(DRIVER)) {
        command.env(WRAPPER, toolchain.shim(DRIVER));
    }
    Ok(command)
}
