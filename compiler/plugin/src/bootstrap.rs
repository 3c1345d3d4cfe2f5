//! Lets a stable rustc load the plugin, without `RUSTC_BOOTSTRAP` in its environment.
//!
//! There the variable would reach `option_env!`, proc macros and the linker. But rustc reads its options
//! on its first thread, and compiles on another. So the driver preloads the plugin, whose `getenv` shows
//! the variable to the first thread alone. A host that only opens the plugin keeps its own `getenv`.

#![allow(unsafe_code)]

use std::env;
use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::ptr::null;
use std::sync::OnceLock;

unsafe extern "C" {
    static mut environ: *const *const c_char;
    safe fn pthread_self() -> usize;
}

/// The thread in which the plugin was preloaded.
static FIRST: OnceLock<usize> = OnceLock::new();

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = leave_the_list;

/// The programs that rustc starts could not load the plugin, since they have no LLVM.
extern "C" fn leave_the_list() {
    let Some(list) = env::var_os("LD_PRELOAD") else { return };
    let mut entries = list.as_bytes().splitn(2, |&byte| byte == b':');
    if !entries.next().is_some_and(|first| first.starts_with(b"libautodiff_plugin-")) {
        return;
    }
    FIRST.get_or_init(|| pthread_self());
    // SAFETY: the plugin was preloaded, so `main` has not begun, and no thread of rustc's exists.
    unsafe {
        match entries.next() {
            Some(rest) => env::set_var("LD_PRELOAD", OsStr::from_bytes(rest)),
            None => env::remove_var("LD_PRELOAD"),
        }
    }
}

/// # Safety
///
/// As the C library's.
#[unsafe(no_mangle)]
unsafe extern "C" fn getenv(name: *const c_char) -> *const c_char {
    // SAFETY: the name ends in a zero, as each entry does, and the list ends in null.
    unsafe {
        let name = CStr::from_ptr(name).to_bytes();
        if name == b"RUSTC_BOOTSTRAP" && FIRST.get() == Some(&pthread_self()) {
            return c"1".as_ptr();
        }
        let mut next = environ;
        while let Some(&entry) = next.as_ref().filter(|entry| !entry.is_null()) {
            if CStr::from_ptr(entry)
                .to_bytes()
                .strip_prefix(name)
                .is_some_and(|it| it.starts_with(b"="))
            {
                return entry.add(name.len() + 1);
            }
            next = next.add(1);
        }
    }
    null()
}
