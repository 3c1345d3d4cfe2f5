//! The names of C and C++: Enzyme's spellings, and the functions of the C++ library.

use autodiff_ir::Role;

use crate::api::{Node, Ty};

/// What a function whose name has `__enzyme_` in it asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EnzymeCall {
    Reverse,
    Forward,
    /// It says what type some memory has, which the engine finds out by itself.
    Hint,
    SplitMode,
    Unknown,
}

/// The word of a symbol that starts with `prefix`, without what C++ or LLVM has put around it.
fn word_in(symbol: &str, prefix: &str) -> Option<String> {
    let (before, word) = symbol.split_at(symbol.find(prefix)?);
    let digits = &before[before.trim_end_matches(|it: char| it.is_ascii_digit()).len()..];
    let length = digits.parse().ok().filter(|_| symbol.starts_with("_Z"));
    let word = length.and_then(|it| word.get(..it)).unwrap_or(word);
    word.split('.').next().map(str::to_owned)
}

/// The kind of a call, and the function's name.
pub fn enzyme_call(function: Node) -> Option<(EnzymeCall, String)> {
    let name = word_in(&function.name(), "__enzyme_").filter(|_| function.is_declaration())?;
    let is_one_of =
        |list: &str| list.split(' ').any(|it| name["__enzyme_".len()..].starts_with(it));
    let kinds = [
        ("autodiff", EnzymeCall::Reverse),
        ("fwddiff", EnzymeCall::Forward),
        ("float double integer pointer", EnzymeCall::Hint),
        ("augmentfwd augmentsize reverse fwdsplit virtualreverse", EnzymeCall::SplitMode),
    ];
    Some((kinds.iter().find(|it| is_one_of(it.0)).map_or(EnzymeCall::Unknown, |it| it.1), name))
}

/// The name of a variable such as `enzyme_dup`.
pub fn enzyme_marker(variable: Node) -> Option<String> {
    let symbol = Some(variable).filter(|it| it.is_variable())?.name();
    let is_whole =
        symbol.starts_with("enzyme_") || symbol.starts_with("_Z") && !symbol.contains("_enzyme_");
    word_in(&symbol, "enzyme_").filter(|_| is_whole && variable.content_type().is_integer())
}

/// What a table of functions, or an annotation, says of the first function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EnzymeRule {
    Reverse,
    Forward,
    Inactive,
    Like,
}

pub fn enzyme_table(variable: Node) -> Option<EnzymeRule> {
    let name = word_in(&variable.name(), "__enzyme_").filter(|_| !variable.is_declaration())?;
    let kinds = [
        ("__enzyme_register_gradient", EnzymeRule::Reverse),
        ("__enzyme_register_derivative", EnzymeRule::Forward),
        ("__enzyme_inactivefn", EnzymeRule::Inactive),
        ("__enzyme_inactivenoblockfn", EnzymeRule::Inactive),
        ("__enzyme_function_like", EnzymeRule::Like),
    ];
    kinds.iter().find(|it| name.starts_with(it.0)).map(|it| it.1)
}

/// The driver has Enzyme's attributes expand to these annotations. The rest of the text follows.
pub fn enzyme_annotation(text: &str) -> Option<(EnzymeRule, &str)> {
    let like = text.strip_prefix("enzyme_function_like=").map(|name| (EnzymeRule::Like, name));
    like.or((text == "enzyme_inactive").then_some((EnzymeRule::Inactive, "")))
}

/// The static of `autodiff-c` that points to the runtime's table.
pub const RUNTIME_TABLE: &str = "__autodiff_runtime";

/// Marks the functions that were compiled from C or C++ for a Rust program.
pub const FROM_C: &str = "autodiff-from-c";

/// Whether a value is a function with a body whose name is not Rust's.
pub fn is_defined_in_c(value: Node) -> bool {
    value.is_function()
        && !value.is_declaration()
        && super::names::readable(&value.name()) == value.name()
}

/// The starts of the symbols of libstdc++ and libc++ that print or look things up, and keep no pointer.
const CXX_READERS: &str = "_ZNSo _ZNKSo _ZSt16__ostream_insert _ZStls _ZSt4endl _ZSt5flush \
    _ZNKSt5ctype _ZNSt8ios_base _ZNSt9basic_ios _ZNKSt9basic_ios _ZNSt6locale _ZSt9use_facet \
    _ZNSt3__113basic_ostream _ZNSt3__16locale _ZNKSt3__16locale _ZNKSt3__18ios_base _ZNSt3__18ios_base \
    _ZNSaIcE _ZSt11_Hash_bytes \
    _ZNKSt8__detail20_Prime_rehash_policy _ZNSt6chrono _ZSt20__throw_ __cxa_guard_ __cxa_atexit \
    __cxa_thread_atexit __dynamic_cast";

/// Those among them that put out raw bytes, which a string stream could give back as a float.
const CXX_RAW: &str = "_ZNSo5write _ZNSo3put _ZNSt3__113basic_ostreamIcNS_11char_traitsIcEEE5write \
    _ZNSt3__113basic_ostreamIcNS_11char_traitsIcEEE3put";

/// Whether a struct is a string of libstdc++: a pointer, a length, and room for a few characters.
pub fn is_cxx_string(ty: Ty) -> bool {
    ty.struct_name().split('.').nth(1) == Some("std::__cxx11::basic_string")
        && ty.field_count() == 3
}

/// The role of a function that the C++ library defines.
pub fn of_cxx(symbol: &str) -> Option<Role> {
    let starts = |list: &str| list.split(' ').any(|it| symbol.starts_with(it));
    // A placement `new` or `delete` is defined in a header.
    Some(if starts("_Znwm _Znam") {
        Role::Allocate { zeroed: false, rust: false }
    } else if starts("_ZdlPv _ZdaPv") {
        Role::Free { rust: false }
    } else if starts(CXX_READERS) && !starts(CXX_RAW) {
        Role::Inactive { writes: 0 }
    } else {
        return None;
    })
}

/// What the stand-ins for `aligned_alloc` and its kin call. It takes the size first.
pub fn is_aligned_allocator(symbol: &str) -> bool {
    symbol == "__autodiff_allocate_aligned"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_found_in_any_mangling() {
        for symbol in ["enzyme_dup", "enzyme_dup.3", "_ZL10enzyme_dup", "_ZN3api10enzyme_dupE"] {
            assert_eq!(word_in(symbol, "enzyme_").as_deref(), Some("enzyme_dup"), "{symbol}");
        }
        let template = word_in("_Z17__enzyme_autodiffIdJdEET_PvDpT0_", "__enzyme_");
        assert_eq!(template.as_deref(), Some("__enzyme_autodiff"));
    }
}
