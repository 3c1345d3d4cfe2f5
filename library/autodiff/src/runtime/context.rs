//! The memory of one running derivative.

use alloc::alloc::{Layout, dealloc};
use alloc::boxed::Box;
use alloc::vec::Vec;

use autodiff_abi::markers::Discard;

use super::arena::{self, Arena};
use super::cells::Cells;
use super::graph::Graph;
use super::journal::Journal;
use super::pages::Pages;
use super::pool::Pool;
use super::shares::Shares;
use super::spans::Spans;
use super::tape::Tape;
use super::tickets::{self, Tickets};
use super::trace::Trace;
use super::twins::Twins;
use super::visits::Visits;
use super::watch::Watch;
use super::{boxed, push};

#[repr(C)]
pub(super) struct Context {
    /// First, where generated code looks for it.
    pub tape: Tape,
    pub arena: Arena,
    /// The twins that hold adjoints.
    pub derivatives: Arena,
    /// The twins of each arena that can be used again.
    pub pools: [Pool; 2],
    pub journal: Journal,
    pub watch: Watch,
    pub cells: Cells,
    pub twins: Twins,
    pub pages: Pages,
    pub spans: Spans,
    pub shares: Shares,
    /// What was held before each eager loop that is running, by its depth.
    pub rounds: Vec<Mark>,
    pub tickets: Tickets,
    /// The message of the last edit that spoiled a shadow.
    pub spoiled: Option<&'static str>,
    /// Why the call must end in a panic. One raised on the spot would leave the user's locks held.
    pub refusal: Option<&'static str>,
    /// The first derivative that an operation found not to exist.
    pub undefined: Option<Undefined>,
    /// Where a traced derivative notes what it meets, or null.
    pub trace: *mut Trace,
    /// What a structural derivative fills, or null.
    pub graph: *mut Graph,
    /// Leads to what the derivative's exchanges share, which is among the kept records. Or null.
    pub ledgers: *mut u8,
    /// Whether a shadow has been left where other threads can reach its primal.
    pub has_published: bool,
    pub expects_answer: bool,
    pub visits: Visits,
    /// How many adjoints the reversal of untyped copies has lost, and the message if it is any.
    pub merged: (isize, &'static str),
    /// The threads that take turns with this context, or null.
    pub crew: *mut u8,
    /// What it has to do with tasks that run side by side, or null.
    pub lane: *mut u8,
    /// Primal allocations that the reverse sweep still reads.
    postponed: Vec<(*mut u8, Layout)>,
    kept: Vec<Kept>,
    /// The thread's next idle context. Nested calls need one each.
    pub next: Option<Box<Context>>,
}

#[derive(Clone, Copy)]
pub(super) struct Undefined {
    /// What it is. Further lines say what to do.
    pub what: &'static str,
    pub place: &'static str,
    /// Whether the result depends on it.
    pub is_needed: bool,
}

impl Undefined {
    #[cold]
    fn raise(self) -> ! {
        let (what, advice) = self.what.split_at(self.what.find('\n').unwrap_or(self.what.len()));
        panic!("cannot differentiate {what}\n  --> {}{advice}", self.place);
    }
}

/// A record of the library's that the reverse sweep needs.
struct Kept {
    discard: Discard,
    data: *mut u8,
}

impl Drop for Kept {
    fn drop(&mut self) {
        // SAFETY: these are the arguments of the `backward` marker.
        unsafe { (self.discard)(self.data, 0, 0.0) }
    }
}

/// How much of each kind a context held.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    arena: arena::Mark,
    derivatives: arena::Mark,
    tickets: tickets::Mark,
    journal: usize,
    pages: usize,
    postponed: usize,
    kept: usize,
}

impl Context {
    #[cold]
    pub fn new() -> Box<Context> {
        boxed(Context {
            tape: Tape::new(),
            arena: Arena::new(),
            derivatives: Arena::new(),
            pools: Default::default(),
            journal: Journal::default(),
            watch: Watch::default(),
            cells: Cells::default(),
            kept: Vec::new(),
            twins: Twins::new(),
            pages: Pages::default(),
            spans: Spans::default(),
            shares: Shares::default(),
            rounds: Vec::new(),
            tickets: Tickets::default(),
            spoiled: None,
            refusal: None,
            undefined: None,
            trace: core::ptr::null_mut(),
            graph: core::ptr::null_mut(),
            ledgers: core::ptr::null_mut(),
            has_published: false,
            expects_answer: false,
            visits: Visits::default(),
            merged: (0, ""),
            crew: core::ptr::null_mut(),
            lane: core::ptr::null_mut(),
            postponed: Vec::new(),
            next: None,
        })
    }

    /// Forgets a call, but keeps the room that it needed.
    pub fn reset(&mut self) {
        self.journal.close();
        self.ledgers = core::ptr::null_mut();
        // SAFETY: a context is reset before its request returns.
        unsafe { self.shares.clear() };
        self.free_since(0, 0);
        self.arena.reset();
        self.derivatives.reset();
        self.pools[1].leave_clear(&mut self.derivatives);
        self.forget_spare_twins();
        self.twins.clear();
        self.watch.clear();
        self.cells.clear();
        self.pages.clear();
        self.spans.clear();
        self.tickets.clear();
        self.visits.clear();
        self.merged.0 = 0;
        self.trace = core::ptr::null_mut();
        self.graph = core::ptr::null_mut();
        self.lane = core::ptr::null_mut();
        (self.has_published, self.expects_answer) = (false, false);
        (self.spoiled, self.refusal, self.undefined) = (None, None, None);
    }

    /// Panics if the sweep that has just ended was refused.
    #[inline]
    pub fn raise_refusal(&self) {
        let merged = (self.merged.0 != 0).then_some(self.merged.1);
        if let Some(refusal) = self.refusal.or(self.visits.refusal()).or(merged) {
            panic!("{refusal}");
        }
        if let Some(undefined @ Undefined { is_needed: true, .. }) = self.undefined {
            undefined.raise();
        }
    }

    pub fn forget_spare_twins(&mut self) {
        self.pools.iter_mut().for_each(Pool::forget);
    }

    /// # Safety
    ///
    /// These must be the arguments of the `backward` marker.
    #[inline]
    pub unsafe fn keep(&mut self, discard: Discard, data: *mut u8) {
        push(&mut self.kept, Kept { discard, data });
    }

    /// # Safety
    ///
    /// As `dealloc`.
    #[inline]
    pub unsafe fn free_later(&mut self, pointer: *mut u8, layout: Layout) {
        push(&mut self.postponed, (pointer, layout));
    }

    fn free_since(&mut self, kept: usize, postponed: usize) {
        self.kept.truncate(kept);
        for (pointer, layout) in self.postponed.drain(postponed..) {
            // SAFETY: the differentiated function asked for just this.
            unsafe { dealloc(pointer, layout) };
        }
    }

    pub fn mark(&self) -> Mark {
        Mark {
            arena: self.arena.mark(),
            derivatives: self.derivatives.mark(),
            tickets: self.tickets.mark(),
            journal: self.journal.length(),
            pages: self.pages.count(),
            postponed: self.postponed.len(),
            kept: self.kept.len(),
        }
    }

    /// The bytes of the tape, and of what has been taken since `mark`. The library's records could be of
    /// any size.
    pub fn held_since(&self, mark: Mark) -> usize {
        if self.kept.len() > mark.kept {
            return usize::MAX;
        }
        let postponed: usize = self.postponed[mark.postponed..].iter().map(|it| it.1.size()).sum();
        let twins = self.arena.since(mark.arena) + self.derivatives.since(mark.derivatives);
        self.tape.capacity() + twins + postponed
    }

    /// Forgets a stretch of the call that has been both run and reversed.
    pub fn release(&mut self, mark: Mark) {
        self.journal.truncate(mark.journal);
        self.tickets.release(mark.tickets);
        self.release_memory(mark);
    }

    /// The same, but tickets and the journal stay.
    pub fn release_memory(&mut self, mark: Mark) {
        self.forget_spare_twins();
        self.free_since(mark.kept, mark.postponed);
        self.derivatives.release(mark.derivatives);
        // New pages lie in the arena, and must stay.
        if self.pages.count() == mark.pages {
            self.arena.release(mark.arena);
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.reset();
    }
}
