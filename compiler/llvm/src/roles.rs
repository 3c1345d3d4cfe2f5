//! Says what a global is to the engine, mostly by its name.

use autodiff_ir::Role;

use crate::api::{Node, Place};
use crate::{layout, markers, maths, names};

/// Which arguments an inactive function may write through.
#[derive(Clone, Copy)]
enum Writes {
    Nothing,
    /// The result, if it is returned through a pointer.
    Result,
    /// The result and the first argument.
    Receiver,
    Last,
    Everything,
}

/// C functions that move no float and run no code of the program.
const HARMLESS: &[(Writes, &[&str])] = &[
    (
        Writes::Nothing,
        &[
            "memcmp",
            "bcmp",
            "strlen",
            "strnlen",
            "strcmp",
            "strncmp",
            "write",
            "writev",
            "puts",
            "putchar",
            "printf",
            "fflush",
            "getenv",
            "getpid",
            "gettid",
            "getauxval",
            "sysconf",
            "isatty",
            "close",
            "abort",
            "exit",
            "_exit",
            "__errno_location",
            "pthread_self",
            "__cxa_thread_atexit_impl",
            "malloc_usable_size",
        ],
    ),
    (
        Writes::Everything,
        &[
            "clock_gettime",
            "gettimeofday",
            "time",
            "getrandom",
            "getentropy",
            "nanosleep",
            "clock_nanosleep",
            "sched_getaffinity",
            "strerror_r",
            "__xpg_strerror_r",
            "snprintf",
            "pthread_mutex_lock",
            "pthread_mutex_trylock",
            "pthread_mutex_unlock",
        ],
    ),
];

/// The beginnings of the paths of inactive functions in std. The first match counts.
const INACTIVE: &[(Writes, &[&str])] = &[
    (
        Writes::Nothing,
        &[
            "std::io::stdio::_print",
            "std::io::stdio::_eprint",
            "core::panicking::",
            "std::panicking::begin_panic",
            "std::panicking::panic_count::is_zero_slow_path",
            "__rustc::__rust_no_alloc_shim",
            "std::sys::thread_local::destructors::",
            "std::sys::thread_local::guard::",
        ],
    ),
    (
        Writes::Result,
        &[
            "alloc::fmt::format::format_inner",
            "core::num::dec2flt::",
            "f32 as core::str::traits::FromStr::from_str",
            "f64 as core::str::traits::FromStr::from_str",
            "std_detect::detect::cache::detect_and_initialize",
            "std::env::_var",
            "std::time::Instant::now",
            "std::time::Instant::elapsed",
            "std::time::SystemTime::now",
            "std::sys::random::linux::hashmap_random_keys",
            "std::thread::available_parallelism",
            "std::thread::functions::available_parallelism",
            "std::thread::sleep",
            "std::thread::functions::sleep",
        ],
    ),
    (
        Writes::Receiver,
        &[
            "core::fmt::write",
            "core::fmt::Formatter::",
            "core::fmt::Formatter as core::fmt::Write::",
            "core::fmt::Write::write_fmt",
            "std::io::Write::write_fmt",
            "std::io::default_write_fmt",
            "std::io::stdio::Stdout",
            "std::io::stdio::Stderr",
            "&std::io::stdio::Stdout as ",
            "&std::io::stdio::Stderr as ",
            "std::io::stdio::stdout",
            "std::io::stdio::stderr",
            "std::sys::sync::mutex::futex::Mutex::lock_contended",
            "std::sys::sync::mutex::futex::Mutex::wake",
            "std::sys::sync::rwlock::futex::RwLock::read_contended",
            "std::sys::sync::rwlock::futex::RwLock::write_contended",
            "std::sys::sync::rwlock::futex::RwLock::wake_writer_or_readers",
            "std::sys::sync::once::futex::CompletionGuard as ",
            "std::sys::pal::unix::futex::",
        ],
    ),
    (Writes::Everything, &["core::fmt::float::", "core::num::flt2dec::", "std::sys::random::"]),
];

const FORMATTING_TRAITS: &[&str] = &[
    "Display", "Debug", "LowerExp", "UpperExp", "LowerHex", "UpperHex", "Octal", "Binary",
    "Pointer",
];

const THREADING: &[&str] = &[
    "pthread_create",
    "pthread_join",
    "pthread_cond_",
    "sched_yield",
    "std::sys::thread::unix::Thread::new",
    "std::sys::thread::unix::Thread::join",
    "std::sys::thread::unix::yield_now",
    "std::thread::park",
    "std::thread::functions::park",
    "std::thread::yield_now",
    "std::thread::functions::yield_now",
    "std::thread::Thread::park",
    "std::thread::thread::Thread::park",
    "std::sys::sync::thread_parking::futex::Parker::park",
    "std::sys::sync::condvar::futex::Condvar::",
    "std::sync::poison::condvar::Condvar::notify",
];

pub fn of(global: Node) -> Role {
    if !global.is_function() {
        let is_constant = global.is_variable() && global.is_read_only();
        return if is_constant { Role::ConstantData } else { Role::MutableData };
    }
    if markers::recognise(global) == Some(markers::Kind::Outside) {
        return Role::Outside;
    }
    let path = names::path(&global.name());
    // A program may define a function with a C name and mean something else by it.
    let is_library = global.is_declaration() || path.contains("::");
    if let Some(role) = allocator(&path).filter(|_| is_library) {
        role
    } else if is_library && THREADING.iter().any(|start| path.starts_with(start)) {
        Role::Threading
    } else if let Some(writes) = inactive(global, &path).filter(|_| is_library) {
        Role::Inactive { writes: written_arguments(global, writes) }
    } else if global.is_declaration() && maths::recognise(global).is_none() {
        Role::Bodiless
    } else {
        Role::Defined
    }
}

pub fn allocator(path: &str) -> Option<Role> {
    Some(match path.strip_prefix("__rustc::").unwrap_or(path) {
        "__rust_alloc" => Role::Allocate { zeroed: false, rust: true },
        "__rust_alloc_zeroed" => Role::Allocate { zeroed: true, rust: true },
        "__rust_realloc" => Role::Reallocate { rust: true },
        "__rust_dealloc" => Role::Free { rust: true },
        "malloc" => Role::Allocate { zeroed: false, rust: false },
        "calloc" => Role::Allocate { zeroed: true, rust: false },
        "realloc" => Role::Reallocate { rust: false },
        "free" => Role::Free { rust: false },
        _ => return None,
    })
}

fn inactive(function: Node, path: &str) -> Option<Writes> {
    let in_std =
        ["core::", "alloc::", "std::", "__rustc::"].iter().any(|root| path.starts_with(root));
    // Only its own caller can say what `FnOnce::call_once` of a diverging closure does.
    if in_std && function.has_flag("noreturn") && !path.starts_with("core::ops::") {
        return Some(Writes::Nothing);
    }
    let implemented = path.split_once(" as core::fmt::").and_then(|it| it.1.strip_suffix("::fmt"));
    if implemented.is_some_and(|name| FORMATTING_TRAITS.contains(&name)) {
        return Some(Writes::Last);
    }
    if path.ends_with(" as std::io::Write::write_fmt")
        || path.ends_with(" as core::fmt::Write::write_fmt")
    {
        return Some(Writes::Receiver);
    }
    let harmless = HARMLESS.iter().find(|(_, names)| names.contains(&path));
    let listed =
        || INACTIVE.iter().find(|(_, starts)| starts.iter().any(|it| path.starts_with(it)));
    harmless.or_else(listed).map(|entry| entry.0)
}

fn written_arguments(function: Node, writes: Writes) -> u32 {
    const FAST_CONVENTION: u32 = 8;
    let count = function.parameter_count();
    let result = u32::from(count > 0 && function.attribute(Place::Parameter(0), "sret").is_some());
    let written = match writes {
        Writes::Nothing => 0..0,
        Writes::Result => 0..result,
        // LLVM changes the convention of the functions whose parameters it feels free to rearrange.
        _ if function.convention() == FAST_CONVENTION => 0..count,
        Writes::Receiver => 0..result + 1,
        Writes::Last => count.saturating_sub(1)..count,
        Writes::Everything => 0..count,
    };
    let parts = (0..).zip(function.parameters()).flat_map(|(index, parameter)| {
        let is_written = written.contains(&index);
        let parts = layout::flatten(parameter.ty()).unwrap_or_default();
        parts.into_iter().map(move |part| is_written && part.is_pointer())
    });
    (0..u32::BITS).zip(parts).map(|(bit, is_written)| u32::from(is_written) << bit).sum()
}
