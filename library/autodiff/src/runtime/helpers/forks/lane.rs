//! What a context has to do with tasks: as the lane of some, and as the parent of other lanes.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ptr;

use super::ledger::{Copy, Reach, Touches, Twins};
use super::pool::Pool;
use crate::runtime::boxed;
use crate::runtime::context::Context;
use crate::runtime::helpers::calls::Running;

/// The adjoints for tickets of the call, by width, ticket and direction.
pub type Debts = BTreeMap<(usize, u64, usize), f64>;

pub struct Lane {
    pub context: *mut Context,
    /// Null for the context of the call itself. It waits, and changes nothing, while this one runs.
    pub parent: *mut Lane,
    pub twins: Twins,
    /// Those of its parents' twins that its tasks have touched, in the current fork.
    pub touches: Touches,
    pub debts: Debts,
    /// Twins of its parents' that its tasks have freed.
    pub freed: Vec<*mut u8>,
    /// The bytes on its tape, between forks.
    pub taped: usize,
    /// Zeros for its copies of shared twins, and how many bytes.
    pub spare: (*mut u8, usize),
    pub children: Vec<Child>,
    pub forks: Vec<*mut Fork>,
}

/// The context of a lane. One that is `Kept` goes back to the thread that called the derivative.
pub enum Child {
    Kept(Running),
    Fresh(*mut Context),
}

impl Child {
    pub fn context(&self) -> *mut Context {
        let (Child::Kept(Running(context)) | Child::Fresh(context)) = self;
        *context
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if let Child::Fresh(context) = *self {
            // SAFETY: it was leaked from a box, and no task is running.
            drop(unsafe { Box::from_raw(context) });
        }
    }
}

/// What the reverse sweep needs of one fork.
pub struct Fork {
    pub pool: Pool,
    pub trails: Vec<Trail>,
    /// Whether the lanes can run side by side again.
    pub is_parallel: bool,
    pub seeds: Seeds,
}

/// The adjoints of results that are only summed.
#[derive(Clone, Copy)]
pub struct Seeds {
    /// Zero if there are none.
    pub start: usize,
    pub width: usize,
    pub directions: usize,
}

impl Seeds {
    /// The address of each direction of a task's.
    pub fn of(self, task: usize) -> impl Iterator<Item = usize> {
        (0..self.directions).map(move |at| self.start + (task * self.directions + at) * self.width)
    }
}

/// What one lane did in a fork.
#[derive(Default)]
pub struct Trail {
    /// The bytes on its tape afterwards, and how many tasks those stand for.
    pub taped: usize,
    pub tasks: usize,
    pub touches: Touches,
    /// What the tasks on its tape have read, in their order.
    pub reaches: Vec<Reach>,
    pub copies: Vec<Copy>,
    /// The tasks that were reversed at once, and what they owe to tickets for a seed of one.
    pub hurried: Vec<usize>,
    pub debts: Debts,
}

impl Lane {
    /// That of a context, which gets one if it has none.
    ///
    /// # Safety
    ///
    /// No other thread may be using the context.
    pub unsafe fn of(context: *mut Context) -> *mut Lane {
        unsafe extern "C-unwind" fn discard(lane: *mut u8, _: u16, _: f32) {
            // SAFETY: this is the box below, and the call has ended.
            drop(unsafe { Box::from_raw(lane.cast::<Lane>()) });
        }
        // SAFETY: the caller's promise. `discard` takes the box.
        unsafe {
            if (*context).lane.is_null() {
                let (twins, touches, debts, freed, taped, children, forks) = Default::default();
                let (parent, spare) = (ptr::null_mut(), (ptr::null_mut(), 0));
                let lane = Lane {
                    context,
                    parent,
                    twins,
                    touches,
                    debts,
                    freed,
                    taped,
                    spare,
                    children,
                    forks,
                };
                (*context).lane = Box::into_raw(boxed(lane)).cast();
                (*context).keep(discard, (*context).lane);
            }
            (*context).lane.cast()
        }
    }

    /// That of a context which runs tasks beside others.
    ///
    /// # Safety
    ///
    /// The context must be this thread's, and the result its only way to the lane meanwhile.
    #[inline]
    pub unsafe fn running<'a>(context: *mut Context) -> Option<&'a mut Lane> {
        // SAFETY: the caller's promise.
        unsafe { (*context).lane.cast::<Lane>().as_mut().filter(|it| !it.parent.is_null()) }
    }

    /// Notes that a task reads from `start` to `end`, if that lies in a twin of the lane's parents.
    #[inline]
    pub fn note_read(&mut self, width: usize, start: usize, end: usize) {
        if start < end
            && let Some(at) = self.touch(width, start)
        {
            self.touches.note_read(at, start, end);
        }
    }

    /// Notes that it writes to such a twin.
    #[inline]
    pub fn note_write(&mut self, width: usize, anchor: usize) {
        if let Some(at) = self.touch(width, anchor) {
            self.touches.all[at].is_written = true;
        }
    }

    #[inline]
    fn touch(&mut self, width: usize, anchor: usize) -> Option<usize> {
        let found = self.touches.position(width, anchor);
        found.ok().or_else(|| self.first_touch(width, anchor, found.err()?))
    }

    #[inline(never)]
    fn first_touch(&mut self, width: usize, anchor: usize, at: usize) -> Option<usize> {
        // SAFETY: the parents change nothing while this lane runs.
        let mut parents = core::iter::successors(unsafe { self.parent.as_ref() }, |it| unsafe {
            it.parent.as_ref()
        });
        let span = parents.find_map(|it| it.twins.find(width, anchor))?;
        self.touches.insert(at, span);
        Some(at)
    }

    #[inline]
    pub fn shift(&mut self, width: usize, anchor: usize) -> usize {
        self.touches.position(width, anchor).map_or(0, |at| self.touches.all[at].shift)
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        // SAFETY: `fork` leaked these boxes.
        self.forks.drain(..).for_each(|fork| drop(unsafe { Box::from_raw(fork) }));
        // The next call then gets each context for the same lane, with the room that it needed.
        while self.children.pop().is_some() {}
    }
}
