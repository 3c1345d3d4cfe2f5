//! The names by which `#[instead_of]` and the seams of patched crates talk to the host.

use super::names;
use crate::api::Node;

/// Whether a variable is the static that the attribute writes.
pub fn is_registration(variable: Node) -> bool {
    variable.name().contains("__AUTODIFF_STAND_IN") && !variable.is_declaration()
}

/// The undefined function through which a stand-in calls the C function of this name.
pub fn foreign_original(name: &str) -> String {
    format!("__autodiff_original_of_{name}")
}

/// The family of a function `CRATE::__autodiff::FAMILY::tables`, which gives nothing in ordinary code.
pub fn seam_family(function: Node) -> Option<String> {
    // This is asked of every function of every crate, and demangling is slow.
    let path = names::path(&Some(function.name()).filter(|it| it.contains("__autodiff"))?);
    match path.split("::").collect::<Vec<_>>()[..] {
        [_, "__autodiff", family, "tables"] => Some(family.to_owned()),
        _ => None,
    }
}

/// Whether a function has this path in its crate.
pub fn has_inner_path(function: Node, inner: &str) -> bool {
    let symbol = function.name();
    inner.split("::").all(|word| symbol.contains(word))
        && names::path(&symbol).split_once("::").is_some_and(|parts| parts.1 == inner)
}
