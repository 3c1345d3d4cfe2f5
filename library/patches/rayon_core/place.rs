// Where a task of a derivative is meant to run, since it may run on the caller's thread instead.

use std::cell::Cell;
use std::ptr;
use std::sync::Arc;

use crate::__autodiff::threads::{unseen, Job, Pool};
use crate::registry::Registry;

#[derive(Clone, Copy)]
pub(crate) struct Place {
    /// The pool that was installed, or null.
    pub(crate) installed: *const Registry,
    /// How many threads this task may use for tasks of its own, or zero outside all tasks.
    pub(crate) threads: usize,
    is_in_task: bool,
}

const NOWHERE: Place = Place { installed: ptr::null(), threads: 0, is_in_task: false };

thread_local!(static PLACE: Cell<Place> = const { Cell::new(NOWHERE) });

#[inline]
pub(crate) fn current() -> Place {
    PLACE.with(Cell::get)
}

#[inline]
pub(crate) fn installed<'a>() -> Option<&'a Registry> {
    // SAFETY: `install` borrows the pool for as long as it is here.
    unsafe { current().installed.as_ref() }
}

/// How many threads the next tasks may use.
#[inline]
pub fn threads() -> usize {
    unseen(|| match current().threads {
        0 => Registry::current_num_threads(),
        share => share,
    })
}

/// Whether this is one task of several, rather than all that a pool has to do.
#[inline]
pub fn is_in_task() -> bool {
    unseen(|| current().is_in_task)
}

/// Puts back the place from before, when it is dropped.
pub(crate) struct Visit(Place);

impl Visit {
    /// Enters a task that may use so many threads.
    #[inline]
    pub(crate) fn task(threads: usize) -> Visit {
        unseen(move || {
            Visit(PLACE.with(|it| it.replace(Place { threads, is_in_task: true, ..it.get() })))
        })
    }

    #[inline]
    pub(crate) fn pool(installed: *const Registry) -> Visit {
        // SAFETY: the caller borrows the pool.
        let place =
            move || Place { installed, threads: unsafe { (*installed).num_threads() }, ..NOWHERE };
        unseen(move || Visit(PLACE.with(|it| it.replace(place()))))
    }

    /// Leaves every task, before this thread waits and so may run strangers' work.
    pub(crate) fn nowhere() -> Visit {
        Visit(PLACE.with(|it| it.replace(NOWHERE)))
    }
}

impl Drop for Visit {
    #[inline]
    fn drop(&mut self) {
        let before = self.0;
        unseen(move || PLACE.with(|it| it.set(before)))
    }
}

pub(crate) const POOL: Pool = Pool { hold, run, release };

extern "C-unwind" fn hold() -> *const u8 {
    Arc::into_raw(Registry::current()).cast()
}

unsafe extern "C-unwind" fn release(handle: *const u8) {
    drop(Arc::from_raw(handle.cast::<Registry>()));
}

unsafe extern "C-unwind" fn run(handle: *const u8, count: usize, job: Job, data: *const u8) {
    fn split(from: usize, to: usize, job: &(dyn Fn(usize) + Sync)) {
        let middle = (from + to) / 2;
        if to - from == 1 {
            return job(from);
        }
        crate::join::plain_join_context(|_| split(from, middle, job), |_| split(middle, to, job));
    }
    struct Alive<'a>(&'a Registry);
    impl Drop for Alive<'_> {
        fn drop(&mut self) {
            self.0.terminate();
        }
    }

    let (registry, data, _visit) = (&*handle.cast::<Registry>(), data as usize, Visit::nowhere());
    let job = move |number| job(data as *const u8, number);
    // A pool that the function made for itself has ended before the reverse sweep.
    match registry.keep_alive() {
        true => Alive(registry).0.in_worker(|_, _| split(0, count, &job)),
        false => split(0, count, &job),
    }
}
