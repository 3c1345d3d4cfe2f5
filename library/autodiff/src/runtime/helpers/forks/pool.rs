//! The thread pool that the tasks belong to, as the patches of its crate describe it.

type Job = unsafe extern "C-unwind" fn(*const u8, usize);

/// As `Pool` in the seam of `autodiff-rules`.
#[repr(C)]
pub struct Table {
    hold: extern "C-unwind" fn() -> *const u8,
    run: unsafe extern "C-unwind" fn(*const u8, usize, Job, *const u8),
    release: unsafe extern "C-unwind" fn(*const u8),
}

pub struct Pool {
    table: &'static Table,
    handle: *const u8,
}

impl Pool {
    /// The one that is in use just now.
    pub fn hold(table: &'static Table) -> Pool {
        Pool { table, handle: (table.hold)() }
    }

    /// Runs `job` for each number below `count`, and passes a panic on once all have ended.
    ///
    /// # Safety
    ///
    /// The calls must be safe to make at once, on any threads.
    pub unsafe fn run(&self, count: usize, job: &dyn Fn(usize)) {
        match count {
            0 | 1 => (0..count).for_each(job),
            // SAFETY: the caller's promise.
            _ => unsafe { self.hand_over(count, job) },
        }
    }

    /// Runs `work` on one of the pool's threads, from where its runs need wake no one.
    ///
    /// # Safety
    ///
    /// It must be safe to call on any thread.
    pub unsafe fn enter(&self, work: &dyn Fn()) {
        // SAFETY: the caller's promise.
        unsafe { self.hand_over(1, &|_| work()) }
    }

    unsafe fn hand_over(&self, count: usize, job: &dyn Fn(usize)) {
        unsafe extern "C-unwind" fn call(job: *const u8, number: usize) {
            // SAFETY: this is the pointer below.
            unsafe { (*job.cast::<&dyn Fn(usize)>())(number) }
        }
        // SAFETY: the handle is held, and the caller vouches for the job.
        unsafe { (self.table.run)(self.handle, count, call, (&raw const job).cast()) }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // SAFETY: `hold` gave the handle.
        unsafe { (self.table.release)(self.handle) }
    }
}
