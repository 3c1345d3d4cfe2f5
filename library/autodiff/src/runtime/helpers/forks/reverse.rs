//! Runs the reverse sweeps of tasks, and adds up what their lanes have found.

use alloc::vec::Vec;
use core::mem;

use super::lane::{Fork, Lane, Trail};
use super::{access, floats};
use crate::runtime::context::Context;
use crate::runtime::helpers::memory;
use crate::runtime::helpers::suspended::Reverse;
use crate::runtime::{arena, push};

/// Copies of fewer bytes than this are added by one thread.
const LARGE: usize = 1 << 18;
/// Each copy, and each thread's part of one, starts on a cache line.
const LINE: usize = 64;

/// A lane's copy of a twin.
struct Copy {
    to: usize,
    from: usize,
    bytes: usize,
    width: usize,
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
        let mut copies = Vec::new();
        for (number, trail) in fork.trails.iter_mut().enumerate() {
            direct(&mut *lane(number), trail, context, fork.is_parallel, &mut copies);
        }
        let busy = Vec::from_iter((0..fork.trails.len()).filter(|&it| fork.trails[it].tasks > 0));
        let trails = fork.trails.as_mut_ptr();
        let job = |at: usize| undo(lane(busy[at]), &mut *trails.add(busy[at]), reverse);
        if fork.is_parallel {
            fork.pool.run(busy.len(), &job);
        } else {
            (0..busy.len()).for_each(job);
        }
        add_copies(fork, &copies);
        for number in busy {
            for ((width, ticket, direction), adjoint) in mem::take(&mut (*lane(number)).debts) {
                access::redeem(context, width, ticket, direction, adjoint);
            }
        }
        top
    }
}

/// Where the parent of the lanes adds to the twin that starts here.
///
/// # Safety
///
/// The context must be this thread's.
unsafe fn target(context: *mut Context, width: usize, start: usize) -> usize {
    // SAFETY: the caller's promise.
    start.wrapping_add(unsafe { Lane::running(context) }.map_or(0, |it| it.shift(width, start)))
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
                let width = touch.span.width;
                let (to, from) = (
                    target(context, width, touch.span.start),
                    touch.gains.as_ptr().expose_provenance(),
                );
                for (at, &factor) in
                    (0..touch.span.bytes() / width).map(|it| it * width).zip(factors.iter().cycle())
                {
                    let gain = floats::times(factor, floats::get(from + at, width));
                    floats::set(to + at, width, floats::get(to + at, width) + gain);
                }
            }
            for (&(width, ticket, direction), &gain) in &trail.debts {
                access::redeem(
                    context,
                    width,
                    ticket,
                    direction,
                    floats::times(factors[direction], gain),
                );
            }
        }
    }
}

/// Says where a lane is to add, and notes the copies that it gets for that.
///
/// # Safety
///
/// The lane and the context of its parent must be this thread's.
unsafe fn direct(
    lane: &mut Lane,
    trail: &mut Trail,
    context: *mut Context,
    may_copy: bool,
    copies: &mut Vec<Copy>,
) {
    let may_copy = may_copy && trail.tasks > 0;
    let copied = trail.touches.read().filter(|it| may_copy && it.needs_copy);
    let needed: usize = copied.map(|it| it.span.bytes().next_multiple_of(LINE)).sum();
    // SAFETY: the caller's promise.
    unsafe {
        if needed > lane.spare.1 {
            let room = needed.max(2 * lane.spare.1);
            lane.spare = ((*lane.context).arena.zeroed(room + 2 * LINE), room);
        }
        let mut free = lane.spare.0.expose_provenance().next_multiple_of(LINE);
        for touch in trail.touches.read() {
            let (width, bytes) = (touch.span.width, touch.span.bytes());
            let mut to = target(context, width, touch.span.start);
            if may_copy && touch.needs_copy {
                push(copies, Copy { to, from: free, bytes, width });
                (to, free) = (free, free + bytes.next_multiple_of(LINE));
            }
            touch.shift = to.wrapping_sub(touch.span.start);
        }
    }
}

/// Reverses the tasks that are on a lane's tape.
///
/// # Safety
///
/// The lane must be this thread's.
unsafe fn undo(lane: *mut Lane, trail: &mut Trail, reverse: Reverse) {
    // SAFETY: the caller's promise. The engine wrote `reverse` for this tape.
    unsafe {
        mem::swap(&mut (*lane).touches, &mut trail.touches);
        let context = (*lane).context;
        let bottom = (*context).tape.bottom;
        let top =
            (0..trail.tasks).fold(bottom.wrapping_add(trail.taped), |top, _| reverse(context, top));
        (*lane).taped = top.addr() - bottom.addr();
        mem::swap(&mut (*lane).touches, &mut trail.touches);
    }
}

/// # Safety
///
/// No task may be running.
unsafe fn add_copies(fork: &Fork, copies: &[Copy]) {
    let parts = parts_for(fork, copies.iter().map(|it| it.bytes).sum());
    let add = |part: usize| {
        for copy in copies {
            let [start, end] = bounds(copy.bytes, part, parts);
            // SAFETY: all copies of one twin are cut in the same places, so the parts do not meet.
            unsafe { floats::drain(copy.to + start, copy.from + start, end - start, copy.width) };
        }
    };
    // SAFETY: as above.
    unsafe { fork.pool.run(parts, &add) }
}

pub unsafe extern "C-unwind" fn clear_shared(context: *mut Context, twin: *mut u8, bytes: usize) {
    // SAFETY: the context is this thread's, its forks last as long as it, and the parts do not meet.
    unsafe {
        let lane = (*context).lane.cast::<Lane>().as_ref();
        let Some(&fork) = lane.and_then(|it| it.forks.last()) else {
            return memory::clear_twin(twin, bytes);
        };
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
