//! Copies between tickets and derivatives, a run of floats at a time.
//!
//! `bytes` is the length of the primal run, as it is of its tickets. The derivatives have
//! `directions` times as many, or are null if the memory is constant.

use super::{edits, tickets};
use crate::runtime::bits::{to_bits, to_float};
use crate::runtime::context::Context;
use crate::runtime::tickets::encode;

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

fn derivative_count(derivatives: *mut u8, width: usize, directions: usize, bytes: usize) -> usize {
    if derivatives.is_null() { 0 } else { bytes / width * directions }
}

pub(super) unsafe extern "C-unwind" fn issue(
    context: &mut Context,
    width: usize,
    directions: usize,
    tickets: *mut u8,
    bytes: usize,
) -> usize {
    let first = context.tickets.add(bytes / width * directions);
    for index in 0..bytes / width {
        // SAFETY: the run has `bytes`.
        unsafe { write(tickets, width, index, encode(first + (index * directions) as u32, width)) };
    }
    first as usize
}

pub(super) unsafe extern "C-unwind" fn fill(
    context: &mut Context,
    width: usize,
    directions: usize,
    first: usize,
    tangents: *mut u8,
    bytes: usize,
) {
    let count = derivative_count(tangents, width, directions, bytes);
    for (index, slot) in context.tickets.slots_from(first)[..count].iter_mut().enumerate() {
        // SAFETY: the run has `count` floats.
        *slot = to_float(unsafe { read(tangents, width, index) }, width);
    }
}

pub(super) unsafe extern "C-unwind" fn collect(
    context: &mut Context,
    width: usize,
    directions: usize,
    first: usize,
    adjoints: *mut u8,
    bytes: usize,
) {
    let count = derivative_count(adjoints, width, directions, bytes);
    for (index, &sum) in context.tickets.slots_from(first)[..count].iter().enumerate() {
        // SAFETY: the run has `count` floats.
        unsafe {
            let before = to_float(read(adjoints, width, index), width);
            write(adjoints, width, index, to_bits(before + sum, width));
        }
    }
}

pub(super) unsafe extern "C-unwind" fn look_up(
    context: &mut Context,
    width: usize,
    directions: usize,
    tickets: *const u8,
    tangents: *mut u8,
    bytes: usize,
) {
    for index in 0..derivative_count(tangents, width, 1, bytes) {
        for direction in 0..directions {
            // SAFETY: both runs have room for this float.
            unsafe {
                let tangent =
                    tickets::look_up(context, width, read(tickets, width, index), direction);
                write(tangents, width, index * directions + direction, to_bits(tangent, width));
            }
        }
    }
}

pub(super) unsafe extern "C-unwind" fn redeem(
    context: &mut Context,
    width: usize,
    directions: usize,
    tickets: *const u8,
    adjoints: *mut u8,
    bytes: usize,
) {
    for index in 0..derivative_count(adjoints, width, 1, bytes) {
        for direction in 0..directions {
            // SAFETY: both runs have room for this float.
            unsafe {
                let at = index * directions + direction;
                let adjoint = to_float(read(adjoints, width, at), width);
                write(adjoints, width, at, 0);
                tickets::redeem(context, width, read(tickets, width, index), direction, adjoint);
            }
        }
    }
}

/// Refuses outputs that stem from spoiled or torn floats, or from a derivative that does not exist.
/// `bytes` is the length of the tangents.
pub(super) unsafe extern "C-unwind" fn check(
    context: &mut Context,
    width: usize,
    tangents: *const u8,
    bytes: usize,
) {
    for index in 0..bytes / width {
        // SAFETY: the run has `bytes`.
        let tangent = unsafe { read(tangents, width, index) };
        edits::check(context, tangent);
        if to_float(tangent, width).is_nan() {
            context.undefined.iter_mut().for_each(|it| it.is_needed = true);
            if context.tickets.has_misread {
                edits::refuse_spoiled(context);
            }
        }
    }
}
