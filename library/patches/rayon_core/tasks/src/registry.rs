use crate::__autodiff::threads::unseen;
use crate::__tasks::place;

impl ThreadBuilder {
    /// Executes the main loop for this thread, until the pool is dropped.
    // A thread whose closure is not known could otherwise be a worker, and run any job of the program.
    pub fn run(self) {
        unseen(move || self.plain_run())
    }
}

impl Registry {
    pub(super) fn current() -> Arc<Registry> {
        unseen(|| match place::installed() {
            // SAFETY: every registry lives in an `Arc`.
            Some(registry) => unsafe {
                Arc::increment_strong_count(registry);
                Arc::from_raw(registry)
            },
            None => Self::plain_current(),
        })
    }

    pub(super) fn current_num_threads() -> usize {
        unseen(|| {
            place::installed().map_or_else(Self::plain_current_num_threads, Self::num_threads)
        })
    }

    pub(super) fn terminate(&self) {
        unseen(move || self.plain_terminate())
    }

    /// As `increment_terminate_count`, unless the pool has ended. Says whether it has not.
    pub(super) fn keep_alive(&self) -> bool {
        let more = |count| if count == 0 { None } else { Some(count + 1) };
        self.terminate_count.fetch_update(Ordering::AcqRel, Ordering::Acquire, more).is_ok()
    }
}

pub(super) fn in_worker<OP, R>(op: OP) -> R
where
    OP: FnOnce(&WorkerThread, bool) -> R + Send,
    R: Send,
{
    let Some(registry) = place::installed() else { return plain_in_worker(op) };
    let _visit = place::Visit::nowhere();
    registry.in_worker(op)
}
