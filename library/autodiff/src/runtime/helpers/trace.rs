//! Tells a trace of each decision, and of each tangent that is not finite.

use crate::runtime::context::Context;
use crate::runtime::message;
use crate::runtime::trace::Trace;

pub(super) extern "C-unwind" fn start(context: &mut Context, trace: *mut Trace) {
    context.trace = trace;
}

#[inline(never)]
pub(super) unsafe extern "C-unwind" fn decide(
    context: &mut Context,
    outcome: u64,
    text: *const u8,
    length: usize,
) {
    // SAFETY: the trace outlives the call that was given it, and the engine passes one of its texts.
    let (Some(trace), place) = (unsafe { (context.trace.as_mut(), message(text, length)) }) else {
        return;
    };
    trace.decide(outcome, place);
}

#[inline]
pub(super) unsafe extern "C-unwind" fn note_wild(
    context: &mut Context,
    tangent: usize,
    slope: usize,
    text: *const u8,
    length: usize,
) {
    // SAFETY: as in `decide`.
    let (trace, place) = unsafe { (context.trace.as_mut(), Some(message(text, length))) };
    if let Some(trace) = trace.filter(|_| tangent | slope != 0) {
        trace.wild_tangent = trace.wild_tangent.or(place.filter(|_| tangent != 0));
        trace.wild_slope = trace.wild_slope.or(place.filter(|_| slope != 0));
    }
}
