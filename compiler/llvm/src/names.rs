//! Reads Rust's symbol names, in either mangling.

/// The name as a user would write it.
pub fn readable(symbol: &str) -> String {
    match rustc_demangle::try_demangle(symbol) {
        // LLVM tells its clones apart by a suffix after a dot.
        Ok(name) => format!("{name:#}").split('.').next().unwrap_or_default().to_owned(),
        Err(_) => symbol.to_owned(),
    }
}

/// A readable name without generic arguments, spelled the same in both manglings: `a::b`,
/// `Type::method` or `Type as Trait::method`.
pub fn path(symbol: &str) -> String {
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
    fn generic_arguments_go() {
        assert_eq!(path("alloc::vec::Vec<T,A>::push"), "alloc::vec::Vec::push");
        assert_eq!(path("<alloc::vec::Vec<fn() -> u8>>::push"), "alloc::vec::Vec::push");
        assert_eq!(path("core::ptr::drop_in_place::<a::B<f64>>"), "core::ptr::drop_in_place");
    }

    #[test]
    fn suffixes_and_hashes_go() {
        assert_eq!(readable("_ZN4demo4loss17h0123456789abcdefE.llvm.42"), "demo::loss");
        assert_eq!(readable("_ZN4demo4loss17h0123456789abcdefE.7"), "demo::loss");
        assert_eq!(readable("bessel_k"), "bessel_k");
    }
}
