//! The names of the functions that the user's stand-ins may replace. The driver lists them.

use std::sync::LazyLock;

use crate::known;

static ENTRIES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let list = std::env::var("AUTODIFF_KEEP").unwrap_or_default();
    list.split(',').filter(|entry| !entry.is_empty()).map(str::to_owned).collect()
});

/// Whether every crate of this build leaves the calls of this function as they are.
pub fn is_kept(symbol: &str) -> bool {
    ENTRIES.iter().any(|entry| known::fits_entry(symbol, entry))
}
