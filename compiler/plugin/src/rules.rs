//! Has the driver compile the built-in rules that the program can reach, and hands them to the host.

use std::collections::BTreeSet;
use std::process::Command;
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
    let command = env::var("AUTODIFF_RULES_COMMAND").unwrap_or_default();
    let mut words = command.lines();
    let Some((program, reached)) = words.next().zip(host.reached()) else { return Ok(()) };
    if reached.seams.is_empty() && !may_have_rule(&reached.foreign) {
        return Ok(());
    }
    let list = |names: BTreeSet<String>| Vec::from_iter(names).join(" ");
    let mut driver = Command::new(program);
    driver.args(words).args([reached.seams, reached.foreign].map(list));
    let output = driver.output().map_err(|error| format!("cannot run {program}: {error}"))?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into_owned());
    }
    if let path @ [_, ..] = &output.stdout[..] {
        let path = String::from_utf8_lossy(path);
        host.add_rules(&fs::read(&*path).map_err(|it| format!("cannot read {path}: {it}"))?)?;
    }
    Ok(())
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
