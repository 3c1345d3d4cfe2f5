//! What the environment asks of the plugin.

use std::env;
use std::path::PathBuf;

use autodiff_passes::{Pass, Passes};
use tracing::Level;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    /// rustc's, which cargo and editors read.
    Json,
}

/// Where the user's report goes.
pub enum Report {
    Terminal,
    Folder(PathBuf),
}

pub struct Settings {
    pub format: Format,
    pub log: Option<Level>,
    /// The folder that gets a file for each derivative and stage.
    pub dump: Option<PathBuf>,
    pub report: Option<Report>,
    pub off: Passes,
    pub print_after: Passes,
    pub checks_plan: bool,
    pub checks_races: bool,
    /// Whether debug information will outlast the link. Only the driver knows.
    pub keeps_lines: bool,
}

impl Settings {
    /// Also gives what is wrong with the environment.
    pub fn from_environment() -> (Settings, Vec<String>) {
        let read = |name| env::var(name).ok().filter(|value| !value.is_empty() && value != "0");
        let is_json = read("AUTODIFF_ERROR_FORMAT").is_some_and(|format| format == "json");
        // `tracing` would take "1" for errors alone.
        let level = |name: String| name.parse().ok().filter(|_| name != "1").unwrap_or(Level::INFO);
        let mut faults = Vec::new();
        let mut passes = |variable, must_be_optional| {
            let passes = read(variable).map(|names| parse_passes(&names, must_be_optional));
            faults.extend(
                passes
                    .iter()
                    .flat_map(|it| it.as_ref().err())
                    .map(|why| format!("in `{variable}`: {why}")),
            );
            passes.and_then(Result::ok).unwrap_or_default()
        };
        let (mut off, print_after) =
            (passes("AUTODIFF_DISABLE", true), passes("AUTODIFF_PRINT_AFTER", false));
        off.extend(read("AUTODIFF_FORCE_GENERAL").into_iter().flat_map(|_| Pass::FAST_PATHS));
        let settings = Settings {
            format: if is_json { Format::Json } else { Format::Text },
            log: read("AUTODIFF_LOG").map(level),
            dump: read("AUTODIFF_DUMP").map(PathBuf::from),
            report: read("AUTODIFF_REPORT").map(|place| match place.as_str() {
                "1" => Report::Terminal,
                _ => Report::Folder(place.into()),
            }),
            keeps_lines: read("AUTODIFF_STRIP_LINES").is_none(),
            off,
            print_after,
            checks_plan: read("AUTODIFF_CHECK_PLAN").is_some(),
            checks_races: read("AUTODIFF_CHECK_RACES").is_some(),
        };
        (settings, faults)
    }
}

/// Names with commas between them, or `all`.
fn parse_passes(names: &str, must_be_optional: bool) -> Result<Passes, String> {
    let is_allowed = |pass: &Pass| pass.is_optional() || !must_be_optional;
    if names == "all" {
        return Ok(Pass::ALL.iter().copied().filter(is_allowed).collect());
    }
    let parse = |name: &str| {
        let pass = Some(name.trim().parse()?).filter(is_allowed);
        pass.ok_or_else(|| format!("every derivative needs `{name}`; leave it out of the list"))
    };
    names.split(',').map(parse).collect()
}
