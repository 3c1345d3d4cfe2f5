//! Runs the forward sweeps of tasks, and works out how their reverse sweeps can run.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::{mem, ptr};

use autodiff_abi::codes;

use super::lane::{Child, Fork, Lane, Seeds, Trail};
use super::ledger::Twins;
use super::pool::{Pool, Table};
use super::queue::Queue;
use super::{access, copies, floats};
use crate::runtime::context::Context;
use crate::runtime::fallible::filled;
use crate::runtime::helpers::calls::Running;
use crate::runtime::helpers::suspended::Reverse;
use crate::runtime::{boxed, push};

/// A tape or a copy of so many bytes costs too little to think about.
const SMALL: usize = 1 << 16;
/// How many bytes of a copy are worth looking through for each nanosecond of the forward sweep. All
/// threads look, and the reverse sweep that they then share takes about twice as long as that one.
const SCAN_RATE: usize = 32;

type Forward = unsafe extern "C-unwind" fn(*mut u8, usize, usize, *mut Context, *mut u8) -> *mut u8;

struct Tasks {
    forward: Forward,
    reverse: Option<Reverse>,
    record: *mut u8,
    queue: Queue,
    seeds: Seeds,
}

pub unsafe extern "C-unwind" fn fork(
    context: *mut Context,
    top: *mut u8,
    forward: Forward,
    reverse: Option<Reverse>,
    record: *mut u8,
    from: usize,
    to: usize,
    pool: *const Table,
    threads: usize,
    seeds: *mut u8,
    code: u64,
) -> *mut u8 {
    let (width, directions, is_split) = codes::fork::parts(code);
    let seeds = Seeds { start: seeds.expose_provenance(), width, directions };
    // SAFETY: the engine wrote the sweeps for the record, and passes on the patches' table.
    unsafe {
        let (top, fork) = if to - from < 2 || threads < 2 && seeds.start == 0 {
            (forward(record, from, to, context, top), ptr::null_mut())
        } else {
            let (parent, count) = (Lane::of(context), threads.min(to - from));
            let queue = Queue::new(from..to, count);
            let tasks = Tasks { forward, reverse, record, queue, seeds };
            prepare(parent, count, is_split);
            (top, tasks.run(parent, count, Pool::hold(&*pool)))
        };
        if reverse.is_none() {
            return top;
        }
        let slot = (*context).tape.reserve(top, size_of::<u64>());
        slot.cast::<*mut Fork>().write_unaligned(fork);
        slot.add(size_of::<u64>())
    }
}

/// Gives a context at least `count` lanes.
///
/// # Safety
///
/// No other thread may be using the lane.
unsafe fn prepare(parent: *mut Lane, count: usize, is_split: bool) {
    // SAFETY: the caller's promise. The new context is no one else's.
    unsafe {
        (*parent).twins.sort();
        while (*parent).children.len() < count {
            let child = match (*parent).parent.is_null() && !is_split {
                true => Child::Kept(Running::begin()),
                false => Child::Fresh(Box::into_raw(Context::new())),
            };
            (*Lane::of(child.context())).parent = parent;
            push(&mut (*parent).children, child);
        }
    }
}

impl Tasks {
    /// Gives what the reverse sweep needs, if there is one.
    ///
    /// # Safety
    ///
    /// The parent must be this thread's, and have `count` lanes.
    unsafe fn run(&self, parent: *mut Lane, count: usize, pool: Pool) -> *mut Fork {
        let mut trails = Vec::from_iter((0..count).map(|_| Trail::default()));
        let all = trails.as_mut_ptr();
        // SAFETY: each job has a lane and a trail to itself, and only reads the parent.
        unsafe {
            let lane = |number: usize| Lane::of((&(*parent).children)[number].context());
            let job = |number: usize| self.drive(number, lane(number), &mut *all.add(number));
            let nanoseconds = timed(|| pool.run(count, &job));
            for (number, trail) in trails.iter().enumerate() {
                hand_up(&mut *lane(number), trail, parent);
            }
            if self.reverse.is_none() {
                return ptr::null_mut();
            }
            let copied = copies::plan(&mut trails);
            let is_parallel =
                copied.is_some_and(|it| it <= nanoseconds.saturating_mul(SCAN_RATE).max(SMALL));
            let fork = Box::into_raw(boxed(Fork { pool, trails, is_parallel, seeds: self.seeds }));
            push(&mut (*parent).forks, fork);
            fork
        }
    }

    /// Runs tasks in one lane until none is left.
    ///
    /// # Safety
    ///
    /// The lane must be this thread's.
    unsafe fn drive(&self, number: usize, lane: *mut Lane, trail: &mut Trail) {
        // SAFETY: the caller's promise. No reference to the lane lasts while a task runs.
        unsafe {
            let (context, mut produced) = ((*lane).context, 0);
            // A twin of an earlier fork may be shared by now.
            (*context).forget_spare_twins();
            for task in self.queue.of(number) {
                let (mark, before) = ((*context).mark(), (*lane).taped);
                let top = (self.forward)(
                    self.record,
                    task,
                    task + 1,
                    context,
                    (*context).tape.bottom.wrapping_add(before),
                );
                let after = top.addr().wrapping_sub((*context).tape.bottom.addr());
                produced += after.wrapping_sub(before);
                let reaches = trail.reaches.len();
                (*lane).touches.end_task(trail.tasks, &mut trail.reaches);
                // Reversing at once needs a copy of all that is read, which must not outweigh the tape.
                let is_worth_it =
                    || (*lane).touches.read().map(|it| it.span.bytes()).sum::<usize>() <= produced;
                match self.reverse {
                    Some(reverse)
                        if self.seeds.start != 0 && produced >= SMALL && is_worth_it() =>
                    {
                        self.hurry(lane, task, reverse, top);
                        (*context).release(mark);
                        trail.reaches.truncate(reaches);
                        push(&mut trail.hurried, task);
                    }
                    _ => ((*lane).taped, trail.tasks) = (after, trail.tasks + 1),
                }
            }
            trail.taped = (*lane).taped;
            (trail.touches, trail.debts) =
                (mem::take(&mut (*lane).touches), mem::take(&mut (*lane).debts));
        }
    }

    /// Reverses the task that has just run, as if the sum's adjoint were one.
    ///
    /// # Safety
    ///
    /// As for `drive`, and the task must have left the tape at `top`.
    unsafe fn hurry(&self, lane: *mut Lane, task: usize, reverse: Reverse, top: *mut u8) {
        // SAFETY: the caller's promise. The task has its seeds to itself.
        unsafe {
            for touch in (*lane).touches.read().filter(|it| it.gains.is_empty()) {
                touch.gains = filled(touch.span.bytes().div_ceil(size_of::<u64>()), 0);
                touch.shift =
                    touch.gains.as_mut_ptr().expose_provenance().wrapping_sub(touch.span.start);
            }
            self.seeds.of(task).for_each(|seed| floats::set(seed, self.seeds.width, 1.0));
            reverse((*lane).context, top);
            self.seeds.of(task).for_each(|seed| floats::set(seed, self.seeds.width, 0.0));
            (*lane).twins = Twins::default();
        }
    }
}

/// The nanoseconds that `work` takes, or a very long time if there is no clock.
fn timed(work: impl FnOnce()) -> usize {
    #[cfg(feature = "std")]
    let start = std::time::Instant::now();
    work();
    #[cfg(feature = "std")]
    return start.elapsed().as_nanos().try_into().unwrap_or(usize::MAX);
    #[cfg(not(feature = "std"))]
    return usize::MAX;
}

/// Makes what a lane has done its parent's doing.
///
/// # Safety
///
/// Both must be this thread's.
unsafe fn hand_up(lane: &mut Lane, trail: &Trail, parent: *mut Lane) {
    // SAFETY: the caller's promise.
    unsafe {
        let context = (*parent).context;
        lane.twins.hand_to(&mut (*parent).twins);
        (*context).twins.absorb(&mut (*lane.context).twins);
        lane.freed.drain(..).for_each(|twin| access::free_twin(context, twin));
        if let Some(parent) = Lane::running(context) {
            for touch in &trail.touches.all {
                touch.read.inspect(|it| parent.note_read(it.width, it.start, it.end));
                if touch.is_written {
                    parent.note_write(touch.span.width, touch.span.start);
                }
            }
        }
    }
}
