//! The state of a running derivative, and the functions through which generated code changes it.
//!
//! `helpers/` has those functions. They work on a `Context`, whose parts know nothing of it. This
//! file has what all of them may need: the ways to fail, and to read the engine's arguments.

mod arena;
mod bits;
mod cells;
mod context;
mod fallible;
mod graph;
mod helpers;
mod journal;
mod mixtures;
mod pages;
mod pool;
mod shares;
mod spans;
mod tape;
mod tickets;
mod trace;
mod twins;
mod visits;
mod watch;

use core::slice;

use autodiff_abi::codes::borrows;
use autodiff_abi::markers;

pub(crate) use self::fallible::{
    boxed, boxed_shadow, filled, listed, note, note_all, push, reserved, room, shadows, table,
    zeros,
};
pub(crate) use self::graph::Graph;
pub(crate) use self::helpers::Derivative;
pub use self::helpers::{Suspended, TABLE, release_memory};
pub(crate) use self::trace::Trace;
#[cfg(feature = "std")]
pub(crate) use self::twins::SMALLEST_SPARE;

/// Keeps an enclosing derivative from copying large code into each of its callers.
#[inline(never)]
pub(crate) fn apart<R>(code: impl FnOnce() -> R) -> R {
    code()
}

/// An address or a float's bits as a plain number, which an enclosing derivative does not follow.
#[inline]
fn plain(mut word: u64) -> u64 {
    // SAFETY: the bytes are a local's, and the marker changes none of them.
    unsafe { markers::detach_bytes((&raw mut word).cast(), size_of::<u64>(), borrows::HIDDEN, 0) };
    word
}

/// The chain rule's product, in which zero wins.
#[inline]
extern "C-unwind" fn chain_product(a: f64, b: f64) -> f64 {
    if a == 0.0 || b == 0.0 { 0.0 } else { a * b }
}

/// Has the processor start to fetch memory, which need not be there.
#[inline(always)]
#[cfg_attr(not(all(target_arch = "x86_64", target_feature = "sse")), allow(unused_variables))]
pub(crate) fn prefetch<T>(start: *const T, count: usize) {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse"))]
    for offset in (0..count * size_of::<T>()).step_by(64) {
        use core::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: the target has SSE, and a prefetch never faults.
        unsafe { _mm_prefetch(start.wrapping_byte_add(offset).cast(), _MM_HINT_T1) };
    }
}

/// A message that the engine compiled into the program.
///
/// # Safety
///
/// `text` must be `length` bytes of UTF-8 that live as long as the program.
unsafe fn message(text: *const u8, length: usize) -> &'static str {
    // SAFETY: the caller's promise.
    unsafe { core::str::from_utf8_unchecked(slice::from_raw_parts(text, length)) }
}

#[cold]
unsafe extern "C-unwind" fn refuse(text: *const u8, length: usize) {
    // SAFETY: the engine passes one of its messages.
    panic!("{}", unsafe { message(text, length) });
}

#[cold]
#[inline(never)]
pub(crate) fn out_of_memory(what: &str, bytes: usize) -> ! {
    panic!(
        "out of memory for the derivative's {what}: could not get {bytes} bytes\n\
         help: each active allocation has a shadow for each direction; reverse mode also keeps \
         something of every step, unless the loop runs under `checkpoint`"
    );
}
