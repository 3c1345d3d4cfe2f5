//! Tells cargo which variables and files we read, so that it builds again when one changes.
//!
//! Running rustc again is enough: its incremental cache holds nothing from after a fat link.

use std::env;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::arguments::Arguments;
use crate::failure::Result;

const SWITCHES: [&str; 8] = [
    "AUTODIFF_CHECK_PLAN",
    "AUTODIFF_CHECK_RACES",
    "AUTODIFF_DISABLE",
    "AUTODIFF_PRINT_AFTER",
    "AUTODIFF_DUMP",
    "AUTODIFF_FORCE_GENERAL",
    "AUTODIFF_LOG",
    "AUTODIFF_REPORT",
];

/// Where rustc lists what a crate was built from, if the call names the place as build tools do.
pub fn file(arguments: &Arguments) -> Option<PathBuf> {
    let request = arguments.items("--emit").filter_map(|it| it.strip_prefix("dep-info")).last()?;
    match request.strip_prefix('=') {
        Some("-") => None,
        Some(path) => Some(path.into()),
        None if arguments.has("-o") => None,
        None => {
            let name = arguments.values("--crate-name").last()?;
            let suffix = arguments.codegen("extra-filename").unwrap_or_default();
            let folder = arguments.values("--out-dir").last().unwrap_or(".");
            Some(Path::new(folder).join(format!("{name}{suffix}.d")))
        }
    }
}

pub fn add_switches(file: &Path) -> Result<()> {
    add_variables(file, &SWITCHES)
}

pub fn add_variables(file: &Path, names: &[&str]) -> Result<()> {
    let lines: String = names.iter().map(|it| line(it, env::var(it).ok().as_deref())).collect();
    let opened = OpenOptions::new().append(true).open(file);
    opened
        .and_then(|mut opened| opened.write_all(lines.as_bytes()))
        .map_err(|error| format!("cannot add to {}: {error}", file.display()))
}

/// Adds `sources` to each rule. What lies in the first folder of `moved` is named in the second.
pub fn redirect(file: &Path, moved: Option<(&Path, &Path)>, sources: &[PathBuf]) -> Result<()> {
    fs::read_to_string(file)
        .and_then(|text| fs::write(file, redirected(&text, moved, sources)))
        .map_err(|error| format!("cannot rewrite {}: {error}", file.display()))
}

fn redirected(text: &str, moved: Option<(&Path, &Path)>, sources: &[PathBuf]) -> String {
    let escaped = |path: &Path| path.to_string_lossy().replace(' ', r"\ ");
    let text = match moved {
        Some((from, to)) => text.replace(&escaped(&from.join("")), &escaped(&to.join(""))),
        None => text.to_owned(),
    };
    let added: String = sources.iter().map(|path| format!(" {}", escaped(path))).collect();
    let is_rule = |line: &str| !line.starts_with('#') && line.contains(": ");
    text.lines().flat_map(|line| [line, if is_rule(line) { &added } else { "" }, "\n"]).collect()
}

/// As rustc writes it for `option_env!`.
fn line(name: &str, value: Option<&str>) -> String {
    let escaped = |it: &str| it.replace('\\', r"\\").replace('\n', r"\n").replace('\r', r"\r");
    let setting = value.map(|value| format!("={}", escaped(value))).unwrap_or_default();
    format!("# env-dep:{name}{setting}\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_is_where_rustc_writes_it() {
        let cargo = "--crate-name a --emit=dep-info,link -Cextra-filename=-12 --out-dir deps";
        assert_eq!(file(&Arguments::from_line(cargo)), Some("deps/a-12.d".into()));
        assert_eq!(file(&Arguments::from_line("--emit=link,dep-info=b.mk")), Some("b.mk".into()));
        for line in ["--crate-name a", "--emit=dep-info=-", "--crate-name a --emit=dep-info -o b"] {
            assert_eq!(file(&Arguments::from_line(line)), None, "{line}");
        }
    }

    #[test]
    fn originals_are_listed_in_place_of_the_overlay() {
        let text = "a.d: /t\\ u/o/src/lib.rs /p.rs\n\n/t\\ u/o/src/lib.rs:\n# env-dep:A=b: c\n";
        let moved = Some((Path::new("/t u/o"), Path::new("")));
        let expected = "a.d: src/lib.rs /p.rs /v\\ w\n\nsrc/lib.rs:\n# env-dep:A=b: c\n";
        assert_eq!(redirected(text, moved, &["/v w".into()]), expected);
    }

    #[test]
    fn a_value_stays_on_its_line() {
        assert_eq!(line("A", None), "# env-dep:A\n");
        assert_eq!(line("A", Some("")), "# env-dep:A=\n");
        assert_eq!(line("A", Some("b\\c\r\nd")), "# env-dep:A=b\\\\c\\r\\nd\n");
    }
}
