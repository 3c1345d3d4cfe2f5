//! Decides whether a crate depends on `autodiff`, directly or through other crates.
//!
//! The answer comes from the crates' own metadata. Notes left beside them would be lost when a
//! build cache restores a crate without running the driver.

use std::fs;
use std::path::{Path, PathBuf};

use crate::arguments::Arguments;
use crate::failure::Result;
use crate::process;
use crate::toolchain::Toolchain;

const LIBRARY: &str = "autodiff";

pub fn uses_autodiff(toolchain: &Toolchain, arguments: &Arguments) -> Result<bool> {
    Ok(is_library(arguments) || library(toolchain, arguments)?.is_some())
}

/// Whether the crate is the library itself.
pub fn is_library(arguments: &Arguments) -> bool {
    arguments.values("--crate-name").any(|name| name == LIBRARY)
}

/// The archive of the library that a crate depends on.
pub fn library(toolchain: &Toolchain, arguments: &Arguments) -> Result<Option<PathBuf>> {
    let externs: Vec<&Path> = arguments
        .values("--extern")
        .filter_map(|it| Some(Path::new(it.split_once('=')?.1)))
        .collect();
    if let Some(file) = externs.iter().find(|file| is_library_file(file)) {
        return Ok(Some(file.with_extension("rlib")));
    }

    let mut reachable = Vec::new();
    for search_path in arguments.values("-L") {
        let (kind, folder) = search_path.split_once('=').unwrap_or(("all", search_path));
        let entries = || fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
        let files =
            || entries().filter(|it| is_library_file(it)).map(|it| it.with_extension("rlib"));
        match kind {
            "dependency" => reachable.extend(files()),
            // An `extern crate` in the source can name whatever lies in these.
            "crate" | "all" if let Some(file) = files().next() => return Ok(Some(file)),
            _ => {}
        }
    }
    // Most projects without the library end here, having started no process.
    for file in externs.into_iter().filter(|_| !reachable.is_empty()) {
        if let Some(name) = listed_library(toolchain, file)? {
            let is_it = |it: &&PathBuf| it.ends_with(format!("lib{name}.rlib"));
            return Ok(reachable.iter().find(is_it).or(reachable.first()).cloned());
        }
    }
    Ok(None)
}

/// Whether this is the library's name, with or without cargo's `-hash`.
fn is_library_name(name: &str) -> bool {
    name.split('-').next() == Some(LIBRARY)
}

fn is_library_file(file: &Path) -> bool {
    let name = file.file_stem().and_then(|stem| stem.to_str()?.strip_prefix("lib"));
    name.is_some_and(is_library_name)
}

/// A crate's metadata lists all that it depends on, however indirectly, as `NUMBER NAME ...`.
fn listed_library(toolchain: &Toolchain, file: &Path) -> Result<Option<String>> {
    let mut command = toolchain.base_command("rustc")?;
    command.env("RUSTC_BOOTSTRAP", "1").arg("-Zls=root").arg(file);
    Ok(process::output(&mut command)?.lines().find_map(|line| {
        let mut words = line.split(' ');
        words.next()?.parse::<u32>().ok()?;
        words.next().filter(|name| is_library_name(name)).map(str::to_owned)
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_library_itself_is_recognised() {
        assert!(is_library_file(Path::new("deps/libautodiff-0123abcd.rlib")));
        assert!(is_library_file(Path::new("libautodiff.rlib")));
        assert!(!is_library_file(Path::new("deps/libautodiff_macros-0123abcd.so")));
        assert!(!is_library_file(Path::new("libautodiff/libother.rlib")));
    }
}
