//! The engine's log. Each phase is a span, which gives its time when it closes.

use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::fmt::time::uptime;

use crate::settings::Settings;

pub fn start(settings: &Settings) {
    let Some(level) = settings.log else { return };
    let log = tracing_subscriber::fmt().with_max_level(level).with_writer(std::io::stderr);
    let log = log.with_span_events(FmtSpan::CLOSE).with_timer(uptime()).with_target(false);
    // A second link in one process finds the first one's log in place.
    let _ = log.try_init();
}
