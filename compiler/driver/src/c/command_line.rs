//! Reads a C compiler's command line, as far as the driver needs to understand it.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

/// The options that may take their value from the next word.
#[rustfmt::skip]
const WITH_VALUE: &[&str] = &[
    "-o", "-x", "-I", "-D", "-U", "-L", "-l", "-B", "-F", "-T", "-u", "-z", "-e", "-MF", "-MT", "-MQ", "-MJ",
    "-include", "-include-pch", "-imacros", "-isystem", "-iquote", "-idirafter", "-iprefix", "-isysroot",
    "-iwithprefix", "-iwithprefixbefore", "-cxx-isystem", "-ivfsoverlay", "-target", "-arch", "-mllvm",
    "-Xclang", "-Xlinker", "-Xassembler", "-Xpreprocessor", "-Xanalyzer", "-rpath", "-resource-dir",
    "--sysroot", "--param", "--config", "--gcc-toolchain", "--serialize-diagnostics",
];

const SOURCES: [&str; 10] = ["c", "i", "cc", "cp", "cxx", "cpp", "CPP", "c++", "C", "ii"];

#[derive(Clone, Debug, PartialEq)]
pub enum Word {
    /// A flag, or an option with its value.
    Option(String, Option<String>),
    /// A file, with the language that `-x` gives it.
    Input(String, Option<String>),
}

impl Word {
    /// Whether it is C or C++ that compiles to an object.
    pub fn is_source(&self) -> bool {
        match self {
            Word::Input(_, Some(language)) => {
                ["c", "c++", "cpp-output", "c++-cpp-output"].contains(&&**language)
            }
            Word::Input(path, None) => Path::new(path)
                .extension()
                .is_some_and(|it| SOURCES.iter().any(|known| it == *known)),
            Word::Option(..) => false,
        }
    }

    pub fn spelled(&self) -> Vec<&str> {
        match self {
            Word::Option(name, value) => [name].into_iter().chain(value).map(|it| &**it).collect(),
            Word::Input(path, None) => vec![path],
            Word::Input(path, Some(language)) => vec!["-x", language, path, "-x", "none"],
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CommandLine(pub Vec<Word>);

impl CommandLine {
    /// Expands `@file`s. Gives `None` for what the compiler can explain better than we can.
    pub fn read(words: &[OsString]) -> Option<CommandLine> {
        let mut expanded = Vec::new();
        for word in words {
            let word = word.to_str()?;
            match word.strip_prefix('@').and_then(|file| fs::read_to_string(file).ok()) {
                Some(text) => expanded.extend(shlex::split(&text)?),
                None => expanded.push(word.to_owned()),
            }
        }
        let (mut words, mut line, mut language) = (expanded.into_iter(), Vec::new(), None);
        while let Some(word) = words.next() {
            let is_attached =
                |name: &&str| word.len() > 2 && word.starts_with(name) && !word.starts_with("-ob");
            let (name, value) = match ["-o", "-x", "-L", "-l"].into_iter().find(is_attached) {
                Some(name) => (name.to_owned(), Some(word[2..].to_owned())),
                None if WITH_VALUE.contains(&&*word) => (word, Some(words.next()?)),
                None => (word, None),
            };
            match &*name {
                "-x" => language = value.filter(|it| it != "none"),
                _ if name == "-" || !name.starts_with('-') => {
                    line.push(Word::Input(name, language.clone()))
                }
                _ => line.push(Word::Option(name, value)),
            }
        }
        Some(CommandLine(line))
    }

    pub fn options(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.0.iter().filter_map(|word| match word {
            Word::Option(name, value) => Some((&**name, value.as_deref())),
            Word::Input(..) => None,
        })
    }

    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter_map(|word| if let Word::Input(path, _) = word { Some(&**path) } else { None })
    }

    pub fn has(&self, flag: &str) -> bool {
        self.options().any(|it| it.0 == flag)
    }

    pub fn values<'a>(&'a self, option: &'a str) -> impl Iterator<Item = &'a str> {
        self.options().filter(move |it| it.0 == option).filter_map(|it| it.1)
    }

    /// The options that pass a test, as words.
    pub fn only(&self, is_kept: impl Fn(&str) -> bool) -> Vec<&str> {
        let kept =
            self.0.iter().filter(|word| matches!(word, Word::Option(name, _) if is_kept(name)));
        kept.flat_map(Word::spelled).collect()
    }

    /// From 0 to 3. Optimising for size counts as 2.
    pub fn level(&self) -> u8 {
        match self.options().filter_map(|it| it.0.strip_prefix("-O")).last() {
            None | Some("0") => 0,
            Some("" | "1" | "g") => 1,
            Some("2" | "s" | "z") => 2,
            Some(_) => 3,
        }
    }

    pub fn has_debug_information(&self) -> bool {
        let levels = ["", "0", "1", "2", "3", "gdb", "line-tables-only", "mlt", "full", "lldb"];
        let is_level =
            |it: &&str| levels.contains(it) || it.starts_with("dwarf") || it.starts_with("gdb");
        self.options()
            .filter_map(|it| it.0.strip_prefix("-g"))
            .filter(is_level)
            .last()
            .is_some_and(|it| it != "0")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> CommandLine {
        CommandLine::read(&Vec::from_iter(line.split(' ').map(OsString::from))).unwrap()
    }

    #[test]
    fn values_are_not_taken_for_inputs() {
        let line =
            read("-I inc -MF a.d -oa.o -x c++ a.txt -x none b.c -lm -L lib c.o -Xlinker x.c");
        assert!(line.inputs().eq(["a.txt", "b.c", "c.o"]));
        assert_eq!(line.0.iter().filter(|it| it.is_source()).count(), 2);
        assert!(line.values("-o").eq(["a.o"]) && line.values("-l").eq(["m"]));
    }

    #[test]
    fn the_last_level_counts() {
        assert_eq!(
            ["a.c", "-O3 -Os", "-O2 -O0", "-Ofast"].map(|it| read(it).level()),
            [0, 2, 0, 3]
        );
        let levels = ["-g", "-g -g0", "-gdwarf-4", "-gno-column-info"];
        assert_eq!(levels.map(|it| read(it).has_debug_information()), [true, false, true, false]);
    }
}
