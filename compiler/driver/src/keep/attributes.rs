//! Reads the targets of `#[instead_of]` from source text. A name too many does no harm.

const ATTRIBUTE: &str = "instead_of";
/// A path that starts otherwise is taken to lead outside std, whose `new` and `next` are everywhere.
const STD_ROOTS: [&str; 5] = ["std", "core", "alloc", "f32", "f64"];

/// The last word of each target that is a path, after `std::` if the path starts in std.
pub fn targets(text: &str, with_doctests: bool) -> impl Iterator<Item = String> {
    text.match_indices(ATTRIBUTE).filter_map(move |(at, _)| {
        let line = text[..at].rsplit('\n').next()?.trim_start();
        let is_doc = line.starts_with("///") || line.starts_with("//!");
        let is_code = !line.contains('`') && (!line.starts_with("//") || is_doc && with_doctests);
        if !is_code || !line.contains('#') && !line.is_empty() {
            return None;
        }
        let arguments = text[at + ATTRIBUTE.len()..].trim_start().strip_prefix('(')?;
        target(arguments.trim_start().strip_prefix("unsafe")?)
    })
}

fn target(arguments: &str) -> Option<String> {
    let (mut depth, mut outermost, mut previous) = (0, String::new(), ' ');
    for letter in arguments.chars() {
        match letter {
            ',' | ')' if depth == 0 => break,
            '<' | '(' | '[' | '{' => depth += 1,
            '>' if previous == '-' => {}
            '>' | ')' | ']' | '}' => depth -= 1,
            _ if depth == 0 => outermost.push(letter),
            _ => {}
        }
        previous = letter;
    }
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let name = outermost.split(':').map(str::trim).rfind(|word| !word.is_empty())?;
    let name = name.strip_prefix("r#").unwrap_or(name);
    let root = arguments.split(|it| !is_in_word(it)).find(|word| !word.is_empty())?;
    let prefix = if STD_ROOTS.contains(&root) { "std::" } else { "" };
    (!outermost.contains('"') && name.chars().all(is_in_word)).then(|| format!("{prefix}{name}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(start: &str, arguments: &str, with_doctests: bool) -> Vec<String> {
        targets(&format!("{start}{ATTRIBUTE}(unsafe {arguments})]\nfn f() {{}}"), with_doctests)
            .collect()
    }

    #[test]
    fn a_path_gives_its_last_word() {
        for (arguments, name) in [
            ("solve", "solve"),
            ("\n    other::solve::<T, 2>,\n    T = [f32, f64]\n", "solve"),
            ("<Grid<fn(u8) -> [f64; 2]> as other::Field>::r#at", "at"),
            ("f64::round", "std::round"),
            ("::core::cmp::max::<u8>", "std::max"),
        ] {
            assert_eq!(read("#[autodiff::", arguments, false), [name]);
        }
    }

    #[test]
    fn strings_and_variables_of_macros_give_nothing() {
        for arguments in [r#""erf""#, r#""*::a::b,c""#, r#"concat!("d", $it)"#, "other::$name", ""]
        {
            assert_eq!(read("#[", arguments, true), [""; 0], "{arguments}");
        }
    }

    #[test]
    fn a_comment_counts_only_if_it_may_be_run() {
        assert_eq!(read("/// #[", "a::b", true), ["b"]);
        assert_eq!(read("/// #[", "a::b", false), [""; 0]);
        assert_eq!(read("  // #[", "a::b", true), [""; 0]);
        assert_eq!(read("/// Write `#[", "a::b", true), [""; 0]);
        assert_eq!(read("let x = ", "y", true), [""; 0]);
    }
}
