//! The memory of one running derivative, and its reuse from call to call.

use alloc::alloc::{Layout, alloc, dealloc, realloc};
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ptr;

use super::arena::Arena;
use super::out_of_memory;
use super::pages::Pages;
use super::tickets::Tickets;
use super::twins::Twins;

const TAPE_ALIGN: usize = 16;
const SMALLEST_TAPE: usize = 1 << 12;

#[repr(C)]
pub(super) struct Context {
    /// The bottom of the tape, which generated code reads. It keeps the top itself.
    tape: *mut u8,
    tape_end: *mut u8,
    pub arena: Arena,
    pub twins: Twins,
    pub pages: Pages,
    pub tickets: Tickets,
    /// The message of the last edit that spoiled a shadow.
    pub spoiled: Option<&'static str>,
    /// Primal allocations that the reverse sweep still reads.
    postponed: Vec<(*mut u8, Layout)>,
    /// The thread's next idle context. Nested calls need one each.
    next: Option<Box<Context>>,
}

impl Context {
    #[cold]
    fn new() -> Box<Context> {
        Box::new(Context {
            tape: ptr::null_mut(),
            tape_end: ptr::null_mut(),
            arena: Arena::new(),
            twins: Twins::new(),
            pages: Pages::default(),
            tickets: Tickets::default(),
            spoiled: None,
            postponed: Vec::new(),
            next: None,
        })
    }

    /// Forgets a call, but keeps the room that it needed.
    fn reset(&mut self) {
        for (pointer, layout) in self.postponed.drain(..) {
            // SAFETY: the differentiated function asked for just this.
            unsafe { dealloc(pointer, layout) };
        }
        self.arena.reset();
        self.twins.clear();
        self.pages.clear();
        self.tickets.clear();
        self.spoiled = None;
    }

    fn tape_layout(&self) -> Layout {
        let bytes = self.tape_end.addr() - self.tape.addr();
        Layout::from_size_align(bytes, TAPE_ALIGN).expect("the tape was allocated with it")
    }

    #[cold]
    #[inline(never)]
    fn grow_tape(&mut self, top: *mut u8, bytes: usize) -> *mut u8 {
        let (used, old) = (top.addr() - self.tape.addr(), self.tape_layout());
        let least = used.saturating_add(bytes);
        // Doubling keeps growth cheap, but near the limit less may be all that there is.
        for size in [2 * old.size(), old.size() + old.size() / 8].map(|it| it.max(least)) {
            let Ok(layout) = Layout::from_size_align(size.max(SMALLEST_TAPE), TAPE_ALIGN) else {
                continue;
            };
            // SAFETY: the size is not zero, and a tape that is not null was allocated as `old`.
            let tape = unsafe {
                if self.tape.is_null() {
                    alloc(layout)
                } else {
                    realloc(self.tape, old, layout.size())
                }
            };
            if !tape.is_null() {
                (self.tape, self.tape_end) = (tape, tape.wrapping_add(layout.size()));
                return tape.wrapping_add(used);
            }
        }
        out_of_memory("tape", least)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if !self.tape.is_null() {
            // SAFETY: `grow_tape` allocated it so.
            unsafe { dealloc(self.tape, self.tape_layout()) };
        }
    }
}

#[cfg(feature = "std")]
std::thread_local! {
    static IDLE: core::cell::Cell<Option<Box<Context>>> = const { core::cell::Cell::new(None) };
}

/// Swaps the thread's idle contexts for others. Without a thread to keep them, none are kept.
fn replace_idle(contexts: Option<Box<Context>>) -> Option<Box<Context>> {
    #[cfg(feature = "std")]
    return IDLE.try_with(|idle| idle.replace(contexts)).ok().flatten();
    #[cfg(not(feature = "std"))]
    return contexts.and(None);
}

/// Frees the memory that this thread keeps between derivatives.
///
/// A thread keeps the tape of its largest call, so that a repeated call allocates nothing. That
/// memory is otherwise freed when the thread ends.
///
/// ```
/// use autodiff::autodiff;
///
/// #[autodiff(gradient, Reverse, Active, Active)]
/// fn iterate(x: f64) -> f64 {
///     (0..100_000).fold(1.0, |y, _| 0.5 * (y + x / y))
/// }
///
/// assert_eq!(gradient(4.0, 1.0), (2.0, 0.25));
/// autodiff::release_memory();
/// ```
pub fn release_memory() {
    drop(replace_idle(None));
}

/// Puts a context back when its call ends, by return or by panic.
struct Running(*mut Context);

impl Drop for Running {
    fn drop(&mut self) {
        // SAFETY: `enter` leaked this box, and the call that used it is over.
        let mut context = unsafe { Box::from_raw(self.0) };
        context.reset();
        context.next = replace_idle(None);
        replace_idle(Some(context));
    }
}

pub(super) unsafe extern "C-unwind" fn enter(
    body: unsafe extern "C-unwind" fn(*mut u8, *mut Context),
    data: *mut u8,
) {
    let mut context = replace_idle(None).unwrap_or_else(Context::new);
    replace_idle(context.next.take());
    let running = Running(Box::into_raw(context));
    // SAFETY: the engine wrote `body` to take the request's data and a context.
    unsafe { body(data, running.0) }
}

#[inline]
pub(super) extern "C-unwind" fn reserve(
    context: &mut Context,
    top: *mut u8,
    bytes: usize,
) -> *mut u8 {
    let room = context.tape_end.addr().wrapping_sub(top.addr());
    if bytes <= room { top } else { context.grow_tape(top, bytes) }
}

pub(super) unsafe extern "C-unwind" fn free_later(
    context: &mut Context,
    pointer: *mut u8,
    bytes: usize,
    align: usize,
) {
    // SAFETY: these are the arguments of a call to the allocator.
    context.postponed.push((pointer, unsafe { Layout::from_size_align_unchecked(bytes, align) }));
}
