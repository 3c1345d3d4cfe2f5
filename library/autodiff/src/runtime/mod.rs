//! What generated derivatives call at run time.
//!
//! The engine finds these functions through [`TABLE`], and `autodiff_abi::helpers` says what each
//! argument is. Generated code is their only caller, and upholds what their
//! `unsafe` asks: every pointer is valid for the bytes given with it, and the context is the one
//! that `enter` passed in.

mod arena;
mod cells;
mod context;
mod edits;
mod fallible;
mod journal;
mod pages;
mod pool;
mod replay;
mod runs;
mod suspended;
mod tape;
mod tickets;
mod trace;
mod twins;
mod watch;
mod witness;

use core::{ptr, slice};

use autodiff_abi::codes::borrows;
use autodiff_abi::helpers::Table;
use autodiff_abi::markers::{self, Thunk};

use self::context::Context;
pub use self::context::release_memory;
pub(crate) use self::fallible::{boxed, boxed_shadow, push, shadows};
pub(crate) use self::suspended::Suspended;
pub(crate) use self::trace::Trace;

/// The table that every thunk hands to the engine.
pub static TABLE: Table = Table::EMPTY
    .enter(context::enter)
    .reserve(tape::reserve)
    .lasting_twin(lasting_twin)
    .freeable_twin(freeable_twin)
    .free_twin(free_twin)
    .distinct_twin(distinct_twin)
    .free_later(context::free_later)
    .copy_shadow(pages::copy_shadow)
    .move_adjoints_32(move_adjoints::<f32>)
    .move_adjoints_64(move_adjoints::<f64>)
    .issue(tickets::issue)
    .collect(tickets::collect)
    .redeem(tickets::redeem)
    .issue_run(runs::issue)
    .collect_run(runs::collect)
    .redeem_run(runs::redeem)
    .edit(edits::edit)
    .check(edits::check)
    .check_run(runs::check)
    .refuse(refuse)
    .prefetch(tape::prefetch)
    .enter_alone(context::enter_alone)
    .suspend(suspended::suspend)
    .run(run)
    .derivatives(derivatives)
    .look_up(tickets::look_up)
    .fill_run(runs::fill)
    .look_up_run(runs::look_up)
    .keep(context::keep)
    .open_journal(journal::open)
    .preserve(journal::preserve)
    .reallocate_later(context::reallocate_later)
    .replay(replay::replay)
    .require_constant(pages::require_constant)
    .start_trace(trace::start)
    .decide(trace::decide)
    .note_wild(trace::note_wild)
    .watch(watch::watch)
    .use_cell(cells::use_cell)
    .reused_twin(pool::take)
    .retire_twin(pool::retire)
    .clear_twin(pool::clear)
    .exhausted(exhausted)
    .witness(witness::witness)
    .verify(witness::verify)
    .finish();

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

/// An address or a float's bits as a plain number, which an enclosing derivative does not follow.
#[inline]
fn plain(mut word: u64) -> u64 {
    // SAFETY: the bytes are a local's, and the marker changes none of them.
    unsafe { markers::detach_bytes((&raw mut word).cast(), size_of::<u64>(), borrows::HIDDEN, 0) };
    word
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

/// The function's own allocation has failed, most likely for the room that the derivative took.
#[cold]
extern "C-unwind" fn exhausted(align: usize, bytes: usize) {
    if align != 0 {
        out_of_memory("own vectors and boxes", bytes);
    }
}
