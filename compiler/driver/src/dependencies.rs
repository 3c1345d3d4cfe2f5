//! Decides whether a crate depends on `autodiff`, directly or through other crates.
//!
//! The answer comes from the crates' own metadata. Notes left beside them would be lost when a
//! build cache restores a crate without running the driver.

use std::fs;
use std::path::Path;

use crate::arguments::Arguments;
use crate::failure::Result;
use crate::process;
use crate::toolchain::Toolchain;

const LIBRARY: &str = "autodiff";

pub fn uses_autodiff(toolchain: &Toolchain, arguments: &Arguments) -> Result<bool> {
    let externs: Vec<&Path> = arguments
        .values("--extern")
        .filter_map(|it| Some(Path::new(it.split_once('=')?.1)))
        .collect();
    if arguments.values("--crate-name").any(|name| name == LIBRARY)
        || externs.iter().any(|file| is_library_file(file))
    {
        return Ok(true);
    }

    let mut reachable = false;
    for search_path in arguments.values("-L") {
        match search_path.split_once('=') {
            Some(("native" | "framework", _)) => {}
            Some(("dependency", folder)) => reachable |= holds_library(folder),
            // An `extern crate` in the source can name whatever lies in these.
            Some(("crate" | "all", folder)) if holds_library(folder) => return Ok(true),
            _ if holds_library(search_path) => return Ok(true),
            _ => {}
        }
    }
    // Most projects without the library end here, having started no process.
    if !reachable {
        return Ok(false);
    }
    for file in externs {
        if lists_library(toolchain, file)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether this is the library's name, with or without cargo's `-hash`.
fn is_library_name(name: &str) -> bool {
    name.split('-').next() == Some(LIBRARY)
}

fn is_library_file(file: &Path) -> bool {
    let name = file.file_stem().and_then(|stem| stem.to_str()?.strip_prefix("lib"));
    name.is_some_and(is_library_name)
}

fn holds_library(folder: &str) -> bool {
    fs::read_dir(folder).into_iter().flatten().flatten().any(|it| is_library_file(&it.path()))
}

/// A crate's metadata lists all that it depends on, however indirectly, as `NUMBER NAME ...`.
fn lists_library(toolchain: &Toolchain, file: &Path) -> Result<bool> {
    let mut command = toolchain.base_command("rustc")?;
    command.env("RUSTC_BOOTSTRAP", "1").arg("-Zls=root").arg(file);
    Ok(process::output(&mut command)?.lines().any(|line| {
        let mut words = line.split(' ');
        words.next().is_some_and(|number| number.parse::<u32>().is_ok())
            && words.next().is_some_and(is_library_name)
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
