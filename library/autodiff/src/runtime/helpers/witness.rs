//! Notices when another thread changes active bytes in foreign memory, or in what that leads to.
//!
//! Such a thread knows nothing of shadows. So a derivative that takes a lock there remembers the
//! bytes that it writes, and looks for the active ones when it reads them again.

use core::ops::Range;
use core::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed};
use core::{ptr, slice};

use autodiff_abi::codes::visit;

use super::pages;
use crate::markers::is_differentiated;
use crate::runtime::context::Context;
use crate::runtime::pages::PAGE;
use crate::runtime::{message, visits};

const WORD: usize = 8;

/// What is remembered of an aligned word. It lies in a page whose number is no memory's.
#[repr(C)]
struct Record {
    bytes: [u8; WORD],
    was: [Was; WORD],
}

#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
enum Was {
    NotWritten = 0,
    Written,
    /// A pointer that comes back from another thread has lost the way to that twin.
    WrittenWithTwin,
}

/// Each aligned word that some memory meets, with the part of it that lies there. There are none
/// while a checkpoint has put memory back, which would look like a change.
fn words(
    context: &Context,
    start: *const u8,
    bytes: usize,
) -> impl Iterator<Item = (usize, Range<usize>)> + use<> {
    let first = pages::key(start);
    let end = if bytes == 0 || context.journal.is_rolled_back() { 0 } else { first + bytes };
    let part = move |word: usize| (word, first.max(word) - word..end.min(word + WORD) - word);
    (first & !(WORD - 1)..end).step_by(WORD).map(part)
}

/// # Safety
///
/// The byte must be there. It may be part of an atomic, which other threads write meanwhile.
unsafe fn peek(byte: *const u8) -> u8 {
    // SAFETY: the caller's promise. An enclosing derivative would take an atomic for the program's.
    unsafe {
        match is_differentiated() {
            true => byte.read_volatile(),
            false => AtomicU8::from_ptr(byte.cast_mut()).load(Relaxed),
        }
    }
}

/// The same for a part that is a whole word, as most are.
///
/// # Safety
///
/// As for `peek`, of the part's bytes, which start at `first`.
#[inline]
unsafe fn peek_whole(first: *const u8, part: &Range<usize>) -> Option<[u8; WORD]> {
    let (first, mut bytes) = (first.cast::<usize>().cast_mut(), [0; WORD]);
    if part.len() != WORD || !first.is_aligned() || is_differentiated() {
        return None;
    }
    for (at, piece) in bytes.chunks_exact_mut(size_of::<usize>()).enumerate() {
        // SAFETY: the caller's promise, and the address is aligned.
        let number = unsafe { AtomicUsize::from_ptr(first.add(at)) }.load(Relaxed);
        piece.copy_from_slice(&number.to_ne_bytes());
    }
    Some(bytes)
}

#[inline]
fn record(context: &mut Context, word: usize) -> *mut Record {
    let (number, each) = (word / WORD, PAGE / size_of::<Record>());
    let page = pages::page(context, (number / each) | 1 << (usize::BITS - 1), true);
    page.cast::<Record>().wrapping_add(number % each)
}

/// The shadow of a part of a word of the memory at `start`, unless it is all zeros.
///
/// # Safety
///
/// `twin` must be that of `start`, or null. Nothing else may use the shadow meanwhile.
#[inline(always)]
unsafe fn shadow_of<'a>(
    context: &mut Context,
    twin: *mut u8,
    start: *const u8,
    word: usize,
    part: &Range<usize>,
) -> Option<&'a mut [u8]> {
    let first = word + part.start;
    let shadow = match twin.is_null() {
        true => pages::find(context, first),
        false => twin.wrapping_add(first - pages::key(start)),
    };
    // SAFETY: a word's shadow lies within one page or twin.
    let shadow =
        (!shadow.is_null()).then(|| unsafe { slice::from_raw_parts_mut(shadow, part.len()) });
    shadow.filter(|bytes| match <&[u8; WORD]>::try_from(&**bytes) {
        Ok(whole) => *whole != [0; WORD],
        Err(_) => bytes.iter().any(|&byte| byte != 0),
    })
}

pub(super) unsafe extern "C-unwind" fn witness(
    context: &mut Context,
    start: *const u8,
    written: *const u8,
    bytes: usize,
    distance: usize,
) {
    let was = if distance == 0 { Was::Written } else { Was::WrittenWithTwin };
    for (word, part) in words(context, start, bytes) {
        // SAFETY: a page holds whole records, and zeros are one. The memory has just been written.
        unsafe {
            let shadow = shadow_of(context, ptr::null_mut(), start, word, &part);
            context.has_published |= shadow.is_some();
            context.visits.renew(word + part.start..word + part.end);
            let record = &mut *record(context, word);
            let first = written.add(word + part.start - pages::key(start));
            if let Some(bytes) = peek_whole(first, &part) {
                *record = Record { bytes, was: [was; WORD] };
                continue;
            }
            for at in part {
                let byte = peek(written.add(word + at - pages::key(start)));
                (record.bytes[at], record.was[at]) = (byte, was);
            }
        }
    }
}

pub(super) unsafe extern "C-unwind" fn verify(
    context: &mut Context,
    twin: *mut u8,
    start: *const u8,
    bytes: usize,
    text: *const u8,
    length: usize,
) {
    let (mut lost_float, mut lost_address) = (false, false);
    for (word, part) in words(context, start, bytes) {
        // SAFETY: the memory is about to be read, and the engine passes its twin.
        unsafe {
            let Some(shadow) = shadow_of(context, twin, start, word, &part) else { continue };
            let record = &*record(context, word);
            let has_changed = |at: usize| {
                record.was[at] != Was::NotWritten
                    && record.bytes[at] != peek(start.with_addr(word + at))
            };
            let whole = <[u8; WORD]>::try_from(&*shadow).map(i64::from_ne_bytes);
            // Any bits may be a distance of 32.
            let is_distance = usize::BITS < 64 || whole.is_ok_and(|it| it.unsigned_abs() < 1 << 56);
            // The same address still has the same twin, but the same float may have another slope.
            let is_overwritten = (usize::BITS < 64 || !is_distance)
                && context.visits.is_overwritten(word + part.start..word + part.end);
            let is_same = peek_whole(start.with_addr(word), &part) == Some(record.bytes);
            if is_overwritten || !is_same && part.clone().any(has_changed) {
                // Each half of the mark is NaN and no ticket: an error only on the way to an output.
                let mark = if is_distance { 0 } else { 0x7fff_ffff_7fff_ffff_u64 };
                shadow.copy_from_slice(&mark.to_ne_bytes()[part]);
                *if is_distance { &mut lost_address } else { &mut lost_float } = true;
            }
        }
    }
    // SAFETY: the engine passes one of its messages.
    let message = unsafe { message(text, length) };
    if lost_float {
        (context.spoiled, context.tickets.has_misread) = (Some(message), true);
    }
    if lost_address {
        context.refusal.get_or_insert(message);
    }
}

pub(super) extern "C-unwind" fn expect_answer(context: &mut Context) {
    context.expects_answer = true;
}

pub(super) extern "C-unwind" fn visit(context: &mut Context, address: *const u8, code: usize) {
    let (visits, is) = (&mut context.visits, |flag: usize| code & flag != 0);
    let is_claimed = visits.announce(pages::key(address), is(visit::GUARDS));
    visits.has_acquired |= visits.has_released && is(visit::READS);
    visits.has_released |=
        is_claimed && (is(visit::PUBLISHES) || is(visit::WRITES) && context.has_published);
}

pub(super) extern "C-unwind" fn notice(address: *const u8) {
    visits::notice(address.addr());
}

pub(super) extern "C-unwind" fn alerts() -> usize {
    visits::alerts()
}

pub(super) extern "C-unwind" fn notice_write(start: *const u8, bytes: usize) {
    visits::notice_write(start.addr()..start.addr().wrapping_add(bytes));
}

pub(super) unsafe extern "C-unwind" fn require_own(
    context: &mut Context,
    twin: *mut u8,
    start: *const u8,
    bytes: usize,
    is_guarded: usize,
    text: *const u8,
    length: usize,
) {
    let may_have_come = is_guarded != 0 && context.visits.has_acquired;
    let is_at_risk = context.has_published && (context.expects_answer || may_have_come);
    for (word, mut part) in words(context, start, if is_at_risk { bytes } else { 0 }) {
        // SAFETY: as in `verify`.
        unsafe {
            if shadow_of(context, twin, start, word, &part).is_some() {
                continue;
            }
            let record = &*record(context, word);
            let is_own = |at: usize| {
                let has_lost_twin = record.was[at] == Was::WrittenWithTwin && twin.is_null();
                record.was[at] != Was::NotWritten
                    && !has_lost_twin
                    && record.bytes[at] == peek(start.with_addr(word + at))
            };
            if context.visits.is_overwritten(word + part.start..word + part.end)
                || !part.all(is_own)
            {
                let Context { refusal, visits, expects_answer, .. } = context;
                let verdict = if *expects_answer { refusal } else { &mut visits.doubt };
                verdict.get_or_insert(message(text, length));
            }
        }
    }
}
