//! Serves the loops whose iterations are reversed as soon as they have run.

use crate::runtime::context::Context;

pub(super) extern "C-unwind" fn enrol(
    context: &mut Context,
    group: usize,
    twin: *mut u8,
    bytes: usize,
    width: usize,
    is_users: usize,
) {
    context.shares.enrol(group, twin, bytes, width, is_users != 0);
}

#[inline(never)]
pub(super) unsafe extern "C-unwind" fn set_aside(
    context: &mut Context,
    group: usize,
    is_over: usize,
) {
    // SAFETY: a twin with adjoints lasts until the reverse sweep is over.
    unsafe {
        match is_over {
            0 => context.shares.start(group, &mut context.arena),
            _ => context.shares.finish(group),
        }
    }
}

#[inline(never)]
pub(super) unsafe extern "C-unwind" fn add_scaled(
    context: &mut Context,
    group: usize,
    factor: f64,
) {
    // SAFETY: as above.
    unsafe { context.shares.add_scaled(group, factor) }
}

pub(super) extern "C-unwind" fn mark_memory(context: &mut Context, depth: usize) {
    let mark = context.mark();
    while context.rounds.len() <= depth {
        crate::runtime::push(&mut context.rounds, mark);
    }
    context.rounds[depth] = mark;
}

#[inline(never)]
pub(super) extern "C-unwind" fn rewind_memory(context: &mut Context, depth: usize) {
    context.release_memory(context.rounds[depth]);
}
