//! The ways to start a program of the base toolchain.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use crate::failure::Result;

/// Replaces this process, and so returns only on failure.
pub fn exec(command: &mut Command) -> Result<ExitCode> {
    let error = command.exec();
    Err(cannot_run(command, &error))
}

pub fn wait_for(command: &mut Command) -> Result<ExitCode> {
    let status = command.status().map_err(|error| cannot_run(command, &error))?;
    let stopped = || format!("{} was stopped ({status})", command.get_program().display());
    let code = status.code().ok_or_else(stopped)?;
    Ok(u8::try_from(code).map_or(ExitCode::FAILURE, ExitCode::from))
}

/// What the program prints, whatever its exit status.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| cannot_run(command, &error))?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn cannot_run(command: &Command, error: &io::Error) -> String {
    format!("cannot run {}: {error}", command.get_program().display())
}
