//! The ways to start a program of the base toolchain.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::time::SystemTime;
use std::{env, process};

use crate::failure::Result;

/// Replaces this process, unless the arguments need a file that must be removed afterwards.
pub fn exec(command: &mut Command) -> Result<ExitCode> {
    let error = command.exec();
    match error.kind() {
        ErrorKind::ArgumentListTooLong => wait_for(command),
        _ => Err(cannot_run(command, &error)),
    }
}

pub fn wait_for(command: &mut Command) -> Result<ExitCode> {
    let status =
        with_room(command, Command::status).map_err(|error| cannot_run(command, &error))?;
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
    let status = with_room(command, relay).map_err(|error| cannot_run(command, &error))?;
    status.map(|status| exit_code(command, status)).transpose()
}

/// Starts a compiler, and does so again with an `@file` if the system finds its arguments too long.
fn with_room<T>(
    command: &mut Command,
    start: impl Fn(&mut Command) -> io::Result<T>,
) -> io::Result<T> {
    let fits_a_line =
        |command: &Command| command.get_args().all(|it| !it.as_bytes().contains(&b'\n'));
    match start(command) {
        Err(error) if error.kind() == ErrorKind::ArgumentListTooLong && fits_a_line(command) => {}
        outcome => return outcome,
    }
    let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let path = env::temp_dir().join(format!("autodiff-arguments-{}-{time}", process::id()));
    let mut short = Command::new(command.get_program());
    short.arg(format!("@{}", path.display()));
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => short.env(name, value),
            None => short.env_remove(name),
        };
    }
    let lines: Vec<u8> =
        command.get_args().flat_map(|it| it.as_bytes().iter().chain(b"\n")).copied().collect();
    let mut file = File::create_new(&path)?;
    let outcome = file.write_all(&lines).and_then(|()| start(&mut short));
    fs::remove_file(path).and(outcome)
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
