//! Finds, checks and copies the shadows that lie in pages.

use core::{ptr, slice};

use crate::markers::is_differentiated;
use crate::runtime::context::Context;
use crate::runtime::pages::PAGE;
use crate::runtime::{message, plain};

#[inline]
pub(super) fn key(primal: *const u8) -> usize {
    plain(primal.addr() as u64) as usize
}

/// One side of a copy: a twin, else the pages of a primal address, else nothing.
#[derive(Clone, Copy)]
struct Side {
    twin: *mut u8,
    primal: usize,
}

impl Side {
    fn is_paged(self) -> bool {
        self.twin.is_null() && self.primal != 0
    }

    /// How many bytes lie together from `at` onwards, or before it if going backwards.
    fn together(self, at: usize, backwards: bool) -> usize {
        match (self.is_paged(), backwards) {
            (false, _) => usize::MAX,
            (true, false) => PAGE - (self.primal + at) % PAGE,
            (true, true) => (self.primal + at - 1) % PAGE + 1,
        }
    }

    /// The shadow of `bytes`, or null if it is zero, where that takes no search.
    #[inline]
    fn at_hand(self, context: &Context, bytes: usize) -> Option<*mut u8> {
        if !self.is_paged() {
            return Some(self.twin);
        }
        let offset = self.primal % PAGE;
        let page = context.pages.recall(self.primal / PAGE).filter(|_| offset + bytes <= PAGE)?;
        Some(if page.is_null() { page } else { page.wrapping_add(offset) })
    }

    /// The shadow of byte `at`, or null if it is zero and was not to be made.
    fn locate(self, context: &mut Context, at: usize, make: bool) -> *mut u8 {
        let (mut base, mut offset) = (self.twin, at);
        if self.is_paged() {
            (base, offset) =
                (page(context, (self.primal + at) / PAGE, make), (self.primal + at) % PAGE);
        }
        if base.is_null() { base } else { base.wrapping_add(offset) }
    }
}

/// The page with this number, or null if it is all zeros and was not to be made.
#[inline]
pub(super) fn page(context: &mut Context, number: usize, make: bool) -> *mut u8 {
    let mut page = context.pages.find(number);
    if page.is_null() && make {
        page = context.arena.zeroed(PAGE);
        context.pages.insert(number, page);
    }
    page
}

/// The shadow of the byte at an address, or null if its page is all zeros.
pub(super) fn find(context: &mut Context, primal: usize) -> *mut u8 {
    Side { twin: ptr::null_mut(), primal }.locate(context, 0, false)
}

/// The shadow of `primal`, and how many of `bytes` lie together there.
pub(super) fn locate(context: &mut Context, primal: *const u8, bytes: usize) -> (*mut u8, usize) {
    let side = Side { twin: ptr::null_mut(), primal: key(primal) };
    (side.locate(context, 0, true), bytes.min(side.together(0, false)))
}

pub(super) unsafe extern "C-unwind" fn require_constant(
    context: &mut Context,
    primal: *const u8,
    bytes: usize,
    text: *const u8,
    length: usize,
) {
    // The upper half of the addresses holds the records of `witness`.
    let (start, end) = (key(primal), key(primal).saturating_add(bytes).min(usize::MAX >> 1));
    let is_active = context.pages.any_within(start / PAGE..=end / PAGE, |number, page| {
        let [from, to] = [start, end].map(|at| at.saturating_sub(number * PAGE).min(PAGE));
        // SAFETY: a page has `PAGE` bytes.
        let bytes = unsafe { slice::from_raw_parts(page, PAGE) };
        bytes[from..to].iter().any(|&byte| byte != 0)
    });
    if is_active {
        // SAFETY: the engine passes one of its messages.
        context.refusal.get_or_insert(unsafe { message(text, length) });
    }
}

#[inline]
pub(super) unsafe extern "C-unwind" fn copy_shadow(
    context: &mut Context,
    to_twin: *mut u8,
    to_primal: *const u8,
    from_twin: *mut u8,
    from_primal: *const u8,
    bytes: usize,
) {
    let to = Side { twin: to_twin, primal: key(to_primal) };
    let from = Side { twin: from_twin, primal: key(from_primal) };
    // Most copies are of one value, next to the last. An enclosing derivative wants less code.
    if !is_differentiated()
        && let Some(target) = to.at_hand(context, bytes).filter(|it| !it.is_null())
        && let Some(source) = from.at_hand(context, bytes)
    {
        // SAFETY: each side that is not null has `bytes`.
        return unsafe { copy_or_clear(target, source, bytes) };
    }
    // SAFETY: the caller's promise.
    unsafe { copy_by_pages(context, to, from, bytes) }
}

/// # Safety
///
/// `target` must have `bytes`, and so must `source` unless it is null.
#[inline]
pub(super) unsafe fn copy_or_clear(target: *mut u8, source: *const u8, bytes: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        if source.is_null() {
            target.write_bytes(0, bytes)
        } else {
            target.copy_from(source, bytes)
        }
    }
}

/// # Safety
///
/// A side that is a twin must have `bytes`.
#[inline(never)]
unsafe fn copy_by_pages(context: &mut Context, to: Side, from: Side, bytes: usize) {
    let backwards = to.is_paged() && from.is_paged() && to.primal > from.primal;
    let mut left = bytes;
    while left > 0 {
        let edge = if backwards { left } else { bytes - left };
        let length = left.min(to.together(edge, backwards)).min(from.together(edge, backwards));
        let at = if backwards { edge - length } else { edge };
        let source = from.locate(context, at, false);
        let target = to.locate(context, at, !source.is_null());
        if !target.is_null() {
            // SAFETY: each side that is not null has `length` bytes from here.
            unsafe { copy_or_clear(target, source, length) }
        }
        left -= length;
    }
}
