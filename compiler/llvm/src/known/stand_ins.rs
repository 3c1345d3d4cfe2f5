//! The names by which `#[instead_of]` and the seams of patched crates talk to the host.

use super::names;
use crate::api::{Module, Node};

/// Ends the name of what a pointer to a `#[track_caller]` function or a `dyn` method points to.
const SHIM: &str = "::{shim:reify";

/// Whether a variable is the static that the attribute writes.
pub fn is_registration(variable: Node) -> bool {
    variable.name_contains("__AUTODIFF_STAND_IN") && !variable.is_declaration()
}

/// The undefined function through which a stand-in calls the C function of this name.
pub fn foreign_original(name: &str) -> String {
    format!("__autodiff_original_of_{name}")
}

/// The family and the float of `CRATE::__autodiff::FAMILY::in_FLOAT`, which gives nothing in ordinary code.
pub fn seam_family(function: Node) -> Option<[String; 2]> {
    // This is asked of every function of every crate, and demangling is slow.
    let path = names::path(&function.name_contains("__autodiff").then(|| function.name())?);
    match path.split("::").collect::<Vec<_>>()[..] {
        [_, "__autodiff", family, name @ ("in_f32" | "in_f64")] => {
            Some([family, &name[3..]].map(str::to_owned))
        }
        _ => None,
    }
}

/// Whether a function has this path in its crate.
pub fn has_inner_path(function: Node, inner: &str) -> bool {
    inner.split("::").all(|word| function.name_contains(word))
        && names::path(&function.name()).split_once("::").is_some_and(|parts| parts.1 == inner)
}

fn without_shim(name: &str) -> &str {
    name.rsplit_once(SHIM).filter(|parts| !parts.1.contains("::")).map_or(name, |parts| parts.0)
}

/// What the user calls the function that a pointer leads to.
pub fn shown(symbol: &str) -> String {
    without_shim(&names::readable(symbol)).to_owned()
}

/// The full name, with generic arguments and the hashes that tell a crate's versions apart.
fn full_name(symbol: &str) -> String {
    // LLVM tells its clones apart by a suffix after a dot, which the older mangling has within.
    let is_suffix = |it: &str| it == "llvm" || it.bytes().all(|byte| byte.is_ascii_digit());
    let mut symbol = symbol;
    while let Some((start, _)) = symbol.rsplit_once('.').filter(|parts| is_suffix(parts.1)) {
        symbol = start;
    }
    rustc_demangle::demangle(symbol).to_string()
}

/// What all copies of the function that a pointer leads to have in common, and no other has.
pub fn identity(symbol: &str) -> String {
    without_shim(&full_name(symbol)).to_owned()
}

/// The copies of the function that a pointer leads to.
pub fn copies(module: Module, symbol: &str) -> Vec<Node> {
    let (wanted, word) = (identity(symbol), last_word(symbol));
    let is_copy = |name: &str| may_hold(name, &word) && full_name(name) == wanted;
    module.functions().filter(|it| !it.is_declaration() && is_copy(&it.name())).collect()
}

/// A quick test before demangling, which is slow. Other letters than ASCII's are encoded.
fn may_hold(symbol: &str, word: &str) -> bool {
    symbol.contains(word) || !word.is_ascii()
}

fn last_word(symbol: &str) -> String {
    without_shim(&names::path(symbol)).rsplit("::").next().unwrap_or_default().to_owned()
}

/// How the list of kept functions names this one.
pub fn entry_to_keep(symbol: &str) -> String {
    format!("{}{}", if names::is_std(symbol) { "std::" } else { "" }, last_word(symbol))
}

/// An entry names a function by its last word. It takes in those of std only if it starts with `std`.
pub fn fits_entry(symbol: &str, entry: &str) -> bool {
    let word = entry.rsplit("::").next().unwrap_or(entry);
    may_hold(symbol, word)
        && last_word(symbol) == word
        && (entry.starts_with("std::") || !names::is_std(symbol))
}

/// Whether a call stands in a stand-in's body, in a closure there, or in its `original`.
///
/// Other items within it do not count: their paths could be those of a module of the same name.
pub fn is_written_in(call: Node, function: Node) -> bool {
    let holder = call.location().map(|at| at.scope().scope_function());
    let holder = names::path(&holder.unwrap_or_else(|| call.function().name()));
    let rest = holder.strip_prefix(without_shim(&names::path(&function.name())));
    rest.is_some_and(|rest| rest.is_empty() || rest == "::original" || rest.starts_with("::{"))
}
