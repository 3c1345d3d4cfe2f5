//! What the code of a task asks of its lane. It may also run without one, and then nothing is shared.

use super::lane::Lane;
use super::ledger::Span;
use crate::runtime::context::Context;
use crate::runtime::helpers::{memory, tickets};
use crate::runtime::push;
use crate::runtime::tickets::is_flat;

pub unsafe extern "C-unwind" fn list_twin(
    context: *mut Context,
    width: usize,
    twin: *mut u8,
    bytes: usize,
) {
    let start = twin.expose_provenance();
    if bytes != 0 {
        // SAFETY: the context is this thread's.
        push(
            unsafe { &mut (*Lane::of(context)).twins.new },
            Span { width, start, end: start + bytes },
        );
    }
}

#[inline(never)]
pub unsafe extern "C-unwind" fn share(
    context: *mut Context,
    width: usize,
    start: usize,
    end: usize,
) {
    // SAFETY: the context is this thread's.
    if let Some(lane) = unsafe { Lane::running(context) } {
        lane.note_read(width, start, end);
    }
}

#[inline(never)]
pub unsafe extern "C-unwind" fn claim(context: *mut Context, width: usize, anchor: *const u8) {
    // SAFETY: the context is this thread's.
    if let Some(lane) = unsafe { Lane::running(context) } {
        lane.note_write(width, anchor.addr());
    }
}

#[inline(never)]
pub unsafe extern "C-unwind" fn shift(
    context: *mut Context,
    width: usize,
    anchor: *const u8,
) -> usize {
    // SAFETY: the context is this thread's.
    unsafe { Lane::running(context) }.map_or(0, |lane| lane.shift(width, anchor.addr()))
}

pub unsafe extern "C-unwind" fn move_shared(
    context: *mut Context,
    width: usize,
    to: *mut u8,
    from: *mut u8,
    bytes: usize,
) {
    // SAFETY: a copy of a twin is as long as the twin. Null lies in none, and stays as it is.
    unsafe {
        let from = core::ptr::with_exposed_provenance_mut::<u8>(
            from.expose_provenance().wrapping_add(shift(context, width, from)),
        );
        match width {
            4 => memory::move_adjoints::<f32>(to.cast(), from.cast(), bytes),
            _ => memory::move_adjoints::<f64>(to.cast(), from.cast(), bytes),
        }
    }
}

#[inline(never)]
pub unsafe extern "C-unwind" fn redeem(
    context: *mut Context,
    width: usize,
    ticket: u64,
    direction: usize,
    adjoint: f64,
) {
    // SAFETY: the context is this thread's.
    unsafe {
        match Lane::running(context) {
            Some(_) if is_flat(ticket, width) => {}
            Some(lane) => *lane.debts.entry((width, ticket, direction)).or_default() += adjoint,
            None => tickets::redeem(&mut *context, width, ticket, direction, adjoint),
        }
    }
}

pub unsafe extern "C-unwind" fn free_twin(context: *mut Context, twin: *mut u8) {
    // SAFETY: the engine frees a twin once, and its owner waits meanwhile.
    unsafe {
        match Lane::running(context) {
            Some(lane) if !twin.is_null() && !(*context).twins.holds(twin) => {
                push(&mut lane.freed, twin)
            }
            _ => memory::free_twin(&mut *context, twin),
        }
    }
}

pub unsafe extern "C-unwind" fn clear_lanes(context: *mut Context) {
    // SAFETY: no task is running.
    unsafe {
        for child in &(*Lane::of(context)).children {
            (*child.context()).derivatives.zero_again();
            clear_lanes(child.context());
        }
    }
}
