//! Recognises how threads are started, how they wait, and what the patches of rayon say.

use autodiff_ir::{Effect, Role};

use super::idioms::source_file;
use super::names::{self, has_word};
use crate::api::{Metadata, Module, Node};

/// The files of channels, by a part of their paths.
const CHANNELS: [&str; 2] = ["std/src/sync/mpmc/", "/crossbeam-channel-"];

/// The role of a function of `CRATE::__autodiff::threads`.
pub fn role_in_seam(function: Node) -> Option<Role> {
    // This is asked of every function of every crate, and demangling is slow.
    let path = names::path(&Some(function.name()).filter(|it| it.contains("__autodiff"))?);
    match path.split_once("::__autodiff::threads::")?.1 {
        "run_tasks" => Some(Role::Tasks),
        "run_unseen" => Some(Role::Inactive { writes: 0b10 }),
        _ => None,
    }
}

/// Whether a function is one by which the runtime schedules threads. No pointer of a program's
/// leads there.
pub fn is_scheduler(function: Node) -> bool {
    // This is asked of every function, and demangling is slow.
    ["threads", "forks"].into_iter().filter(|it| function.name_contains(it)).any(|module| {
        names::path(&function.name())
            .starts_with(&format!("autodiff::runtime::helpers::{module}::"))
    })
}

pub const MAIN: &str = "main";

/// Whether every program leaves this function open to the linker.
pub fn is_exported_by_std(function: Node) -> bool {
    let name = function.name();
    name == MAIN || name == super::PERSONALITY || names::path(&name).starts_with("__rustc::")
}

/// Whether std itself asks the system for this variable. Its weak symbols count as such.
pub fn is_variable_of_std(variable: Node) -> bool {
    const NAMES: &str = "environ __dso_handle __cxa_thread_atexit_impl statx gettid getrandom";
    has_word(NAMES, &variable.name())
}

/// Whether a function of the C library, which has no role, neither starts a thread nor shares memory with
/// another process.
pub fn serves_one_thread(function: Node) -> bool {
    const ALWAYS: &str = "memcpy memmove memset posix_memalign madvise realpath dup pause \
        dl_iterate_phdr mprotect munmap sigaltstack pthread_attr_getguardsize pthread_key_create \
        pthread_key_delete pthread_getspecific pthread_setspecific";
    // With these, std only prints backtraces, sets up its handlers, and waits for locks.
    const FROM_STD: &str = "mmap mmap64 sigaction signal syscall";
    let name = function.name();
    let is_in = |list| has_word(list, &name);
    let is_by_std = |holder: Node| holder.is_function() && names::is_std(&holder.name());
    let is_only_called = || function.users_but_unread_calls().iter().all(|it| it.is_call());
    name.starts_with("_Unwind_")
        || is_in(ALWAYS)
        || is_in(FROM_STD) && function.holders().all(is_by_std) && is_only_called()
}

/// What a call does, if it is one of Linux's `futex`.
pub fn futex(module: Module, call: Node, function: Node) -> Option<Effect> {
    const WAKE: u128 = 1;
    let number = |at| call.arguments().nth(at).and_then(Node::bits);
    let wakes = || number(2).is_some_and(|operation| operation & 0x7f == WAKE);
    (function.name() == "syscall" && number(0).is_some_and(|it| is_futex(module, it)))
        .then(|| if wakes() { Effect::Barrier } else { Effect::Wait })
}

/// Each architecture numbers its system calls. Those of 32 bits have a second `futex` for longer times.
fn is_futex(module: Module, number: u128) -> bool {
    const NUMBERS: [(&str, &[u128]); 9] = [
        ("x86_64", &[202]),
        ("aarch64", &[98]),
        ("riscv64", &[98]),
        ("loongarch64", &[98]),
        ("powerpc64", &[221]),
        ("i686", &[240, 422]),
        ("i586", &[240, 422]),
        ("arm", &[240, 422]),
        ("thumb", &[240, 422]),
    ];
    let triple = module.triple();
    let is_listed = |it: &(&str, &[u128])| triple.starts_with(it.0) && it.1.contains(&number);
    triple.contains("-linux") && NUMBERS.iter().any(is_listed)
}

/// The file and the last word of the function, for a location and for those that it is inlined in.
fn frames(location: Option<Metadata>) -> impl Iterator<Item = (String, String)> {
    std::iter::successors(location, |frame| frame.inlined_at()).filter_map(|frame| {
        let function = names::path(&frame.scope().scope_function());
        let word = function.rsplit("::").find(|it| !it.starts_with('{'))?.to_owned();
        Some((source_file(frame)?.to_string_lossy().into_owned(), word))
    })
}

/// Whether an atomic write, or a call through a pointer, moves nothing that is used again.
///
/// A thread that waits on a channel leaves addresses in its thread-local state, of which one is only
/// compared, and std never reads the other. They would make every channel seem foreign.
pub fn is_bookkeeping(instruction: Node) -> bool {
    frames(instruction.location()).any(|(file, function)| match &*function {
        "try_select" => {
            file.ends_with("/context.rs") && CHANNELS.iter().any(|it| file.contains(it))
        }
        "store_packet" => file.contains(CHANNELS[0]),
        // It asks the C library, through a weak symbol.
        "min_stack_size" => file.ends_with("std/src/sys/thread/unix.rs"),
        _ => false,
    })
}

/// As [`autodiff_ir::Program::waits`].
pub fn waits(trace: impl Iterator<Item = Metadata>) -> Option<bool> {
    // A thread that parks does so in a loop, which shows what it waits for.
    const INCIDENTAL: [&str; 4] = [
        "std/src/sys/sync/thread_parking/",
        "std/src/sys/thread_local/key/",
        "std/src/sys/weak",
        "std/src/thread/id.rs",
    ];
    let mut is_in_channel = false;
    for (depth, location) in trace.enumerate() {
        for (file, function) in frames(Some(location)) {
            let is_own = depth == 0;
            if is_own && INCIDENTAL.iter().any(|it| file.contains(it))
                || is_own && function == "call" && file.contains("std/src/sys/sync/once/")
                || function == "count_is_zero" && file.ends_with("std/src/panicking.rs")
            {
                return Some(false);
            }
            if CHANNELS.iter().any(|it| file.contains(it)) {
                // What is there belongs to the thread, not to the channel.
                if file.ends_with("/context.rs") && !is_in_channel || file.ends_with("/utils.rs") {
                    return Some(false);
                }
                if function.contains("recv") || function == "run_select" {
                    return Some(true);
                }
                is_in_channel = true;
            }
        }
    }
    is_in_channel.then_some(false)
}
