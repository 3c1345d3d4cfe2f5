//! Recognises single functions and statics that have no role of their own.

use autodiff_ir::Marker;

use super::names;
use crate::api::{Node, demangle_cxx};

pub fn marker(function: Node) -> Option<Marker> {
    Marker::of_symbol(&function.name())
}

/// What the user calls a global.
pub fn name(global: Node) -> String {
    let name = names::readable(&global.name());
    // LLVM and the rules of C tell copies apart by a suffix after a dot.
    let stem = name.split('.').next().unwrap_or_default();
    let name =
        demangle_cxx(stem).or(name.strip_suffix(".rules").map(str::to_owned)).unwrap_or(name);
    // `thread_local!` hides its static inside the item that the user named.
    match name.split_once("::{") {
        Some((outer, _)) if global.is_variable() && name.contains("::__RUST_STD_INTERNAL") => {
            outer.to_owned()
        }
        _ => name,
    }
}

/// The intrinsic that does what this call of a C function does to memory.
pub fn bulk_memory(call: Node, function: Node) -> Option<&'static str> {
    let name = (call.argument_count() == 3).then(|| function.name())?;
    ["memcpy", "memmove", "memset"].into_iter().find(|&it| it == name)
}

/// Any C function may change it, so it cannot be read again later.
pub fn is_errno(pointer: Node) -> bool {
    pointer.is_call()
        && pointer.callee().is_function()
        && pointer.callee().name() == "__errno_location"
}

/// The function that guides a panic through Rust's landing pads.
pub const PERSONALITY: &str = "rust_eh_personality";

/// Only std's panic hook points to these, and they lead to more code than most programs have.
pub fn prints_backtrace(function: Node) -> bool {
    let symbol = function.name();
    let modules = ["std::sys::backtrace::", "std::backtrace_rs::"];
    let is_within = || {
        modules.iter().any(|it| names::readable(&symbol).trim_start_matches('<').starts_with(it))
    };
    symbol.contains("backtrace") && is_within()
}

/// The two ways by which std comes to print one.
pub fn leads_to_backtrace(function: Node) -> bool {
    let path = names::path(&function.name());
    path == "std::panicking::default_hook" || path == "std::alloc::default_alloc_error_hook"
}
