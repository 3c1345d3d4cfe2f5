//! What the environment asks of the plugin.

use std::env;
use std::path::PathBuf;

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
    pub force_general: bool,
    /// Whether debug information will outlast the link. Only the driver knows.
    pub keeps_lines: bool,
}

impl Settings {
    pub fn from_environment() -> Settings {
        let read = |name| env::var(name).ok().filter(|value| !value.is_empty() && value != "0");
        let is_json = read("AUTODIFF_ERROR_FORMAT").is_some_and(|format| format == "json");
        // `tracing` would take "1" for errors alone.
        let level = |name: String| name.parse().ok().filter(|_| name != "1").unwrap_or(Level::INFO);
        Settings {
            format: if is_json { Format::Json } else { Format::Text },
            log: read("AUTODIFF_LOG").map(level),
            dump: read("AUTODIFF_DUMP").map(PathBuf::from),
            report: read("AUTODIFF_REPORT").map(|place| match place.as_str() {
                "1" => Report::Terminal,
                _ => Report::Folder(place.into()),
            }),
            keeps_lines: read("AUTODIFF_STRIP_LINES").is_none(),
            force_general: read("AUTODIFF_FORCE_GENERAL").is_some(),
        }
    }
}
