//! Tickets: shadows that name an adjoint's slot, so that they can be moved like any other bytes.
//!
//! Zero is the ticket of a constant. An `f32`'s ticket is its number. An `f64`'s spreads its number
//! over both halves, so that one which lost some of its bytes is found out.

use alloc::vec::Vec;

use super::context::Context;
use super::{edits, out_of_memory};

/// Set in the number of a ticket that stands for another one, scaled.
const SCALED: u32 = 1 << 30;

/// A float that is another one times `±2^exponent`.
#[derive(Clone, Copy)]
struct Scaled {
    slot: usize,
    slope: edits::Slope,
}

#[derive(Default)]
pub(super) struct Tickets {
    /// Ticket `n` has slot `n - 1`.
    slots: Vec<f64>,
    scaled: Vec<Scaled>,
}

fn encode(number: u32, width: usize) -> u64 {
    match width {
        4 => number.into(),
        // The low half is no ticket of an `f32`, and the whole is too large to be a distance.
        _ => u64::from(number.wrapping_mul(0x9e37_79b1) >> 2 | 1 << 30) << 32 | u64::from(!number),
    }
}

fn decode(ticket: u64, width: usize) -> Option<u32> {
    let number = if width == 4 { ticket as u32 } else { !(ticket as u32) };
    (encode(number, width) == ticket).then_some(number)
}

#[cold]
#[inline(never)]
fn make_room<T>(list: &mut Vec<T>, more: usize) {
    assert!(
        list.len().saturating_add(more) < SCALED as usize,
        "cannot differentiate this call: it passes more than {SCALED} floats through memory of mixed \
         or unknown layout\nhelp: keep the floats of long loops in slices or vectors of their own"
    );
    if list.try_reserve(more).is_err() {
        out_of_memory("tape", (list.len() + more) * size_of::<T>());
    }
}

impl Tickets {
    pub fn clear(&mut self) {
        self.slots.clear();
        self.scaled.clear();
    }

    /// Adds `count` slots, and returns the number of the first.
    #[inline]
    fn add(&mut self, count: usize) -> u32 {
        let used = self.slots.len();
        if count > self.slots.capacity().min(SCALED as usize - 1) - used {
            make_room(&mut self.slots, count);
        }
        self.slots.resize(used + count, 0.0);
        used as u32 + 1
    }

    fn find(&self, ticket: u64, width: usize) -> Option<Scaled> {
        let number = decode(ticket, width)?;
        if number & SCALED != 0 {
            return self.scaled.get((number ^ SCALED) as usize).copied();
        }
        let slot = (number as usize).checked_sub(1).filter(|&slot| slot < self.slots.len())?;
        Some(Scaled { slot, slope: edits::Slope::ONE })
    }

    /// A ticket for a float whose slope in that of `ticket` is `slope`, if `ticket` is one.
    pub fn scale(&mut self, ticket: u64, width: usize, slope: edits::Slope) -> Option<u64> {
        let found = self.find(ticket, width)?;
        make_room(&mut self.scaled, 1);
        self.scaled.push(Scaled { slope: found.slope.times(slope), ..found });
        Some(encode((self.scaled.len() - 1) as u32 | SCALED, width))
    }
}

#[inline]
pub(super) extern "C-unwind" fn issue(context: &mut Context, width: usize) -> u64 {
    encode(context.tickets.add(1), width)
}

#[inline]
pub(super) extern "C-unwind" fn collect(context: &mut Context, width: usize, ticket: u64) -> f64 {
    let number = if width == 4 { ticket as u32 } else { !(ticket as u32) };
    context.tickets.slots[number as usize - 1]
}

#[inline]
pub(super) extern "C-unwind" fn redeem(
    context: &mut Context,
    width: usize,
    ticket: u64,
    adjoint: f64,
) {
    let slot = decode(ticket, width).map(|number| (number as usize).wrapping_sub(1));
    match slot.and_then(|slot| context.tickets.slots.get_mut(slot)) {
        Some(sum) => *sum += adjoint,
        None if ticket == 0 => {}
        None => redeem_rare(context, width, ticket, adjoint),
    }
}

#[cold]
#[inline(never)]
fn redeem_rare(context: &mut Context, width: usize, ticket: u64, adjoint: f64) {
    match context.tickets.find(ticket, width) {
        Some(Scaled { slot, slope }) => context.tickets.slots[slot] += slope.apply(adjoint),
        // The optimiser may compute with bytes that are no float, and then discard the result.
        None if adjoint == 0.0 => {}
        None => edits::refuse_spoiled(context),
    }
}

/// Reads the bits of a float of either width.
///
/// # Safety
///
/// `run` must have `width` bytes at `index * width`.
unsafe fn read(run: *const u8, width: usize, index: usize) -> u64 {
    // SAFETY: the caller's promise.
    unsafe {
        match width {
            4 => run.cast::<u32>().add(index).read_unaligned().into(),
            _ => run.cast::<u64>().add(index).read_unaligned(),
        }
    }
}

/// # Safety
///
/// As for [`read`].
unsafe fn write(run: *mut u8, width: usize, index: usize, bits: u64) {
    // SAFETY: the caller's promise.
    unsafe {
        match width {
            4 => run.cast::<u32>().add(index).write_unaligned(bits as u32),
            _ => run.cast::<u64>().add(index).write_unaligned(bits),
        }
    }
}

pub(super) unsafe extern "C-unwind" fn issue_run(
    context: &mut Context,
    width: usize,
    tickets: *mut u8,
    bytes: usize,
) -> u64 {
    let first = context.tickets.add(bytes / width);
    for (index, number) in (0..bytes / width).zip(first..) {
        // SAFETY: the run has `bytes`.
        unsafe { write(tickets, width, index, encode(number, width)) };
    }
    first.into()
}

pub(super) unsafe extern "C-unwind" fn collect_run(
    context: &mut Context,
    width: usize,
    first: u64,
    adjoints: *mut u8,
    bytes: usize,
) {
    let count = if adjoints.is_null() { 0 } else { bytes / width };
    for (index, &sum) in context.tickets.slots[first as usize - 1..][..count].iter().enumerate() {
        // SAFETY: the run has `bytes`.
        unsafe {
            let before = edits::to_float(read(adjoints, width, index), width);
            write(adjoints, width, index, edits::to_bits(before + sum, width));
        }
    }
}

pub(super) unsafe extern "C-unwind" fn redeem_run(
    context: &mut Context,
    width: usize,
    tickets: *const u8,
    adjoints: *mut u8,
    bytes: usize,
) {
    let count = if adjoints.is_null() { 0 } else { bytes / width };
    for index in 0..count {
        // SAFETY: both runs have `bytes`.
        unsafe {
            let adjoint = edits::to_float(read(adjoints, width, index), width);
            write(adjoints, width, index, 0);
            redeem(context, width, read(tickets, width, index), adjoint);
        }
    }
}
