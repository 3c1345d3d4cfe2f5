//! Turns the engine's panics into text, since none may unwind into LLVM.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local!(static LAST_PANIC: Cell<String> = const { Cell::new(String::new()) });

pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    // The plugin has its own copy of std, so rustc's hook stays as it is.
    static HOOK: Once = Once::new();
    HOOK.call_once(|| panic::set_hook(Box::new(remember)));
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|_| LAST_PANIC.take())
}

fn remember(panic: &panic::PanicHookInfo) {
    let mut text = panic.payload_as_str().unwrap_or("a panic").to_owned();
    if let Some(location) = panic.location() {
        text += &format!(" ({}:{})", location.file(), location.line());
    }
    let backtrace = Backtrace::capture();
    if backtrace.status() == BacktraceStatus::Captured {
        text += &format!("\n{backtrace}");
    }
    LAST_PANIC.set(text);
}
