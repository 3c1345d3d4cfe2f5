//! What generated derivatives call at run time.
//!
//! The engine finds these functions through [`TABLE`], in the order of its own `Helper` list, which
//! also says what each argument is. Generated code is their only caller, and upholds what their
//! `unsafe` asks: every pointer is valid for the bytes given with it, and the context is the one
//! that `enter` passed in.

mod arena;
mod context;
mod edits;
mod journal;
mod pages;
mod replay;
mod runs;
mod suspended;
mod tape;
mod tickets;
mod twins;

use alloc::alloc::{Layout, alloc};
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::{ptr, slice};

use crate::markers::Thunk;

use self::context::Context;
pub use self::context::release_memory;
pub(crate) use self::suspended::Suspended;

/// The runtime's entry points, in the order that the engine expects.
#[repr(C)]
pub struct Table([*const (); 34]);

// SAFETY: the table holds only the addresses of functions.
unsafe impl Sync for Table {}

/// The table that every thunk hands to the engine.
pub static TABLE: Table = Table([
    context::enter as _,
    tape::reserve as _,
    lasting_twin as _,
    freeable_twin as _,
    free_twin as _,
    distinct_twin as _,
    context::free_later as _,
    pages::copy_shadow as _,
    move_adjoints::<f32> as _,
    move_adjoints::<f64> as _,
    tickets::issue as _,
    tickets::collect as _,
    tickets::redeem as _,
    runs::issue as _,
    runs::collect as _,
    runs::redeem as _,
    edits::edit as _,
    edits::check as _,
    runs::check as _,
    refuse as _,
    tape::prefetch as _,
    context::enter_alone as _,
    suspended::suspend as _,
    run as _,
    derivatives as _,
    tickets::look_up as _,
    runs::fill as _,
    runs::look_up as _,
    context::keep as _,
    journal::open as _,
    journal::preserve as _,
    context::reallocate_later as _,
    replay::replay as _,
    pages::require_constant as _,
]);

extern "C-unwind" fn lasting_twin(context: &mut Context, bytes: usize) -> *mut u8 {
    context.arena.zeroed(bytes)
}

extern "C-unwind" fn derivatives(context: &mut Context, bytes: usize) -> *mut u8 {
    context.derivatives.zeroed(bytes)
}

#[inline]
unsafe extern "C-unwind" fn run(plain: Thunk, data: *mut u8) {
    // SAFETY: these are the arguments of the `backward` marker.
    unsafe { plain(data) }
}

extern "C-unwind" fn freeable_twin(context: &mut Context, bytes: usize) -> *mut u8 {
    context.twins.allocate(bytes)
}

unsafe extern "C-unwind" fn free_twin(context: &mut Context, twin: *mut u8) {
    if !twin.is_null() {
        // SAFETY: the engine frees a twin once, when its primal is freed.
        unsafe { context.twins.free(twin) }
    }
}

unsafe extern "C-unwind" fn distinct_twin(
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
unsafe extern "C-unwind" fn move_adjoints<F>(to: *mut F, from: *mut F, bytes: usize)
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

/// `Box::new` for what a derivative records, which panics rather than aborts for want of memory.
#[inline]
pub(crate) fn boxed<T>(record: T) -> Box<T> {
    const { assert!(size_of::<T>() > 0) };
    // SAFETY: the size is not zero.
    let memory = unsafe { alloc(Layout::new::<T>()) }.cast::<T>();
    if memory.is_null() {
        out_of_memory("tape", size_of::<T>());
    }
    // SAFETY: the memory is new, and has the layout that a box would give it.
    unsafe {
        memory.write(record);
        Box::from_raw(memory)
    }
}

/// `Vec::push`, likewise.
#[inline]
pub(crate) fn push<T>(records: &mut Vec<T>, record: T) {
    if records.try_reserve(1).is_err() {
        out_of_memory("tape", size_of_val(&records[..]).max(size_of::<T>()).saturating_mul(2));
    }
    records.push(record);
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
