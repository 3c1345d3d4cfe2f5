/// Inside a derivative, a task that nothing waits for is a thread of std's.
fn on_a_thread(func: impl FnOnce() + Send + 'static) {
    std::thread::spawn(move || {
        let _visit = crate::__tasks::place::Visit::task(1);
        func()
    });
}

pub(super) unsafe fn spawn_in<F>(func: F, registry: &Arc<Registry>)
where
    F: FnOnce() + Send + 'static,
{
    match crate::__autodiff::threads::in_f64() {
        Some(_) => on_a_thread(func),
        None => plain_spawn_in(func, registry),
    }
}

pub(super) unsafe fn spawn_fifo_in<F>(func: F, registry: &Arc<Registry>)
where
    F: FnOnce() + Send + 'static,
{
    match crate::__autodiff::threads::in_f64() {
        Some(_) => on_a_thread(func),
        None => plain_spawn_fifo_in(func, registry),
    }
}
