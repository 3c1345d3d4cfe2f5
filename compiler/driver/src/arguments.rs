//! Reads a rustc command line, as far as the driver needs to understand it.

use std::ffi::OsString;
use std::fs;

/// The options that may take their value from the next word.
#[rustfmt::skip]
const WITH_VALUE: &[&str] = &[
    "-A", "-C", "-D", "-F", "-L", "-W", "-Z", "-l", "-o", "--allow", "--cap-lints", "--cfg",
    "--check-cfg", "--color", "--crate-name", "--crate-type", "--deny", "--diagnostic-width",
    "--edition", "--emit", "--error-format", "--explain", "--extern", "--forbid", "--force-warn",
    "--json", "--out-dir", "--print", "--remap-path-prefix", "--remap-path-scope", "--sysroot",
    "--target", "--warn",
];

/// A flag, an option with its value, or the input file.
#[derive(Clone, Debug, PartialEq)]
struct Argument {
    name: String,
    value: Option<String>,
}

impl Argument {
    fn is_input(&self) -> bool {
        self.name == "-" || !self.name.starts_with('-')
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Arguments(Vec<Argument>);

impl Arguments {
    /// Expands `@file`s. Gives `None` for what rustc will reject with a better message than ours.
    pub fn read(words: &[OsString]) -> Option<Self> {
        let mut expanded = Vec::new();
        for word in words {
            let word = word.to_str()?;
            match word.strip_prefix('@') {
                Some(file) => {
                    expanded.extend(fs::read_to_string(file).ok()?.lines().map(str::to_owned));
                }
                None => expanded.push(word.to_owned()),
            }
        }
        Self::parse(expanded.iter().map(String::as_str))
    }

    #[cfg(test)]
    pub fn from_line(line: &str) -> Self {
        Self::parse(line.split(' ')).unwrap()
    }

    fn parse<'a>(words: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let mut words = words.into_iter();
        let mut arguments = Self::default();
        while let Some(word) = words.next() {
            let (name, attached) = split_option(word);
            let name = if name == "--codegen" { "-C" } else { name };
            if WITH_VALUE.contains(&name) {
                arguments.push(name, attached.or_else(|| words.next())?);
            } else {
                arguments.0.push(Argument { name: word.to_owned(), value: None });
            }
        }
        Some(arguments)
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|it| [Some(&*it.name), it.value.as_deref()]).flatten()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|argument| argument.name == name)
    }

    /// Whether a source file, or `-` for standard input, is named.
    pub fn has_input(&self) -> bool {
        self.input().is_some()
    }

    pub fn input(&self) -> Option<&str> {
        self.0.iter().find(|argument| argument.is_input()).map(|argument| &*argument.name)
    }

    pub fn set_input(&mut self, file: &str) {
        self.0.retain(|argument| !argument.is_input());
        self.0.push(Argument { name: file.to_owned(), value: None });
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |it| it.name == name).filter_map(|it| it.value.as_deref())
    }

    /// The items of an option that takes comma-separated lists.
    pub fn items(&self, name: &str) -> impl Iterator<Item = &str> {
        self.values(name).flat_map(|list| list.split(','))
    }

    /// The setting of `-C key` that counts, which is the last. It is empty if given bare.
    pub fn codegen(&self, key: &str) -> Option<&str> {
        let settings = self.values("-C").map(|it| it.split_once('=').unwrap_or((it, "")));
        settings.filter(|(name, _)| name.replace('_', "-") == key).last().map(|(_, value)| value)
    }

    pub fn push(&mut self, name: &str, value: &str) {
        self.0.push(Argument { name: name.to_owned(), value: Some(value.to_owned()) });
    }

    /// Replaces every use of an option with one that has this value.
    pub fn set(&mut self, name: &str, value: &str) {
        self.0.retain(|argument| argument.name != name);
        self.push(name, value);
    }
}

/// Splits `--name=value` and `-Xvalue`.
fn split_option(word: &str) -> (&str, Option<&str>) {
    if word.starts_with("--") {
        return word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
    }
    match word.split_at_checked(2) {
        Some((name, value)) if name.starts_with('-') && !value.is_empty() => (name, Some(value)),
        _ => (word, None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_codegen_option_is_read() {
        for line in ["-Copt-level=3", "-C opt_level=3", "--codegen=opt-level=3"] {
            assert_eq!(Arguments::from_line(line).codegen("opt-level"), Some("3"), "{line}");
        }
        assert_eq!(Arguments::from_line("-Clto=off -C lto").codegen("lto"), Some(""));
    }

    #[test]
    fn a_value_is_not_taken_for_a_flag() {
        assert!(!Arguments::from_line("--out-dir --test main.rs").has("--test"));
    }

    #[test]
    fn a_missing_value_is_left_to_rustc() {
        assert_eq!(Arguments::parse(["main.rs", "--emit"]), None);
    }

    #[test]
    fn unknown_words_survive() {
        let arguments = Arguments::from_line("é.rs -vV --future=1 - --emit=link");
        let words: Vec<_> = arguments.words().collect();
        assert_eq!(words, ["é.rs", "-vV", "--future=1", "-", "--emit", "link"]);
    }
}
