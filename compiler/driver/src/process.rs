//! The ways to start a program of the base toolchain.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode, ExitStatus, Stdio};

use crate::failure::Result;

/// Replaces this process, and so returns only on failure.
pub fn exec(command: &mut Command) -> Result<ExitCode> {
    let error = command.exec();
    Err(cannot_run(command, &error))
}

pub fn wait_for(command: &mut Command) -> Result<ExitCode> {
    let status = command.status().map_err(|error| cannot_run(command, &error))?;
    exit_code(command, status)
}

/// Runs rustc. Gives `None`, and shows nothing, if it rejects the crate before announcing metadata.
///
/// Cargo starts on the crates that depend on this one at that announcement, so from there on all
/// is passed on at once, and there is no way back.
pub fn attempt(command: &mut Command) -> Result<Option<ExitCode>> {
    let relay = |command: &mut Command| {
        let mut child = command.stderr(Stdio::piped()).spawn()?;
        let (mut held, mut is_announced) = (Vec::new(), false);
        for line in child.stderr.take().into_iter().flat_map(|it| BufReader::new(it).split(b'\n')) {
            let line = line?;
            is_announced |= line.ends_with(br#""emit":"metadata"}"#);
            held.extend(line.into_iter().chain([b'\n']));
            if is_announced {
                io::stderr().write_all(&std::mem::take(&mut held))?;
            }
        }
        let status = child.wait()?;
        if !is_announced && status.code() == Some(1) {
            return Ok(None);
        }
        io::stderr().write_all(&held).map(|()| Some(status))
    };
    let status = relay(command).map_err(|error| cannot_run(command, &error))?;
    status.map(|status| exit_code(command, status)).transpose()
}

fn exit_code(command: &Command, status: ExitStatus) -> Result<ExitCode> {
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
