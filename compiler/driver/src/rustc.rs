//! The toolchain's `rustc`: the base compiler with the plugin loaded.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::process::{Command, ExitCode};

use crate::arguments::Arguments;
use crate::failure::Result;
use crate::patches::Known;
use crate::process::{self, exec, wait_for};
use crate::toolchain::Toolchain;
use crate::{c, dep_info, dependencies, keep, objects, plan, rules};

/// `compiler` is rustc, or a program that takes its arguments.
pub fn run(toolchain: &Toolchain, compiler: &str, words: &[OsString]) -> Result<ExitCode> {
    let mut unchanged = toolchain.base_command(compiler)?;
    unchanged.args(words);
    let Some(arguments) = Arguments::read(words) else { return exec(&mut unchanged) };

    if asks_verbose_version(&arguments) {
        let code = wait_for(&mut unchanged)?;
        // Cargo hashes this output, so another engine rebuilds what the last one built.
        println!("autodiff engine: {}", toolchain.identity);
        keep::list().into_iter().for_each(|list| println!("autodiff keeps: {list}"));
        return Ok(code);
    }
    if !plan::generates_code(&arguments) {
        return exec(&mut unchanged);
    }

    let is_final = plan::has_final_artifact(&arguments);
    let library = if is_final { dependencies::library(toolchain, &arguments)? } else { None };
    let links_autodiff = library.is_some() || is_final && dependencies::is_library(&arguments);
    let mut calls = plan::calls(&arguments, links_autodiff);
    if !is_final && dependencies::is_library(&arguments) {
        calls.iter_mut().for_each(plan::keep_small);
    }
    if let ([only], "rustc", false) = (&calls[..], compiler, links_autodiff)
        && let Some(known) = Known::find(toolchain, only)
    {
        return build_known(toolchain, known, only);
    }
    let compile = |call| {
        let mut command = with_plugin(toolchain, compiler, call)?;
        let rules = library.as_ref().map(|library| rules::command(toolchain, call, library));
        command.env("AUTODIFF_RULES_COMMAND", rules.unwrap_or_default());
        let foreign = library.as_ref().and_then(|_| rules::foreign(toolchain).ok());
        command.envs(foreign.map(|table| ("AUTODIFF_RULES_FOREIGN", table)));
        command.env(
            "AUTODIFF_NATIVE_COMMAND",
            c::native::command(toolchain, call).unwrap_or_default(),
        );
        library.iter().for_each(|library| objects::offer(toolchain, call, library, &mut command));
        Result::Ok(command)
    };
    let dep_info = dep_info::file(&arguments).filter(|_| links_autodiff);
    match (&calls[..], &dep_info) {
        ([], _) => return exec(&mut unchanged),
        ([only], None) => return exec(&mut compile(only)?),
        _ => {}
    }
    for call in &calls {
        let code = wait_for(&mut compile(call)?)?;
        if code != ExitCode::SUCCESS {
            return Ok(code);
        }
    }
    if let Some(file) = dep_info {
        dep_info::add_switches(&file)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Builds a library with its patches. If they do not compile with it, they step aside, with
/// a warning.
fn build_known(toolchain: &Toolchain, mut known: Known, call: &Arguments) -> Result<ExitCode> {
    let rustc = |arguments| with_plugin(toolchain, "rustc", arguments);
    let patched = known.patch(call)?;
    let outcome = match &patched {
        Some(patched) if known.is_strict => Some(wait_for(&mut rustc(&patched.arguments)?)?),
        Some(patched) => process::attempt(&mut rustc(&patched.arguments)?)?,
        None => None,
    };
    let code = outcome.map_or_else(|| wait_for(&mut rustc(call)?), Ok)?;
    if code != ExitCode::SUCCESS {
        return Ok(code);
    }
    if patched.is_some() && outcome.is_none() {
        known.reject();
    }
    known.warn();
    if let Some(file) = dep_info::file(call) {
        known.correct(&file, patched.as_ref().filter(|_| outcome.is_some()))?;
    }
    Ok(code)
}

fn asks_verbose_version(arguments: &Arguments) -> bool {
    let any = |flags: [&str; 2]| flags.iter().any(|flag| arguments.has(flag));
    any(["-vV", "-Vv"]) || any(["-V", "--version"]) && any(["-v", "--verbose"])
}

fn with_plugin(toolchain: &Toolchain, compiler: &str, arguments: &Arguments) -> Result<Command> {
    let mut command = toolchain.base_command(compiler)?;
    command.args(arguments.words());
    command.arg(format!("-Zllvm-plugins={}", toolchain.plugin_name()));
    command.env("LD_LIBRARY_PATH", toolchain.library_path());
    keep::apply(&mut command);

    let json = arguments.values("--error-format").any(|format| format == "json");
    command.env("AUTODIFF_ERROR_FORMAT", if json { "json" } else { "human" });
    let links_fat = arguments.codegen("lto") == Some("fat");
    command.env("AUTODIFF_FINAL_LTO", if links_fat { "1" } else { "0" });
    objects::withdraw(&mut command);
    command.env("AUTODIFF_STRIP_LINES", if plan::strips_lines(arguments) { "1" } else { "0" });

    // Loading a plugin is unstable, but the user's code and build probes must see stable Rust.
    // So the plugin shows `RUSTC_BOOTSTRAP` only to the thread that reads the options.
    let is_stable = !toolchain.allows_unstable(arguments);
    command.args(is_stable.then_some("-Zallow-features="));
    if !is_script(command.get_program()) {
        command.env("LD_PRELOAD", toolchain.preloaded());
    } else if is_stable {
        command.env("RUSTC_BOOTSTRAP", "1");
    }
    Ok(command)
}

/// Its interpreter has no LLVM, and so could not preload the plugin.
fn is_script(program: &OsStr) -> bool {
    let mut start = [0; 2];
    File::open(program).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"#!"
}
