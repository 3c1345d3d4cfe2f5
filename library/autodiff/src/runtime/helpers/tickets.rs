//! Issues tickets, and moves derivatives to and from their slots, a float at a time.

use super::edits;
use crate::runtime::context::Context;
use crate::runtime::tickets::{encode, is_flat};

#[inline]
pub(super) extern "C-unwind" fn issue(
    context: &mut Context,
    width: usize,
    directions: usize,
) -> u64 {
    encode(context.tickets.add(directions), width)
}

#[inline]
pub(super) extern "C-unwind" fn issue_for(
    context: &mut Context,
    width: usize,
    tangent: f64,
) -> u64 {
    encode(context.tickets.add_one(tangent), width)
}

#[inline]
pub(super) extern "C-unwind" fn collect(
    context: &mut Context,
    width: usize,
    ticket: u64,
    direction: usize,
) -> f64 {
    context.tickets.collect(ticket, width, direction)
}

#[inline]
pub(super) extern "C-unwind" fn redeem(
    context: &mut Context,
    width: usize,
    ticket: u64,
    direction: usize,
    adjoint: f64,
) {
    match context.tickets.plain_slot(ticket, width, direction) {
        Some(sum) => *sum += adjoint,
        None if is_flat(ticket, width) => {}
        None => redeem_rare(context, width, ticket, direction, adjoint),
    }
}

#[cold]
#[inline(never)]
fn redeem_rare(context: &mut Context, width: usize, ticket: u64, direction: usize, adjoint: f64) {
    match context.tickets.scaled_slot(ticket, width, direction) {
        Some((sum, slope)) => *sum += slope.apply(adjoint),
        // The optimiser may compute with bytes that are no float, and then discard the result.
        None if adjoint == 0.0 => {}
        None => edits::refuse_spoiled(context),
    }
}

#[inline]
pub(super) extern "C-unwind" fn look_up(
    context: &mut Context,
    width: usize,
    ticket: u64,
    direction: usize,
) -> f64 {
    if is_flat(ticket, width) {
        return 0.0;
    }
    match context.tickets.plain_slot(ticket, width, direction) {
        Some(tangent) => *tangent,
        None => look_up_rare(context, width, ticket, direction),
    }
}

#[cold]
#[inline(never)]
fn look_up_rare(context: &mut Context, width: usize, ticket: u64, direction: usize) -> f64 {
    if let Some((tangent, slope)) = context.tickets.scaled_slot(ticket, width, direction) {
        return slope.apply(*tangent);
    }
    edits::check(context, ticket);
    // As above; it is an error only if the NaN reaches an output.
    context.tickets.has_misread = true;
    f64::NAN
}
