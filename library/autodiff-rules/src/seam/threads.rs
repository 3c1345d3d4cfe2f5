//! The tasks of a thread pool.
//!
//! The engine knows `run_tasks` and `run_unseen` by their names, and keeps them as calls.

use core::marker::PhantomData;
use core::mem::{ManuallyDrop, MaybeUninit};

type Launch = unsafe fn(*mut u8);

#[repr(C)]
pub struct Rules<T> {
    /// `(task, defer, start)`: calls `start(task)` if a part of the derivative may wait for another,
    /// and else `defer(task)`.
    pub defer_or_start: unsafe fn(*mut u8, Launch, Launch),
    pub float: PhantomData<T>,
}

seam!();

/// How the runtime uses the pool. Its own copy of this must agree.
#[repr(C)]
pub struct Pool {
    /// Gives a handle of the pool that the caller's tasks belong to.
    pub hold: extern "C-unwind" fn() -> *const u8,
    /// `(handle, count, job, data)`: runs `job(data, number)` for each number below `count`.
    pub run: unsafe extern "C-unwind" fn(*const u8, usize, Job, *const u8),
    pub release: unsafe extern "C-unwind" fn(*const u8),
}

pub type Job = unsafe extern "C-unwind" fn(*const u8, usize);

/// Puts `task(number)` in `results`, for each number from `from` to `to`.
///
/// The derivative may run them on `threads` threads of the pool. `summed` says that the results are
/// floats, of which nothing but the sum is used.
///
/// # Safety
///
/// There must be room for the results, and `task` must be safe to call from many threads at once.
#[inline(never)]
pub unsafe fn run_tasks<F: Fn(usize) -> R, R>(
    task: &F,
    results: *mut R,
    from: usize,
    to: usize,
    _pool: &'static Pool,
    _threads: usize,
    _summed: usize,
) {
    for number in from..to {
        // SAFETY: the caller's promise.
        unsafe { results.add(number).write(task(number)) };
    }
}

#[inline(never)]
unsafe fn run_unseen<F: FnOnce() -> R, R>(work: *const F, result: *mut R) {
    // SAFETY: `unseen` gives up the closure, and has room for the result.
    unsafe { result.write(work.read()()) }
}

/// Runs the pool's own bookkeeping where the engine does not read it. It must touch no float.
#[inline(always)]
pub fn unseen<F: FnOnce() -> R, R>(work: F) -> R {
    let (work, mut result) = (ManuallyDrop::new(work), MaybeUninit::uninit());
    // SAFETY: the closure is not used again, and the call writes the result.
    unsafe {
        run_unseen::<F, R>(&*work, result.as_mut_ptr());
        result.assume_init()
    }
}
