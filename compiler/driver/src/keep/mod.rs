//! Keeps the targets of `#[instead_of]` as calls until the link.
//!
//! A target's crate is compiled before any attribute that names it. So `cargo` first reads the names
//! from the workspace's sources, and passes them to every compilation. That is only a convenience:
//! the link refuses a stand-in whose target was not among them.

mod attributes;
mod sources;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::process::Command;
use std::{env, fs};

/// The names that the user adds. The plugin reads the whole list from it.
const VARIABLE: &str = "AUTODIFF_KEEP";
/// Apart from the user's, since cargo's `[env]` does not set a variable that has a value.
const FOUND: &str = "AUTODIFF_KEEP_FOUND";

/// Tells the compilations that this call of cargo starts which names its workspace has.
pub fn announce(cargo: &mut Command, words: &[OsString]) {
    let mut found = BTreeSet::new();
    for source in sources::find(words) {
        let text = fs::read_to_string(&source.file).unwrap_or_default();
        found.extend(attributes::targets(&text, source.runs_doctests));
    }
    cargo.env(FOUND, Vec::from_iter(found.iter().map(String::as_str)).join(","));
    if !found.is_empty() || env::var_os(VARIABLE).is_some() {
        // The list is a part of rustc's version, which cargo would otherwise remember.
        cargo.env("CARGO_CACHE_RUSTC_INFO", "0");
    }
}

/// The names, in order and separated by commas, if there are any.
pub fn list() -> Option<String> {
    let lists = [VARIABLE, FOUND].map(|name| env::var(name).unwrap_or_default());
    let names = lists.iter().flat_map(|list| list.split(',')).map(str::trim);
    let names: BTreeSet<&str> = names.filter(|name| !name.is_empty()).collect();
    (!names.is_empty()).then(|| Vec::from_iter(names).join(","))
}

/// Has a compilation leave the named functions to the plugin.
pub fn apply(rustc: &mut Command) {
    if let Some(list) = list() {
        // Only this mangling gives the copies of a generic function in two crates the same name.
        rustc.args(["-Zinline-mir=no", "-Csymbol-mangling-version=v0"]).env(VARIABLE, list);
    }
}
