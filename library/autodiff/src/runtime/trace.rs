//! What a traced derivative notes for `check_gradient`.

use alloc::vec::Vec;
use core::ops::Range;

use super::context::Context;
use super::message;

/// The decisions of a run up to one of them.
#[derive(Clone, Copy)]
pub struct Milestone {
    pub digest: u64,
    /// Of the last decision.
    pub place: &'static str,
}

pub struct Trace {
    /// The decisions to note, by number, and how many of them share a milestone.
    window: Range<u64>,
    stride: u64,
    count: u64,
    latest: Milestone,
    milestones: Vec<Milestone>,
    /// Where a tangent, and where the slope of an operation, first was NaN or infinite.
    pub wild_tangent: Option<&'static str>,
    pub wild_slope: Option<&'static str>,
}

impl Trace {
    pub fn new(window: Range<u64>, stride: u64) -> Trace {
        let (latest, milestones) = (Milestone { digest: 0, place: "" }, Vec::new());
        Trace { window, stride, count: 0, latest, milestones, wild_tangent: None, wild_slope: None }
    }

    /// The last one stands for the end of the run.
    pub fn milestones(&self) -> impl Iterator<Item = Milestone> + '_ {
        self.milestones.iter().copied().chain([self.latest])
    }
}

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
    let number = trace.count;
    trace.count += 1;
    if trace.window.contains(&number) {
        let digest =
            (trace.latest.digest.rotate_left(23) ^ outcome).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        trace.latest = Milestone { digest: digest.wrapping_add(1), place };
        if trace.count.is_multiple_of(trace.stride) {
            trace.milestones.push(trace.latest);
        }
    }
}

#[inline]
pub(super) unsafe extern "C-unwind" fn note_wild(
    context: &mut Context,
    tangent: u64,
    slope: u64,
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
