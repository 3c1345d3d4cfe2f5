use crate::__autodiff::threads::{in_f64, unseen};
use crate::__tasks::place;

impl ThreadPool {
    /// Executes `op` within the thread pool.
    pub fn install<OP, R>(&self, op: OP) -> R
    where
        OP: FnOnce() -> R + Send,
        R: Send,
    {
        if in_f64().is_none() {
            let _visit = place::Visit::nowhere();
            return self.plain_install(op);
        }
        let _visit = place::Visit::pool(Arc::as_ptr(&self.registry));
        op()
    }

    /// The index of the current thread, if it is a worker of this pool.
    pub fn current_thread_index(&self) -> Option<usize> {
        let is_installed = move || place::current().installed == Arc::as_ptr(&self.registry);
        unseen(move || self.plain_current_thread_index().or_else(|| is_installed().then_some(0)))
    }
}

/// The index of the current thread, if it is a worker.
pub fn current_thread_index() -> Option<usize> {
    // A task of a derivative that runs on its caller's thread takes the first worker's place.
    unseen(|| match place::installed() {
        Some(registry) => Some(registry.current_thread().map_or(0, WorkerThread::index)),
        None => plain_current_thread_index().or((place::current().threads > 0).then_some(0)),
    })
}
