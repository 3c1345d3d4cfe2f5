//! Reads Rust's symbol names, in either mangling.

/// The name as a user would write it.
pub fn readable(symbol: &str) -> String {
    match rustc_demangle::try_demangle(symbol) {
        // LLVM tells its clones apart by a suffix after a dot.
        Ok(name) => format!("{name:#}").split('.').next().unwrap_or_default().to_owned(),
        Err(_) => symbol.to_owned(),
    }
}

/// What later releases have moved in std, with its path in the oldest.
const MOVED: [(&str, &str); 5] = [
    ("core::ptr::drop_glue", "core::ptr::drop_in_place"),
    ("core::num::imp::flt2dec", "core::num::flt2dec"),
    ("core::io::write::Write", "std::io::Write"),
    ("std::env::var::inner", "std::env::_var"),
    ("std::sys::sync::futex::unix", "std::sys::pal::unix::futex"),
];

/// A readable name without generic arguments, spelled the same in both manglings and in every release:
/// `a::b`, `Type::method` or `Type as Trait::method`.
pub fn path(symbol: &str) -> String {
    let path = current_path(symbol);
    let (ty, item) = path.split_at(path.find(" as ").map_or(0, |at| at + " as ".len()));
    let before_its_move = MOVED.iter().find_map(|(new, old)| {
        let rest = item.strip_prefix(new).filter(|it| it.is_empty() || it.starts_with("::"))?;
        Some(format!("{ty}{old}{rest}"))
    });
    before_its_move.unwrap_or(path)
}

fn current_path(symbol: &str) -> String {
    let name = readable(symbol).replace("->", "");
    let name = match name.split_once("::<impl ") {
        Some((_, rest)) => format!("<{rest}"),
        None => name,
    };
    let Some(qualified) = name.strip_prefix('<') else { return without_generics(&name) };
    let (owner, item) = qualified.split_at(closing_bracket(qualified));
    let (owner, item) = (without_generics(owner), without_generics(item.trim_start_matches('>')));
    match owner.split_once(" for ") {
        Some((implemented, ty)) => format!("{ty} as {implemented}{item}"),
        None => owner + &item,
    }
}

/// Whether the standard library defines the function, and not merely its type or its trait.
pub fn is_std(symbol: &str) -> bool {
    let is_std_crate =
        |name: &str| matches!(name, "core" | "alloc" | "std" | "std_detect" | "__rustc");
    if let Some(mangled) = symbol.strip_prefix("_R") {
        return defining_crate(mangled).is_some_and(is_std_crate);
    }
    let is_in_std = |path: &str| path.split_once("::").is_some_and(|(root, _)| is_std_crate(root));
    if !readable(symbol).starts_with('<') {
        return is_in_std(&readable(symbol));
    }
    // The older mangling leaves out the module of an `impl` that stands beside its type or trait.
    let path = path(symbol);
    path.split_once(" as ").is_some_and(|(ty, item)| {
        let ty = ty.rsplit(['&', '[', ' ', '(']).next().unwrap_or(ty);
        is_in_std(item) && (is_in_std(ty) || !ty.contains("::"))
    })
}

/// The crate at the root of a path in the v0 mangling, which for a method is that of its `impl`.
fn defining_crate(mut path: &str) -> Option<&str> {
    fn after_disambiguator(text: &str) -> Option<&str> {
        if text.starts_with('s') { Some(text.split_once('_')?.1) } else { Some(text) }
    }
    loop {
        let (tag, rest) = path.split_at_checked(1)?;
        path = match tag {
            "I" => rest,
            "N" => rest.get(1..)?,
            "M" | "X" => after_disambiguator(rest)?,
            "C" => {
                let rest = after_disambiguator(rest)?;
                let (length, name) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit())?);
                return name.strip_prefix('_').unwrap_or(name).get(..length.parse().ok()?);
            }
            _ => return None,
        };
    }
}

pub fn has_word(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it == word)
}

/// Where the `>` stands that closes a bracket opened before `text`.
fn closing_bracket(text: &str) -> usize {
    let mut depth = 1;
    let closes = |character| {
        depth += i32::from(character == '<') - i32::from(character == '>');
        depth == 0
    };
    text.find(closes).unwrap_or(text.len())
}

fn without_generics(mut text: &str) -> String {
    let mut plain = String::new();
    while let Some((before, inside)) = text.split_once('<') {
        plain += before.strip_suffix("::").unwrap_or(before);
        text = inside.get(closing_bracket(inside) + 1..).unwrap_or_default();
    }
    plain + text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_manglings_give_one_path() {
        let legacy = "_ZN4core3fmt3num3imp54_$LT$impl$u20$core..fmt..Display$u20$for$u20$usize$GT$3fmt17h0123456789abcdefE";
        assert_eq!(path(legacy), "usize as core::fmt::Display::fmt");
        assert_eq!(path("<usize as core::fmt::Display>::fmt"), "usize as core::fmt::Display::fmt");
        assert_eq!(path("<core::fmt::Formatter>::pad"), "core::fmt::Formatter::pad");
    }

    #[test]
    fn an_impl_belongs_to_the_crate_that_holds_it() {
        let legacy = |path: &[&str]| {
            let parts: String = path.iter().map(|part| format!("{}{part}", part.len())).collect();
            is_std(&format!("_ZN{parts}17h0123456789abcdefE"))
        };
        assert!(legacy(&["core", "ptr", "read"]));
        assert!(legacy(&["_$LT$$RF$T$u20$as$u20$core..fmt..Debug$GT$", "fmt"]));
        assert!(!legacy(&["_$LT$$RF$demo..A$u20$as$u20$core..fmt..Debug$GT$", "fmt"]));
        assert!(!legacy(&["_$LT$std..io..stdio..Stderr$u20$as$u20$demo..Watch$GT$", "watch"]));
        assert!(!legacy(&["demo", "_$LT$impl$u20$core..ops..Neg$u20$for$u20$f64$GT$", "neg"]));
        assert!(is_std("_RNvXs_NtCs1a_4core3fmtdNtB4_7Display3fmt"));
        assert!(is_std("_RNvCs1a_7___rustc12___rust_alloc"));
        assert!(!is_std("_RNvXs_Cs1a_4demodNtNtCs2b_4core3fmt7Display3fmt"));
    }

    #[test]
    fn generic_arguments_go() {
        assert_eq!(path("alloc::vec::Vec<T,A>::push"), "alloc::vec::Vec::push");
        assert_eq!(path("<alloc::vec::Vec<fn() -> u8>>::push"), "alloc::vec::Vec::push");
        assert_eq!(path("core::ptr::drop_in_place::<a::B<f64>>"), "core::ptr::drop_in_place");
    }

    #[test]
    fn what_std_has_moved_keeps_its_path() {
        assert_eq!(path("core::ptr::drop_glue::<a::B>"), "core::ptr::drop_in_place");
        assert_eq!(
            path("<a::B as core::io::write::Write>::flush"),
            "a::B as std::io::Write::flush"
        );
        assert_eq!(path("core::io::write::Writer::new"), "core::io::write::Writer::new");
    }

    #[test]
    fn suffixes_and_hashes_go() {
        assert_eq!(readable("_ZN4demo4loss17h0123456789abcdefE.llvm.42"), "demo::loss");
        assert_eq!(readable("_ZN4demo4loss17h0123456789abcdefE.7"), "demo::loss");
        assert_eq!(readable("bessel_k"), "bessel_k");
    }
}
