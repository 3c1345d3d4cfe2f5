//! Every program in the toolchain's `bin` folder.
//!
//! Each is a link to this one executable, which runs the base toolchain's program of the same
//! name. Only those that compile get other arguments. Unless there is work left afterwards, that
//! program replaces this process, so exit codes and signals pass through untouched.

#![forbid(unsafe_code)]

mod arguments;
mod c;
mod clippy;
mod dep_info;
mod dependencies;
mod failure;
mod keep;
mod objects;
mod patches;
mod plan;
mod process;
mod rules;
mod rustc;
mod rustdoc;
mod toolchain;

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use failure::Result;
use process::exec;
use toolchain::Toolchain;

fn main() -> ExitCode {
    run().unwrap_or_else(|message| {
        eprintln!("error: {message}");
        ExitCode::FAILURE
    })
}

fn run() -> Result<ExitCode> {
    let mut words = env::args_os();
    let invoked_as = PathBuf::from(words.next().unwrap_or_default());
    let program = invoked_as.file_name().unwrap_or_default().to_string_lossy();
    let words: Vec<OsString> = words.collect();
    let toolchain = Toolchain::find()?;
    match &*program {
        "rustc" | "clippy-driver" => rustc::run(&toolchain, &program, &words),
        "autodiff-cc" | "autodiff-c++" => {
            c::compiler::run(&toolchain, program.ends_with("++"), &words)
        }
        rules::PROGRAM if let Some(code) = c::serve_plugin(&toolchain, &words) => code,
        name if c::record::is_wrapper(name) => c::record::run(name, &words),
        rules::PROGRAM => rules::run(&toolchain, &words),
        "cargo" => {
            let mut cargo = clippy::cargo(&toolchain)?;
            keep::announce(&mut cargo, &words);
            c::record::announce(&toolchain, &mut cargo);
            exec(cargo.args(words))
        }
        "cargo-clippy" => exec(clippy::cargo_clippy(&toolchain)?.args(words)),
        "rustdoc" => rustdoc::run(&toolchain, &words),
        other => exec(toolchain.base_command(other)?.args(words)),
    }
}
