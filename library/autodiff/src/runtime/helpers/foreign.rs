//! Finds and moves the shadows that lie in spans.

use core::ptr;

use super::memory;
use crate::runtime::context::Context;

#[inline]
pub(super) extern "C-unwind" fn find_span(
    context: &mut Context,
    primal: *const u8,
    bytes: usize,
    scale: usize,
) -> *mut u8 {
    if bytes == 0 { ptr::null_mut() } else { context.spans.cover(primal.addr(), bytes, scale) }
}

/// A twin, else the span of a primal address, else nothing.
type Side = (*mut u8, *const u8);

/// The shadows of both sides of a copy, the source's perhaps null, unless nothing is left to do.
fn sides(
    context: &mut Context,
    to: Side,
    from: Side,
    bytes: usize,
    scale: usize,
) -> Option<[*mut u8; 2]> {
    // Memory that is only cleared, as when it is freed, needs no span.
    if to.0.is_null() && from.0.is_null() && from.1.is_null() {
        context.spans.zero(to.1.addr(), bytes);
        return None;
    }
    let mut find = |(twin, primal): Side| match twin.is_null() && !primal.is_null() {
        true => find_span(context, primal, bytes, scale),
        false => twin,
    };
    // Finding one side may move the other, but only the first time.
    find(from);
    Some([find(to), find(from)]).filter(|it| !it[0].is_null())
}

pub(super) unsafe extern "C-unwind" fn copy(
    context: &mut Context,
    to_twin: *mut u8,
    to_primal: *const u8,
    from_twin: *mut u8,
    from_primal: *const u8,
    bytes: usize,
) {
    if let Some([to, from]) =
        sides(context, (to_twin, to_primal), (from_twin, from_primal), bytes, 1)
    {
        // SAFETY: each side that is not null has `bytes`.
        unsafe { super::pages::copy_or_clear(to, from, bytes) }
    }
}

pub(super) unsafe extern "C-unwind" fn move_adjoints(
    context: &mut Context,
    to_twin: *mut u8,
    to_primal: *const u8,
    from_twin: *mut u8,
    from_primal: *const u8,
    bytes: usize,
    scale: usize,
    width: usize,
) {
    let found = sides(context, (to_twin, to_primal), (from_twin, from_primal), bytes, scale);
    let Some([to, from]) = found else { return };
    // SAFETY: each side that is not null has the adjoints of `bytes`.
    unsafe {
        match width {
            4 => memory::move_adjoints::<f32>(to.cast(), from.cast(), bytes * scale),
            _ => memory::move_adjoints::<f64>(to.cast(), from.cast(), bytes * scale),
        }
    }
}
