//! Tells cargo which variables the engine reads, so that it links again when one changes.
//!
//! Running rustc again is enough: its incremental cache holds nothing from after a fat link.

use std::env;
use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::arguments::Arguments;
use crate::failure::Result;

const SWITCHES: [&str; 7] = [
    "AUTODIFF_CHECK_PLAN",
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
    let lines = SWITCHES.map(|name| line(name, env::var(name).ok().as_deref())).concat();
    let opened = OpenOptions::new().append(true).open(file);
    opened
        .and_then(|mut opened| opened.write_all(lines.as_bytes()))
        .map_err(|error| format!("cannot add to {}: {error}", file.display()))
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
    fn a_value_stays_on_its_line() {
        assert_eq!(line("A", None), "# env-dep:A\n");
        assert_eq!(line("A", Some("")), "# env-dep:A=\n");
        assert_eq!(line("A", Some("b\\c\r\nd")), "# env-dep:A=b\\\\c\\r\\nd\n");
    }
}
