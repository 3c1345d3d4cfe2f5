//! Runs the reverse sweeps of tasks, and adds up what their lanes have found.

use alloc::vec::Vec;
use core::mem;

use super::lane::{Fork, Lane, Trail};
use super::ledger::{Copy, Reach, Span};
use super::{access, floats};
use crate::runtime::context::Context;
use crate::runtime::helpers::memory;
use crate::runtime::helpers::suspended::Reverse;
use crate::runtime::{arena, chain_product, push};

/// Copies of fewer bytes than this are added by one thread.
const LARGE: usize = 1 << 18;
/// Each copy, and each thread's part of a twin, starts on a cache line.
const LINE: usize = 64;
/// The threads take turns with so many bytes of a twin.
const STRIPE: usize = 1 << 14;

/// Where a lane has a copy, and where that is to be added.
struct Placed {
    twin: Span,
    part: Span,
    /// The shifts of the lane, and of its parent.
    from: usize,
    to: usize,
}

pub unsafe extern "C-unwind" fn unfork(
    context: *mut Context,
    top: *mut u8,
    reverse: Reverse,
) -> *mut u8 {
    // SAFETY: `fork` left this on the tape. Each job has a lane and a trail to itself.
    unsafe {
        let top = top.sub(size_of::<u64>());
        let Some(fork) = top.cast::<*mut Fork>().read_unaligned().as_mut() else {
            return reverse(context, top);
        };
        let parent = Lane::of(context);
        let lane = |number: usize| Lane::of((&(*parent).children)[number].context());
        add_gains(context, fork);
        let (mut copies, mut shifts) = (Vec::new(), Vec::new());
        for (number, trail) in fork.trails.iter().enumerate() {
            let first = copies.len();
            if fork.is_parallel {
                place(&mut *lane(number), trail, context, &mut copies);
            }
            let shift = |reach: &Reach| match reach.copy.filter(|_| fork.is_parallel) {
                Some(at) => copies[first + at].from,
                None => own_shift(context, reach.twin),
            };
            push(&mut shifts, Vec::from_iter(trail.reaches.iter().map(shift)));
        }
        let busy = Vec::from_iter((0..fork.trails.len()).filter(|&it| fork.trails[it].tasks > 0));
        let trails = fork.trails.as_mut_ptr();
        let job = |at: usize| {
            let number = busy[at];
            undo(lane(number), &mut *trails.add(number), &shifts[number], reverse)
        };
        if fork.is_parallel && busy.len() > 1 {
            fork.pool.enter(&|| {
                fork.pool.run(busy.len(), &job);
                add_copies(fork, &copies);
            });
        } else {
            (0..busy.len()).for_each(job);
            add_copies(fork, &copies);
        }
        for number in busy {
            for ((width, ticket, direction), adjoint) in mem::take(&mut (*lane(number)).debts) {
                access::redeem(context, width, ticket, direction, adjoint);
            }
        }
        top
    }
}

/// How far from a twin the parent of the lanes adds.
///
/// # Safety
///
/// The context must be this thread's.
unsafe fn own_shift(context: *mut Context, twin: Span) -> usize {
    // SAFETY: the caller's promise.
    unsafe { Lane::running(context) }.map_or(0, |it| it.shift(twin.width, twin.start))
}

/// Adds what the tasks that were reversed at once have found, times the sum's adjoint.
///
/// # Safety
///
/// The context must be this thread's, and have made the fork.
unsafe fn add_gains(context: *mut Context, fork: &Fork) {
    let seeds = fork.seeds;
    let mut hurried = fork.trails.iter().flat_map(|it| &it.hurried).peekable();
    let Some(&&first) = hurried.peek() else { return };
    // SAFETY: no task is running, and the twins last as long as the call.
    unsafe {
        let factors = Vec::from_iter(seeds.of(first).map(|it| floats::get(it, seeds.width)));
        hurried.flat_map(|&it| seeds.of(it)).for_each(|it| floats::set(it, seeds.width, 0.0));
        for trail in &fork.trails {
            for touch in trail.touches.all.iter().filter(|it| !it.gains.is_empty()) {
                let (twin, read) = (touch.span, touch.read.expect("only what is read has gains"));
                let (width, skipped) = (twin.width, read.start - twin.start);
                let to = twin.start.wrapping_add(own_shift(context, twin));
                let from = touch.gains.as_ptr().expose_provenance();
                let factors = factors.iter().cycle().skip(skipped / width % factors.len());
                for (at, &factor) in (skipped..skipped + read.bytes()).step_by(width).zip(factors) {
                    let gain = chain_product(factor, floats::get(from + at, width));
                    floats::set(to + at, width, floats::get(to + at, width) + gain);
                }
            }
            for (&(width, ticket, direction), &gain) in &trail.debts {
                access::redeem(
                    context,
                    width,
                    ticket,
                    direction,
                    chain_product(factors[direction], gain),
                );
            }
        }
    }
}

/// Finds room for a lane's copies.
///
/// # Safety
///
/// The lane and the context of its parent must be this thread's.
unsafe fn place(lane: &mut Lane, trail: &Trail, context: *mut Context, placed: &mut Vec<Placed>) {
    let needed: usize = trail.copies.iter().map(|it| it.part.bytes().next_multiple_of(LINE)).sum();
    // SAFETY: the caller's promise.
    unsafe {
        if needed > lane.spare.1 {
            let room = needed.max(2 * lane.spare.1);
            lane.spare = ((*lane.context).arena.zeroed(room + 2 * LINE), room);
        }
        let mut free = lane.spare.0.expose_provenance().next_multiple_of(LINE);
        for &Copy { twin, part } in &trail.copies {
            let (from, to) = (free.wrapping_sub(part.start), own_shift(context, twin));
            push(placed, Placed { twin, part, from, to });
            free += part.bytes().next_multiple_of(LINE);
        }
    }
}

/// Reverses the tasks that are on a lane's tape, with a shift for each of their reaches.
///
/// # Safety
///
/// The lane must be this thread's.
unsafe fn undo(lane: *mut Lane, trail: &mut Trail, shifts: &[usize], reverse: Reverse) {
    // SAFETY: the caller's promise. The engine wrote `reverse` for this tape.
    unsafe {
        mem::swap(&mut (*lane).touches, &mut trail.touches);
        let context = (*lane).context;
        let bottom = (*context).tape.bottom;
        let mut top = bottom.wrapping_add(trail.taped);
        let mut reaches = trail.reaches.iter().zip(shifts).rev().peekable();
        for task in (0..trail.tasks).rev() {
            while let Some((reach, &shift)) = reaches.next_if(|it| it.0.task == task) {
                (*lane).touches.of(reach.twin).shift = shift;
            }
            top = reverse(context, top);
        }
        (*lane).taped = top.addr() - bottom.addr();
        mem::swap(&mut (*lane).touches, &mut trail.touches);
    }
}

/// # Safety
///
/// No task may be running.
unsafe fn add_copies(fork: &Fork, copies: &[Placed]) {
    let parts = parts_for(fork, copies.iter().map(|it| it.part.bytes()).sum());
    let add = |thread: usize| {
        for &Placed { twin, part, from, to } in copies {
            let stripes =
                (part.start - twin.start) / STRIPE..(part.end - twin.start).div_ceil(STRIPE);
            for stripe in stripes.filter(|it| (twin.start / STRIPE + it) % parts == thread) {
                let edge = twin.start + stripe * STRIPE;
                let (start, end) =
                    (edge.max(part.start), edge.saturating_add(STRIPE).min(part.end));
                let [to, from] = [to, from].map(|shift| start.wrapping_add(shift));
                // SAFETY: each stripe of a twin is one thread's, in all its copies.
                unsafe { floats::drain(to, from, end - start, twin.width) };
            }
        }
    };
    // SAFETY: as above.
    unsafe { fork.pool.run(parts, &add) }
}

pub unsafe extern "C-unwind" fn clear_shared(context: *mut Context, twin: *mut u8, bytes: usize) {
    // SAFETY: the context is this thread's, its forks last as long as it, and the parts do not meet.
    unsafe {
        let lane = (*context).lane.cast::<Lane>().as_ref();
        let Some(&fork) = lane.and_then(|it| it.forks.last()).filter(|_| bytes >= LARGE) else {
            return memory::clear_twin(&mut *context, twin, bytes);
        };
        (*context).pools[1].note_cleared();
        let parts = parts_for(&*fork, bytes);
        (*fork).pool.run(parts, &|part| {
            let [start, end] = bounds(bytes, part, parts);
            arena::clear(twin.add(start), end - start);
        });
    }
}

/// How many threads share the work on so many bytes.
fn parts_for(fork: &Fork, bytes: usize) -> usize {
    if bytes >= LARGE { fork.trails.len() } else { 1 }
}

fn bounds(bytes: usize, part: usize, parts: usize) -> [usize; 2] {
    let length = bytes.div_ceil(parts).next_multiple_of(LINE);
    [part, part + 1].map(|it| bytes.min(it * length))
}
