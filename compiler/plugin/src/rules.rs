//! Has the driver compile the built-in rules that the program can reach, and hands them to the host.

use std::collections::BTreeSet;
use std::process::Command;
use std::{env, fs};

use autodiff_llvm::Host;

use crate::diagnostic::{Diagnostic, Level};

/// Gives the error, if that fails.
pub fn add(host: &mut Host) -> Option<Diagnostic> {
    let _span = tracing::info_span!("rules").entered();
    fetch_and_link(host).err().map(|cause| Diagnostic {
        notes: vec![cause],
        help: Some("depend on the toolchain's copy of the `autodiff` library".to_owned()),
        ..Diagnostic::new(Level::Error, "cannot compile the built-in rules".to_owned())
    })
}

fn fetch_and_link(host: &mut Host) -> Result<(), String> {
    let command = env::var("AUTODIFF_RULES_COMMAND").unwrap_or_default();
    let mut words = command.lines();
    let Some((program, reached)) = words.next().zip(host.reached()) else { return Ok(()) };
    let list = |names: BTreeSet<String>| Vec::from_iter(names).join(" ");
    let mut driver = Command::new(program);
    driver.args(words).args([reached.seams, reached.foreign].map(list));
    let output = driver.output().map_err(|error| format!("cannot run {program}: {error}"))?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into_owned());
    }
    match &*String::from_utf8_lossy(&output.stdout) {
        "" => Ok(()),
        path => host.add_rules(&fs::read(path).map_err(|it| format!("cannot read {path}: {it}"))?),
    }
}
