//! Says what a global is to the engine: by its whole name, and by who defines it.

use autodiff_ir::{Marker, Pause, Role};

use super::names::has_word;
use super::{c, maths, mpi, names, symbols, systems, threads};
use crate::api::{Node, Ty, TypeKind};

/// C functions that move no float, run no code of the program, and write nothing that it can see.
const C_READERS: &str = "memcmp bcmp memchr memrchr strlen strnlen strcmp strncmp \
    write writev pwrite pwrite64 send sendto puts putchar printf fflush \
    open open64 openat openat64 close lseek lseek64 fsync fdatasync ftruncate ftruncate64 flock \
    mkdir rmdir unlink rename opendir readdir readdir64 closedir dirfd isatty \
    getenv getpid gettid getauxval sysconf abort exit _exit __errno_location \
    pthread_self pthread_detach pthread_setname_np __cxa_thread_atexit_impl malloc_usable_size \
    fprintf vprintf vfprintf fputs fputc putc fwrite perror fopen fopen64 fclose __printf_chk \
    __fprintf_chk __assert_fail strcasecmp strncasecmp strchr strrchr strstr strspn strcspn strdup strndup atoi atol \
    wcslen wcscmp wmemcmp wmemchr";

/// Those that also fill in integers or text behind their pointers.
const C_WRITERS: &str = "clock_gettime gettimeofday time nanosleep clock_nanosleep poll \
    stat stat64 fstat fstat64 lstat lstat64 fstatat64 statx fcntl getcwd readlink \
    getentropy sched_getaffinity strerror_r __xpg_strerror_r snprintf sprintf vsnprintf \
    strcpy strncpy stpcpy strcat strncat __strcpy_chk __strncpy_chk __strcat_chk __snprintf_chk __sprintf_chk \
    pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock \
    pthread_cond_signal pthread_cond_broadcast pthread_getattr_np pthread_attr_init \
    pthread_attr_destroy pthread_attr_getstack pthread_attr_getstacksize pthread_attr_setstacksize";

/// Those that fill a buffer, at this position, with as many bytes as they return.
const C_FILLERS: [(&str, u32); 5] =
    [("read", 1), ("pread", 1), ("pread64", 1), ("recv", 1), ("getrandom", 0)];

const C_WAITING: &str = "pthread_join sched_yield pthread_cond_wait pthread_cond_timedwait";

/// Items and modules of std that write nothing but their result and std's own state.
const STD_READERS: &[&str] = &[
    "core::panicking",
    "std::panicking::begin_panic",
    "std::panicking::panic_count::is_zero_slow_path",
    "__rustc::__rust_no_alloc_shim_is_unstable_v2",
    "std::sys::thread_local::destructors",
    "std::sys::thread_local::guard",
    "f32 as core::str::traits::FromStr",
    "f64 as core::str::traits::FromStr",
    "std_detect::detect::cache::detect_and_initialize",
    "std::env::_var",
    "std::env::_var_os",
    "std::sys::env::unix::getenv",
    "std::time::Instant::now",
    "std::time::Instant::elapsed",
    "std::time::SystemTime::now",
    "std::sys::fs::unix::try_statx",
    "std::sys::random::linux::hashmap_random_keys",
    "std::thread::available_parallelism",
    "std::thread::functions::available_parallelism",
    "std::thread::current",
    "std::thread::id",
    "std::thread::spawnhook",
    "std::thread::thread::Thread::new",
    "std::sys::thread::unix::set_name",
    "std::sys::pal::unix::stack_overflow",
    "std::sys::weak",
    "std::sys::pal::unix::weak",
    "std::io::stdio::stdout",
    "std::io::stdio::stderr",
    "std::io::stdio::Stdout::lock",
    "std::io::stdio::Stderr::lock",
    "std::sys::sync::mutex::futex::Mutex::lock_contended",
    "std::sys::sync::mutex::futex::Mutex::wake",
    "std::sys::sync::rwlock::futex::RwLock::read_contended",
    "std::sys::sync::rwlock::futex::RwLock::write_contended",
    "std::sys::sync::rwlock::futex::RwLock::wake_writer_or_readers",
    "std::sys::sync::once::futex::CompletionGuard as core::ops::drop::Drop",
    "std::sys::pal::unix::futex",
    "std::sys::pal::windows::futex",
];

/// Those that fill a buffer of their caller's, who is std too, with digits.
const STD_WRITERS: &[&str] = &["core::num::flt2dec::strategy"];

/// Those that format to a stream or to a new string.
const STD_PRINTERS: &[&str] =
    &["std::io::stdio::_print", "std::io::stdio::_eprint", "alloc::fmt::format::format_inner"];

/// Those that format to a sink which they are given first.
const STD_FORMATTERS: &[&str] = &[
    "core::fmt::write",
    "core::fmt::Formatter",
    "core::fmt::Formatter as core::fmt::Write",
    "core::fmt::builders::DebugStruct",
    "core::fmt::builders::DebugTuple",
    "core::fmt::builders::DebugList",
    "core::fmt::builders::DebugSet",
    "core::fmt::builders::DebugMap",
    "core::fmt::float",
    "alloc::string::String as core::fmt::Write",
];

const STREAMS: &str = "Stdout Stderr StdoutLock StderrLock";

/// The types whose formatting traits run no code but the sink's.
const PLAIN_TYPES: &str = "f32 f64 u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize bool char \
    str core::time::Duration core::fmt::Arguments";

const STD_WAITING: &[&str] =
    &["std::thread::sleep", "std::thread::functions::sleep", "std::sys::thread::unix::sleep"];

/// The methods of these locks, those of their traits aside, only wait for the lock or hand it on.
const LOCKS: &[&str] = &[
    "parking_lot::raw_mutex::RawMutex",
    "parking_lot::raw_rwlock::RawRwLock",
    "dashmap::lock::RawRwLock",
];

/// Whether `path` is one of the items, or lies within one.
fn is_within(items: &[&str], path: &str) -> bool {
    let mut rests = items.iter().filter_map(|item| path.strip_prefix(item));
    rests.any(|rest| rest.is_empty() || rest.starts_with("::") && !rest.contains(" as "))
}

pub fn of(global: Node) -> Role {
    if !global.is_function() {
        // What the pointers in another library's table lead to is as unknown as foreign memory.
        let is_seen = || !global.is_declaration() || !may_hold_pointer(global.content_type());
        let is_constant = global.is_variable() && global.is_read_only() && is_seen();
        return if is_constant { Role::ConstantData } else { Role::MutableData };
    }
    if symbols::marker(global) == Some(Marker::Outside) {
        return Role::Outside;
    }
    if let Some(role) = threads::role_in_seam(global) {
        return role;
    }
    let path = names::path(&global.name());
    // A program may define a function with a C name and mean something else by it.
    let known = if names::is_std(&global.name()) {
        let role = allocator(&path).or_else(|| of_std(global, &path));
        // A std that is linked dynamically cannot be followed.
        role.filter(|role| !matches!(role, Role::Formatting { .. }) || !global.is_declaration())
    } else if global.is_declaration() {
        allocator(&path)
            .or_else(|| mpi::role(&path))
            .or_else(|| of_c(global, &path))
            .or_else(|| systems::role(global, &path))
            .or_else(|| c::of_cxx(&global.name()))
    } else if c::is_aligned_allocator(&path) {
        allocator("malloc")
    } else {
        (is_within(LOCKS, &path) && global.has_flag("cold")).then_some(Role::Inactive { writes: 0 })
    };
    known.unwrap_or(match global.is_declaration() && maths::recognise(global).is_none() {
        true => Role::Bodiless,
        false => Role::Defined,
    })
}

fn may_hold_pointer(ty: Ty) -> bool {
    match ty.kind() {
        TypeKind::LLVMArrayTypeKind => may_hold_pointer(ty.element()),
        // A struct that is only declared has no fields.
        TypeKind::LLVMStructTypeKind => {
            ty.field_count() == 0 || (0..ty.field_count()).any(|at| may_hold_pointer(ty.field(at)))
        }
        _ => ty.is_pointer(),
    }
}

/// How a call of an inactive function may stand for waiting.
pub fn pause(function: Node) -> Option<Pause> {
    const BLOCKS: &str = "read recv poll flock nanosleep clock_nanosleep";
    const POLLS: &str = "clock_gettime gettimeofday time stat stat64 lstat lstat64 statx open open64 \
        QueryPerformanceCounter GetSystemTimePreciseAsFileTime \
        std::time::Instant::now std::time::Instant::elapsed std::time::SystemTime::now \
        std::sys::fs::unix::try_statx std::env::_var std::env::_var_os std::sys::env::unix::getenv";
    let path = names::path(&function.is_function().then(|| function.name())?);
    let registers = is_within(&["std::sys::thread_local::destructors"], &path)
        || path == "__cxa_thread_atexit_impl";
    let kinds = [
        (has_word(BLOCKS, &path), Pause::Blocks),
        (has_word(POLLS, &path), Pause::Polls),
        (registers, Pause::AtExit),
    ];
    kinds.into_iter().find(|it| it.0).map(|it| it.1)
}

/// The argument that a C function fills with as many bytes as it returns.
pub fn filled_buffer(function: Node) -> Option<u32> {
    let name = function.is_declaration().then(|| function.name())?;
    let at = C_FILLERS.iter().find(|filler| filler.0 == name)?.1;
    let signature = function.content_type();
    (signature.parameters().get(at as usize)?.is_pointer() && !signature.result().is_void())
        .then_some(at)
}

fn of_c(function: Node, name: &str) -> Option<Role> {
    let signature = function.content_type();
    // None of them takes or gives a float, so a function that does only shares the name.
    if signature.result().is_float() || signature.parameters().iter().any(|ty| ty.is_float()) {
        None
    } else if has_word(C_READERS, name) || filled_buffer(function).is_some() {
        Some(Role::Inactive { writes: 0 })
    } else if has_word(C_WRITERS, name) {
        Some(Role::Inactive { writes: u32::MAX })
    } else if has_word(C_WAITING, name) {
        Some(Role::Waiting)
    } else {
        (name == "pthread_create").then_some(Role::Threading)
    }
}

/// The role of a function that std defines. `writes` has a bit for each parameter that it writes
/// through, so wherever LLVM may have moved the parameters, all bits are set.
fn of_std(function: Node, path: &str) -> Option<Role> {
    const FAST_CONVENTION: u32 = 8;
    let is_layout =
        function.content_type().parameters().iter().map(|it| it.is_pointer()).eq([false; 2]);
    if is_layout
        && matches!(path, "alloc::alloc::handle_alloc_error" | "alloc::raw_vec::handle_error")
    {
        return Some(Role::OutOfMemory);
    }
    // Only its own caller can say what `FnOnce::call_once` of a diverging closure does.
    if function.has_flag("noreturn") && !is_within(&["core::ops"], path) {
        return Some(Role::Inactive { writes: 0 });
    }
    if is_within(STD_WAITING, path) {
        return Some(Role::Waiting);
    }
    // LLVM changes the convention of the functions whose parameters it feels free to rearrange.
    let is_as_declared = function.convention() != FAST_CONVENTION;
    let (ty, item) = path.split_once(" as ").unwrap_or_default();
    let stream = ty.trim_start_matches('&').strip_prefix("std::io::stdio::");
    let is_stream =
        stream.is_some_and(|it| has_word(STREAMS, it)) && is_within(&["std::io::Write"], item);
    let is_plain = has_word(PLAIN_TYPES, ty) && is_within(&["core::fmt"], item);
    let everything = u32::MAX;
    Some(if is_within(STD_PRINTERS, path) || is_stream && is_as_declared {
        Role::Formatting { writes: 0 }
    } else if is_plain {
        let last = 1 << (function.parameter_count().clamp(1, u32::BITS) - 1);
        Role::Formatting { writes: if is_as_declared { last } else { everything } }
    } else if is_within(STD_FORMATTERS, path)
        && !is_generic(path)
        && !starts_builder(function, path)
    {
        Role::Formatting { writes: if is_as_declared { 1 } else { everything } }
    } else if is_within(STD_WRITERS, path) {
        Role::Inactive { writes: everything }
    } else if is_within(STD_READERS, path) {
        Role::Inactive { writes: if is_as_declared { 0 } else { everything } }
    } else {
        return None;
    })
}

/// Whether a function of std keeps a formatter in its result, as `debug_list` does.
pub fn starts_builder(function: Node, path: &str) -> bool {
    is_within(STD_FORMATTERS, path) && function.result_bytes().is_some()
}

/// Whether a formatter is compiled with code of its caller's, such as an iterator.
fn is_generic(path: &str) -> bool {
    path.split("::").any(|it| has_word("entries entry_with field_with key_with value_with", it))
}

pub fn is_rust_allocator(function: Node) -> bool {
    let symbol = function.name();
    // This is asked of every function of every crate, and demangling is slow.
    symbol.contains("__rust_") && allocator(&names::path(&symbol)).is_some()
}

fn allocator(path: &str) -> Option<Role> {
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
