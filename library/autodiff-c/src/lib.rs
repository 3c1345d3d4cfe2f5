//! The runtime of C and C++ programs, which is the library's own.
//!
//! No program depends on this crate. `autodiff-cc` builds it at the first link that needs it, with
//! the families of rules that the program can reach.

#[cfg(feature = "rules")]
extern crate autodiff_rules;

use std::ffi::c_void;
use std::io::Write;

#[repr(transparent)]
pub struct Table(*const c_void);

// SAFETY: only the engine follows the pointer, and the table never changes.
unsafe impl Sync for Table {}

/// What each thunk hands to the engine.
#[unsafe(export_name = "__autodiff_runtime")]
pub static RUNTIME: Table = Table((&raw const autodiff::__private::TABLE).cast());

/// C has nothing that could catch a panic, so one is an error message and the end of the program.
extern "C" fn abort_on_panic() {
    std::panic::set_hook(Box::new(|panic| {
        // There is nowhere left to report a failure to.
        let _ =
            writeln!(std::io::stderr(), "error: {}", panic.payload_as_str().unwrap_or("a panic"));
        std::process::abort()
    }));
}

#[used]
#[unsafe(link_section = ".init_array.00100")]
static START: extern "C" fn() = abort_on_panic;
