//! Decides whose turn it is. It knows nothing of derivatives, so that an enclosing one has no work here.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::any::Any;
use core::time::Duration;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::system::current;

/// Threads whose numbers differ by this much wake each other in vain.
const BELLS: usize = 32;

pub type Panic = Box<dyn Any + Send>;

#[derive(Default)]
struct State {
    /// In the forward sweep, the number in the queue that may run. In the reverse sweep, the seat.
    served: usize,
    issued: usize,
    /// The thread that has its turn in the forward sweep, or zero.
    holder: usize,
    /// The seats of the threads that have not ended, each with what to say if it never does.
    running: Vec<(usize, &'static str)>,
    /// The first panic that ended a thread.
    panic: Option<Panic>,
    /// Whether a panic has stopped the reverse sweep.
    is_broken: bool,
    is_reversing: bool,
    /// Whether a thread has been waited for in vain.
    is_outlived: bool,
}

#[derive(Default)]
pub struct Baton {
    state: Mutex<State>,
    bells: [Condvar; BELLS],
    all_ended: Condvar,
}

impl Baton {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline(never)]
    fn wait_for<'a>(
        &self,
        number: usize,
        mut state: MutexGuard<'a, State>,
    ) -> MutexGuard<'a, State> {
        while state.served != number && !state.is_broken {
            state = self.bells[number % BELLS].wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        state
    }

    /// Queues for a turn.
    #[inline(never)]
    pub fn take(&self) {
        let mut state = self.lock();
        state.issued += 1;
        self.wait_for(state.issued - 1, state).holder = current();
    }

    /// Lets the next in the queue run, if it is this thread's turn.
    #[inline(never)]
    pub fn give_up(&self) {
        let mut state = self.lock();
        if state.holder == current() {
            (state.holder, state.served) = (0, state.served + 1);
            if state.served != state.issued {
                self.bells[state.served % BELLS].notify_all();
            }
        }
    }

    /// In the reverse sweep, lets a seat run.
    #[inline(never)]
    pub fn hand_to(&self, seat: usize) {
        self.lock().served = seat;
        self.bells[seat % BELLS].notify_all();
    }

    /// Waits for that. Says whether it came, and not a panic.
    #[inline(never)]
    pub fn receive(&self, seat: usize) -> bool {
        !self.wait_for(seat, self.lock()).is_broken
    }

    /// Has every thread of the reverse sweep give up.
    #[inline(never)]
    pub fn break_off(&self) {
        self.lock().is_broken = true;
        self.bells.iter().for_each(Condvar::notify_all);
    }

    /// Readies it for a reverse sweep, which starts with the first seat.
    #[inline(never)]
    pub fn turn_back(&self) {
        *self.lock() = State { is_reversing: true, ..State::default() };
    }

    #[inline(never)]
    pub fn begin(&self, seat: usize, if_endless: &'static str) {
        self.lock().running.push((seat, if_endless));
    }

    #[inline(never)]
    pub fn end(&self, seat: usize, panic: Option<Panic>) {
        let mut state = self.lock();
        state.running.retain(|it| it.0 != seat);
        state.panic = state.panic.take().or(panic);
        if state.running.is_empty() {
            self.all_ended.notify_all();
        }
    }

    /// Waits until the other threads have ended. Gives the text of one that has not, in that time.
    #[inline(never)]
    pub fn outlast(&self, patience: Duration) -> Option<&'static str> {
        let is_early = |state: &mut State| !state.running.is_empty();
        let waited = self.all_ended.wait_timeout_while(self.lock(), patience, is_early);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner).0;
        state.is_outlived = !state.running.is_empty();
        state.running.first().map(|it| it.1)
    }

    /// Ends the caller's part, perhaps after a panic. Says whether the other threads have ended too.
    #[inline(never)]
    pub fn stop(&self, patience: Duration) -> bool {
        self.give_up();
        let State { is_reversing, is_outlived, .. } = *self.lock();
        if is_reversing {
            self.break_off();
        }
        !is_outlived && self.outlast(if is_reversing { Duration::MAX } else { patience }).is_none()
    }

    /// Goes on with the panic that ended a thread, if there was one.
    #[inline(never)]
    pub fn pass_panic_on(&self) {
        let panic = self.lock().panic.take();
        if let Some(panic) = panic {
            std::panic::resume_unwind(panic);
        }
    }
}
