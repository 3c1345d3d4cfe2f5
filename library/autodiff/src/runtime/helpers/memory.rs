//! Makes and frees twins, and keeps the primal memory that the reverse sweep reads.

use alloc::alloc::{Layout, alloc};
use core::{ptr, slice};

use crate::markers::is_differentiated;
use crate::runtime::context::Context;
use crate::runtime::{arena, out_of_memory, plain, pool};

pub(super) extern "C-unwind" fn lasting_twin(context: &mut Context, bytes: usize) -> *mut u8 {
    context.arena.zeroed(bytes)
}

pub(super) extern "C-unwind" fn derivatives(context: &mut Context, bytes: usize) -> *mut u8 {
    context.derivatives.zeroed(bytes)
}

pub(super) extern "C-unwind" fn freeable_twin(context: &mut Context, bytes: usize) -> *mut u8 {
    context.twins.allocate(bytes)
}

pub(super) extern "C-unwind" fn recycled_twin(context: &mut Context, bytes: usize) -> *mut u8 {
    context.twins.recycle(bytes)
}

pub(super) unsafe extern "C-unwind" fn vacate(context: &mut Context, twin: *mut u8, bytes: usize) {
    // SAFETY: the marker's promise.
    unsafe { context.twins.vacate(twin, bytes) }
}

pub(super) unsafe extern "C-unwind" fn align_twin(
    context: &mut Context,
    twin: *mut u8,
    primal: *const u8,
    bytes: usize,
    scale: usize,
    is_reverse: usize,
    holds_derivatives: usize,
) -> *mut u8 {
    // Only a size that is a multiple of an alignment can have it.
    let zero_bytes = (plain(primal.addr() as u64) as usize | bytes).trailing_zeros() / 8;
    // Padding has seen to one byte, but not in the twin that an enclosing derivative gives this one.
    if bytes == 0 || zero_bytes < if is_differentiated() { 1 } else { 2 } {
        return twin;
    }
    if is_reverse == 0 {
        // SAFETY: a forward derivative has just made it with `freeable_twin`.
        unsafe { context.twins.free(twin) };
    }
    let holds_adjoints = is_reverse != 0 && holds_derivatives != 0;
    context.twins.allocate_aligned(
        bytes.saturating_mul(scale),
        1 << (8 * zero_bytes),
        holds_adjoints,
    )
}

pub(super) unsafe extern "C-unwind" fn free_twin(context: &mut Context, twin: *mut u8) {
    if !twin.is_null() {
        // SAFETY: the engine frees a twin once, when its primal is freed.
        unsafe { context.twins.free(twin) }
    }
}

pub(super) unsafe extern "C-unwind" fn distinct_twin(
    context: &mut Context,
    floats: *const u8,
    tangents: *mut u8,
    bytes: usize,
) -> *mut u8 {
    if !ptr::eq(floats, tangents) {
        return tangents;
    }
    let copy = context.arena.zeroed(bytes);
    // SAFETY: both runs have `bytes`, and the copy is new.
    unsafe { copy.copy_from_nonoverlapping(tangents, bytes) };
    copy
}

/// The transpose of copying `from` to `to`, which may overlap.
pub(super) unsafe extern "C-unwind" fn move_adjoints<F>(to: *mut F, from: *mut F, bytes: usize)
where
    F: Copy + Default + core::ops::Add<Output = F>,
{
    let count = bytes / size_of::<F>();
    if to == from || to.is_null() || count == 0 {
        return;
    }
    // SAFETY: `to` has `count` floats, and so has `from` unless it is null. The slices are made
    // only if they are apart and aligned.
    unsafe {
        if from.is_null() {
            to.cast::<u8>().write_bytes(0, bytes);
        } else if to.addr().abs_diff(from.addr()) >= bytes && to.is_aligned() && from.is_aligned() {
            add_and_clear(
                slice::from_raw_parts_mut(from, count),
                slice::from_raw_parts_mut(to, count),
            );
        } else {
            // Each adjoint is taken before anything is added in its place.
            for step in 0..count {
                let at = if from < to { step } else { count - 1 - step };
                let taken = to.add(at).read_unaligned();
                to.add(at).write_unaligned(F::default());
                from.add(at).write_unaligned(from.add(at).read_unaligned() + taken);
            }
        }
    }
}

fn add_and_clear<F: Copy + Default + core::ops::Add<Output = F>>(sums: &mut [F], terms: &mut [F]) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum = *sum + core::mem::take(term);
    }
}

#[inline]
pub(super) extern "C-unwind" fn reused_twin(
    context: &mut Context,
    bytes: usize,
    adjoints: usize,
) -> *mut u8 {
    let arena = if adjoints == 0 { &mut context.arena } else { &mut context.derivatives };
    match bytes < pool::SMALLEST {
        true => arena.zeroed(bytes),
        false => context.pools[adjoints].take(arena, bytes, adjoints != 0),
    }
}

#[inline]
pub(super) extern "C-unwind" fn retire_twin(
    context: &mut Context,
    twin: *mut u8,
    bytes: usize,
    adjoints: usize,
    is_in_doubt: usize,
) {
    if bytes >= pool::SMALLEST {
        context.pools[adjoints].retire(twin, is_in_doubt != 0);
    }
}

/// Leaves no adjoint behind for the allocation that had the twin before.
#[inline]
pub(super) unsafe extern "C-unwind" fn clear_twin(
    context: &mut Context,
    twin: *mut u8,
    bytes: usize,
) {
    if bytes >= pool::SMALLEST {
        context.pools[1].note_cleared();
        // SAFETY: these are the result and the argument of `reused_twin`.
        unsafe { arena::clear(twin, bytes) };
    }
}

pub(super) unsafe extern "C-unwind" fn free_later(
    context: &mut Context,
    pointer: *mut u8,
    bytes: usize,
    align: usize,
) {
    // SAFETY: these are the arguments of a call to the allocator.
    unsafe { context.free_later(pointer, Layout::from_size_align_unchecked(bytes, align)) }
}

pub(super) unsafe extern "C-unwind" fn reallocate_later(
    context: &mut Context,
    old: *mut u8,
    bytes: usize,
    align: usize,
    new_bytes: usize,
) -> *mut u8 {
    // SAFETY: these are the arguments of a call to the allocator.
    unsafe {
        let new = alloc(Layout::from_size_align_unchecked(new_bytes, align));
        if !new.is_null() {
            new.copy_from_nonoverlapping(old, bytes.min(new_bytes));
            free_later(context, old, bytes, align);
        }
        new
    }
}

/// The function's own allocation has failed, most likely for the room that the derivative took.
#[cold]
pub(super) extern "C-unwind" fn exhausted(align: usize, bytes: usize) {
    if align != 0 {
        out_of_memory("own vectors and boxes", bytes);
    }
}
