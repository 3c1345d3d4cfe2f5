//! Gives each call a context, and keeps that for the thread's next call.

use alloc::boxed::Box;

use autodiff_abi::markers::{Discard, Thunk};

use crate::runtime::context::Context;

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
pub(super) struct Running(pub *mut Context);

impl Running {
    // Out of line, these two are not simplified again for each program.
    #[inline(never)]
    pub fn begin() -> Running {
        let mut context = replace_idle(None).unwrap_or_else(Context::new);
        replace_idle(context.next.take());
        Running(Box::into_raw(context))
    }

    #[inline(never)]
    fn end(mut context: Box<Context>) {
        context.twins.keep_spare();
        context.reset();
        context.next = replace_idle(None);
        replace_idle(Some(context));
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // SAFETY: `begin` leaked this box, and the call that used it is over.
        Running::end(unsafe { Box::from_raw(self.0) });
    }
}

pub(super) unsafe extern "C-unwind" fn enter(
    body: unsafe extern "C-unwind" fn(*mut u8, *mut Context),
    data: *mut u8,
) {
    let running = Running::begin();
    // SAFETY: the engine wrote `body` to take the request's data and a context.
    unsafe {
        body(data, running.0);
        (*running.0).raise_refusal();
    }
}

pub(super) unsafe extern "C-unwind" fn enter_alone(
    body: unsafe extern "C-unwind" fn(*mut u8, *mut Context),
    data: *mut u8,
) {
    let mut context = Context::new();
    // SAFETY: as in `enter`.
    unsafe { body(data, &raw mut *context) };
    context.raise_refusal();
}

pub(super) extern "C-unwind" fn has_wide_vectors() -> usize {
    #[cfg(all(feature = "std", target_arch = "x86_64"))]
    return std::is_x86_feature_detected!("avx2").into();
    #[cfg(not(all(feature = "std", target_arch = "x86_64")))]
    return 0;
}

#[inline]
pub(super) unsafe extern "C-unwind" fn run(plain: Thunk, data: *mut u8) {
    // SAFETY: these are the arguments of the `backward` marker.
    unsafe { plain(data) }
}

pub(super) unsafe extern "C-unwind" fn keep(
    context: &mut Context,
    discard: Discard,
    data: *mut u8,
) {
    // SAFETY: these are the arguments of the `backward` marker.
    unsafe { context.keep(discard, data) }
}
