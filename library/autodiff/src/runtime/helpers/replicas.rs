//! Serves C: shadows that are replicas of the user's structures, and memory from `malloc`.

use core::ffi::c_void;
use core::slice;

use super::pages;
use crate::runtime::context::Context;
use crate::runtime::{message, out_of_memory, refuse};

unsafe extern "C" {
    fn calloc(count: usize, size: usize) -> *mut u8;
    fn free(memory: *mut c_void);
    fn malloc_usable_size(memory: *mut u8) -> usize;
}

const WORD: usize = size_of::<usize>();

pub(super) unsafe extern "C-unwind" fn read_pointers(
    distances: *mut usize,
    replica: *const usize,
    primal: *const usize,
    bytes: usize,
) {
    for at in 0..bytes / WORD {
        // SAFETY: each run that is not null has `bytes`.
        unsafe {
            let theirs = if replica.is_null() { 0 } else { replica.add(at).read_unaligned() };
            let distance = theirs.wrapping_sub(primal.add(at).read_unaligned());
            distances.add(at).write_unaligned(if theirs == 0 { 0 } else { distance });
        }
    }
}

pub(super) unsafe extern "C-unwind" fn write_pointers(
    replica: *mut usize,
    primal: *const usize,
    distances: *const usize,
    bytes: usize,
) {
    if replica.is_null() {
        return;
    }
    // SAFETY: as above.
    unsafe {
        if distances.is_null() {
            return replica.cast::<u8>().copy_from(primal.cast(), bytes);
        }
        for at in 0..bytes / WORD {
            let [address, distance] = [primal, distances].map(|it| it.add(at).read_unaligned());
            replica.add(at).write_unaligned(address.wrapping_add(distance));
        }
    }
}

#[inline]
pub(super) unsafe extern "C-unwind" fn require_replica(
    context: &mut Context,
    primal: usize,
    distance: usize,
    text: *const u8,
    length: usize,
) {
    if primal != 0 && distance == 0 {
        // SAFETY: the engine passes one of its messages.
        context.refusal = Some(unsafe { message(text, length) });
    }
}

/// An address or a count, taken as a float, is subnormal.
pub(super) unsafe extern "C-unwind" fn require_floats(
    replica: *const u8,
    width: usize,
    bytes: usize,
    text: *const u8,
    length: usize,
) {
    // SAFETY: the run has `bytes`, and the engine passes one of its messages.
    unsafe {
        let is_odd = |at: usize| match width {
            4 => replica.cast::<f32>().add(at).read_unaligned().is_subnormal(),
            _ => replica.cast::<f64>().add(at).read_unaligned().is_subnormal(),
        };
        if !replica.is_null() && (!bytes.is_multiple_of(width) || (0..bytes / width).any(is_odd)) {
            refuse(text, length);
        }
    }
}

/// A move keeps the number of adjoints that are not zero. It falls only where two are added.
pub(super) unsafe extern "C-unwind" fn count_adjoints(
    context: &mut Context,
    to: *const u8,
    from: *const u8,
    width: usize,
    bytes: usize,
    sign: usize,
    text: *const u8,
    length: usize,
) {
    let floats = |run: *const u8| {
        let starts = (0..if run.is_null() { 0 } else { bytes / width }).map(move |it| it * width);
        starts.map(move |start| run.wrapping_add(start))
    };
    let is_apart = |it: &*const u8| to.is_null() || it.addr().wrapping_sub(to.addr()) >= bytes;
    // SAFETY: each run that is not null has `bytes`.
    let is_set = |&it: &*const u8| unsafe { slice::from_raw_parts(it, width) } != &[0; 8][..width];
    let count = floats(to).chain(floats(from).filter(is_apart)).filter(is_set).count();
    // SAFETY: the engine passes one of its messages.
    let message = unsafe { message(text, length) };
    context.merged = (context.merged.0 + sign as isize * count as isize, message);
}

/// No program knows the address of a twin, so its byte in the pages is free to say whose it is.
pub(super) extern "C-unwind" fn new_replica(
    context: &mut Context,
    bytes: usize,
    is_reverse: usize,
) -> *mut u8 {
    // SAFETY: any size may be asked for.
    let replica = unsafe { calloc(bytes.max(1), 1) };
    if replica.is_null() {
        out_of_memory("shadows", bytes);
    }
    if is_reverse != 0 {
        // SAFETY: the page has been made.
        unsafe { pages::locate(context, replica, 1).0.write(1) };
    }
    replica
}

pub(super) unsafe extern "C-unwind" fn free_replica(
    context: &mut Context,
    replica: *mut u8,
    has_seeds: usize,
    text: *const u8,
    length: usize,
) {
    // SAFETY: a replica comes from where its primal does, and the engine passes one of its messages.
    unsafe {
        if has_seeds == 0 || replica.is_null() {
            free(replica.cast());
        } else if pages::locate(context, replica, 1).0.read() == 1 {
            free_c_later(context, replica, 0);
        } else {
            context.refusal = Some(message(text, length));
        }
    }
}

pub(super) unsafe extern "C-unwind" fn free_c_later(
    context: &mut Context,
    memory: *mut u8,
    may_be_users: usize,
) {
    unsafe extern "C-unwind" fn discard(memory: *mut u8, _: u16, _: f32) {
        // SAFETY: the differentiated function asked for just this.
        unsafe { free(memory.cast()) }
    }

    // A rehearsal gives the user their pointers back.
    if may_be_users == 0 || !context.journal.is_rehearsal {
        // SAFETY: `discard` takes such memory.
        unsafe { context.keep(discard, memory) }
    }
}

pub(super) unsafe extern "C-unwind" fn usable_size(memory: *mut u8) -> usize {
    // SAFETY: the memory has just come from `malloc`, or is null.
    unsafe { malloc_usable_size(memory) }
}

pub(super) extern "C-unwind" fn rehearse(context: &mut Context, takes_back: usize) {
    if takes_back != 0 {
        context.journal.open();
        context.journal.is_rehearsal = true;
    }
}
