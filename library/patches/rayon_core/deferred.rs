// A scope inside a derivative, whose tasks run side by side once its body has returned.
//
// If they may wait for each other, or the body for them, each gets a thread of std's instead.

use std::mem::ManuallyDrop;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::thread::{Builder, JoinHandle};

use super::tasks::Slots;
use crate::__autodiff::threads::{unseen, Rules};

type Task = Box<dyn FnOnce() + Send>;

struct Node {
    task: Option<Task>,
    next: *mut Node,
}

/// The tasks that have not run yet, the latest first.
#[derive(Default)]
struct Queue(AtomicPtr<Node>);

impl Queue {
    fn push(&self, task: Task) {
        let node = Box::into_raw(Box::new(Node { task: Some(task), next: null_mut() }));
        // SAFETY: nothing reads the list until every task that adds to it has ended.
        unsafe { (*node).next = self.0.swap(node, Relaxed) };
    }

    fn take_all(&self) -> Vec<Option<Task>> {
        let (mut tasks, mut next) = (Vec::new(), self.0.swap(null_mut(), Relaxed));
        while !next.is_null() {
            // SAFETY: `push` leaked the box.
            let node = *unsafe { Box::from_raw(next) };
            tasks.push(node.task);
            next = node.next;
        }
        tasks
    }
}

/// The addresses of the scopes that have a queue.
static OPEN: Mutex<Vec<usize>> = Mutex::new(Vec::new());

fn with_open<R>(work: impl FnOnce(&mut Vec<usize>) -> R) -> R {
    work(&mut OPEN.lock().unwrap_or_else(PoisonError::into_inner))
}

/// A real scope, so that code which needs no derivative can use it as it is.
#[repr(C)]
pub(crate) struct Deferring<S: Completed> {
    scope: ManuallyDrop<S>,
    queue: Queue,
}

pub(crate) trait Completed {
    /// Waits for the tasks that were spawned as usual.
    fn complete(&self);
}

impl<S: Completed> Deferring<S> {
    #[inline]
    pub(crate) fn run<R>(make: impl FnOnce() -> S, body: impl FnOnce(&S) -> R) -> R {
        // Without the box it may be made in place, and the engine would doubt what the queue holds.
        let scope = *unseen(|| Box::new(ManuallyDrop::new(make())));
        let whole = Deferring { scope, queue: Queue::default() };
        let on_panic = Draining(&whole.queue);
        let address = &whole as *const Self as usize;
        unseen(move || with_open(|open| open.push(address)));
        // SAFETY: the scope is the first field. Its pointer must also lead to the queue.
        let result = body(unsafe { &*(&whole as *const Self).cast() });
        loop {
            let mut tasks = whole.queue.take_all();
            let (count, all) = (tasks.len(), tasks.as_mut_ptr());
            if count == 0 {
                std::mem::forget(on_panic);
                return result;
            }
            // SAFETY: each task takes its own entry, which is `Send`.
            unsafe {
                Slots::of_tasks(count, false, move |at| {
                    (*all.add(count - 1 - at)).take().map_or((), |it| it())
                })
            };
        }
    }

    /// # Safety
    ///
    /// All that the task borrows must outlive the scope.
    #[inline]
    pub(crate) unsafe fn spawn(rules: &Rules<f64>, scope: &S, task: impl FnOnce() + Send) {
        let address = scope as *const S as usize;
        // The end of a scope that was made outside the derivative would be too late.
        if !unseen(move || with_open(|open| open.contains(&address))) {
            return task();
        }
        let task: Box<dyn FnOnce() + Send + '_> = Box::new(task);
        let queue = &(*(scope as *const S).cast::<Self>()).queue;
        let mut spawned: Spawned<'_> = (queue, Some(std::mem::transmute(task)));
        (rules.defer_or_start)((&mut spawned as *mut Spawned<'_>).cast(), defer, start);
    }
}

impl<S: Completed> Drop for Deferring<S> {
    #[inline]
    fn drop(&mut self) {
        let scope = &mut *self.scope as *mut S;
        // SAFETY: the scope is not used again.
        unseen(move || unsafe {
            with_open(|open| open.retain(|&it| it != scope as usize));
            let _dropped = DropInPlace(scope);
            (*scope).complete();
        })
    }
}

/// On the way to a return, the engine would take its loop for waiting.
struct Draining<'a>(&'a Queue);

impl Drop for Draining<'_> {
    fn drop(&mut self) {
        // Dropping a task joins its thread, which may have spawned more.
        while !self.0.take_all().is_empty() {}
    }
}

struct DropInPlace<S>(*mut S);

impl<S> Drop for DropInPlace<S> {
    fn drop(&mut self) {
        // SAFETY: as above.
        unsafe { self.0.drop_in_place() }
    }
}

type Spawned<'a> = (&'a Queue, Option<Task>);

unsafe fn defer(spawned: *mut u8) {
    let (queue, task) = &mut *spawned.cast::<Spawned<'_>>();
    task.take().map_or((), |task| queue.push(task));
}

unsafe fn start(spawned: *mut u8) {
    struct Joined(Option<JoinHandle<()>>);
    impl Drop for Joined {
        fn drop(&mut self) {
            match self.0.take().map(JoinHandle::join) {
                Some(Err(panic)) if !std::thread::panicking() => std::panic::resume_unwind(panic),
                _ => {}
            }
        }
    }
    let (queue, task) = &mut *spawned.cast::<Spawned<'_>>();
    let Some(task) = task.take() else { return };
    let thread = Builder::new().spawn(move || {
        let _visit = super::place::Visit::task(1);
        task()
    });
    let thread = Joined(Some(thread.expect("failed to spawn thread")));
    queue.push(Box::new(move || drop(thread)));
}
