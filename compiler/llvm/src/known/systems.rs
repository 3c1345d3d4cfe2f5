//! The functions of Windows and of WASI that move no float and run no code of the program.

use autodiff_ir::Role;

use super::idioms::source_file;
use super::names::has_word;
use crate::api::Node;

/// These write nothing that the program can see.
const READERS: &str = "CloseHandle GetLastError SetLastError GetStdHandle GetProcessHeap HeapAlloc \
    HeapFree RtlNtStatusToDosError WaitForSingleObject WakeByAddressAll WakeByAddressSingle \
    GetCurrentThreadId";

/// These also fill in integers or text behind their pointers.
const WRITERS: &str = "GetConsoleMode GetConsoleOutputCP MultiByteToWideChar WriteConsoleW NtWriteFile \
    ProcessPrng QueryPerformanceCounter QueryPerformanceFrequency GetSystemTimePreciseAsFileTime \
    GetEnvironmentVariableW GetSystemInfo InitOnceBeginInitialize InitOnceComplete";

/// These keep a pointer, and give it back without its shadow. std gives them only foreign memory.
const KEEPERS: &str = "TlsAlloc TlsFree TlsGetValue TlsSetValue";

const WASI_WRITERS: &str = "random_get clock_time_get fd_write";

pub fn role(function: Node, path: &str) -> Option<Role> {
    let in_wasi = path.split_once("::wasi_snapshot_preview1::").map(|it| it.1);
    if has_word(READERS, path) || has_word(KEEPERS, path) && only_std_calls(function) {
        Some(Role::Inactive { writes: 0 })
    } else if has_word(WRITERS, path) || in_wasi.is_some_and(|it| has_word(WASI_WRITERS, it)) {
        Some(Role::Inactive { writes: u32::MAX })
    } else {
        (path == "WaitOnAddress").then_some(Role::Waiting)
    }
}

/// A call that has lost its line counts as std's.
fn only_std_calls(function: Node) -> bool {
    let files = function.users().into_iter().filter(|it| it.is_call());
    let mut files = files.filter_map(|call| source_file(call.location()?));
    files.all(|file| file.to_string_lossy().contains("std/src/sys/"))
}

/// The argument that says how many bytes a function returns, which are foreign and hold no derivative.
pub fn fresh_bytes(function: Node) -> Option<u32> {
    (function.is_declaration() && function.name() == "HeapAlloc").then_some(2)
}
