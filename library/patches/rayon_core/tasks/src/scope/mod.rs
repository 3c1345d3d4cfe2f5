use crate::__autodiff::threads::in_f64;
use crate::__tasks::deferred::{Completed, Deferring};
use crate::__tasks::place::{threads, Visit};

impl Completed for Scope<'_> {
    fn complete(&self) {
        // SAFETY: the worker is this thread.
        self.base.complete(unsafe { WorkerThread::current().as_ref() }, || ())
    }
}

/// Creates a "fork-join" scope, and invokes the closure with a reference to it.
pub fn scope<'scope, OP, R>(op: OP) -> R
where
    OP: FnOnce(&Scope<'scope>) -> R + Send,
    R: Send,
{
    if in_f64().is_none() {
        return plain_scope(op);
    }
    let _visit = Visit::task(threads());
    do_in_place_scope(None, op)
}

pub(crate) fn do_in_place_scope<'scope, OP, R>(registry: Option<&Arc<Registry>>, op: OP) -> R
where
    OP: FnOnce(&Scope<'scope>) -> R,
{
    if in_f64().is_none() {
        return plain_do_in_place_scope(registry, op);
    }
    let _visit = registry.map(|it| Visit::pool(Arc::as_ptr(it)));
    // SAFETY: the worker is this thread.
    let make =
        || Scope::new(unsafe { WorkerThread::current().as_ref() }, Some(&Registry::current()));
    Deferring::run(make, op)
}

impl<'scope> Scope<'scope> {
    /// Spawns a job into the scope.
    pub fn spawn<BODY>(&self, body: BODY)
    where
        BODY: FnOnce(&Scope<'scope>) + Send + 'scope,
    {
        match in_f64() {
            // SAFETY: the body outlives the scope.
            Some(rules) => unsafe { Deferring::spawn(rules, self, move || body(self)) },
            None => self.plain_spawn(body),
        }
    }
}

impl Completed for ScopeFifo<'_> {
    fn complete(&self) {
        // SAFETY: the worker is this thread.
        self.base.complete(unsafe { WorkerThread::current().as_ref() }, || ())
    }
}

/// Creates a "fork-join" scope, and invokes the closure with a reference to it.
pub fn scope_fifo<'scope, OP, R>(op: OP) -> R
where
    OP: FnOnce(&ScopeFifo<'scope>) -> R + Send,
    R: Send,
{
    if in_f64().is_none() {
        return plain_scope_fifo(op);
    }
    let _visit = Visit::task(threads());
    do_in_place_scope_fifo(None, op)
}

pub(crate) fn do_in_place_scope_fifo<'scope, OP, R>(registry: Option<&Arc<Registry>>, op: OP) -> R
where
    OP: FnOnce(&ScopeFifo<'scope>) -> R,
{
    if in_f64().is_none() {
        return plain_do_in_place_scope_fifo(registry, op);
    }
    let _visit = registry.map(|it| Visit::pool(Arc::as_ptr(it)));
    // SAFETY: the worker is this thread.
    let make =
        || ScopeFifo::new(unsafe { WorkerThread::current().as_ref() }, Some(&Registry::current()));
    Deferring::run(make, op)
}

impl<'scope> ScopeFifo<'scope> {
    /// Spawns a job into the scope.
    pub fn spawn_fifo<BODY>(&self, body: BODY)
    where
        BODY: FnOnce(&ScopeFifo<'scope>) + Send + 'scope,
    {
        match in_f64() {
            // SAFETY: the body outlives the scope.
            Some(rules) => unsafe { Deferring::spawn(rules, self, move || body(self)) },
            None => self.plain_spawn_fifo(body),
        }
    }
}
