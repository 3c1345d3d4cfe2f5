//! Has the driver compile the built-in rules that the program can reach, and hands them to the host.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::{Command, Stdio};
use std::{env, fs};

use autodiff_llvm::Host;

use crate::diagnostic::{Diagnostic, Level};

/// Gives the error, if that fails.
pub fn add(host: &mut Host) -> Option<Diagnostic> {
    let _span = tracing::info_span!("rules").entered();
    let error = |message: &str, cause, help: &str| Diagnostic {
        notes: vec![cause],
        help: Some(help.to_owned()),
        ..Diagnostic::new(Level::Error, message.to_owned())
    };
    if let Err(cause) = fetch_and_link(host) {
        let help = "depend on the toolchain's copy of the `autodiff` library";
        return Some(error("cannot compile the built-in rules", cause, help));
    }
    // The crate's own code would run instead, and be wrong at its shortcuts.
    let cause = format!("no rules stand behind `{}`", host.seam_without_rules()?);
    let help = "that crate was built with the patches of another toolchain or `AUTODIFF_PATCHES`; \
                run `cargo clean`, and build again";
    Some(error("cannot differentiate: a built-in rule is missing", cause, help))
}

fn fetch_and_link(host: &mut Host) -> Result<(), String> {
    let Some((command, reached)) = command("AUTODIFF_RULES_COMMAND").zip(host.reached()) else {
        return Ok(());
    };
    if reached.seams.is_empty() && !may_have_rule(&reached.foreign) {
        return Ok(());
    }
    let paths = ask(command, [reached.seams, reached.foreign])?;
    paths.lines().try_for_each(|path| host.add_rules(&read(path)?))
}

/// The driver's command in a variable, which has one word a line.
pub fn command(variable: &str) -> Option<Command> {
    let text = env::var(variable).ok()?;
    let mut words = text.lines();
    let mut command = Command::new(words.next()?);
    command.args(words);
    Some(command)
}

/// Runs it with two lists of names, which can be longer than a command line may, and gives what it prints.
pub fn ask(mut driver: Command, lists: [BTreeSet<String>; 2]) -> Result<String, String> {
    let input = lists.map(|names| Vec::from_iter(names).join(" ")).join("\n");
    let mut run = || {
        let mut child =
            driver.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        // If it has stopped reading, its own message says why.
        let _ = child.stdin.take().map(|mut it| it.write_all(input.as_bytes()));
        child.wait_with_output()
    };
    let output = run().map_err(|error| format!("cannot run the toolchain's driver: {error}"))?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(String::from_utf8_lossy(&output.stderr).into_owned()),
    }
}

/// Without the driver's table, any C function may.
fn may_have_rule(functions: &BTreeSet<String>) -> bool {
    let Ok(table) = env::var("AUTODIFF_RULES_FOREIGN") else { return true };
    let lines = table.lines().filter(|line| !line.starts_with('#'));
    let listed: BTreeSet<_> = lines.flat_map(str::split_whitespace).map(name).collect();
    functions.iter().any(|function| listed.contains(name(function)))
}

fn name(function: &str) -> &str {
    function.split('(').next().unwrap_or(function)
}

pub fn read(path: &str) -> Result<Vec<u8>, String> {
    fs::read(path).map_err(|error| format!("cannot read {path}: {error}"))
}
