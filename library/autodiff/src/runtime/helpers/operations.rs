//! What an operation needs of the runtime, where a shadow is not a twin full of derivatives.
//!
//! The tickets of a run of floats are held in floats of the same type, as mere bytes.

use core::ptr::null;

use autodiff_abi::markers::{Discard, Found, Surroundings};

use super::{pages, runs};
use crate::runtime::context::{Context, Undefined};
use crate::runtime::message;

/// The running derivative.
#[derive(Clone, Copy)]
pub struct Derivative {
    surroundings: Surroundings,
    pub directions: usize,
}

impl Derivative {
    /// # Safety
    ///
    /// `surroundings` must come from the marker, and this be used only by code that runs outside
    /// that same derivative.
    #[inline]
    pub unsafe fn new(surroundings: Surroundings, directions: usize) -> Self {
        Derivative { surroundings, directions }
    }

    #[inline]
    fn context<'a>(self) -> &'a mut Context {
        // SAFETY: the derivative waits for outside code, and each method borrows this just once.
        unsafe { &mut *self.surroundings.context.cast() }
    }

    /// Memory that lasts as long as the records of the reverse sweep, and serves the next call too.
    pub fn room<T>(self, count: usize) -> *mut T {
        self.context().arena.take(count.saturating_mul(size_of::<T>())).cast()
    }

    /// The user's line that leads here.
    pub fn place(self) -> &'static str {
        // SAFETY: the engine gave one of its messages.
        unsafe { message(self.surroundings.place, self.surroundings.length) }
    }

    /// What was last given to [`Derivative::add_ledger`], or null.
    #[inline]
    pub fn last_ledger(self) -> *mut u8 {
        self.context().ledgers
    }

    /// # Safety
    ///
    /// `discard` must free `ledger`, which nothing else may.
    pub unsafe fn add_ledger(self, ledger: *mut u8, discard: Discard) {
        // SAFETY: the caller's promise.
        unsafe { self.context().keep(discard, ledger) };
        self.context().ledgers = ledger;
    }

    /// Notes that a derivative does not exist. Unless it `is_needed`, a NaN in the result shows that.
    pub fn note_undefined(self, what: &'static str, is_needed: bool) {
        let place = self.place();
        let first = self.context().undefined.get_or_insert(Undefined { what, place, is_needed });
        first.is_needed |= is_needed;
    }

    /// Copies between `held` and the shadow from byte `offset` on, in either direction.
    ///
    /// # Safety
    ///
    /// That much must lie within the floats whose shadow was found.
    pub unsafe fn transfer<T>(self, found: Found, offset: usize, held: &mut [T], writes: bool) {
        let (twin, primal) = match found.twin.is_null() {
            true => (found.twin, found.paged.wrapping_add(offset)),
            false => (found.twin.wrapping_add(offset), null()),
        };
        let (bytes, held) = (size_of_val(held), held.as_mut_ptr().cast());
        // SAFETY: the caller's promise.
        unsafe {
            match writes {
                true => pages::copy_shadow(self.context(), twin, primal, held, null(), bytes),
                false => pages::copy_shadow(self.context(), held, null(), twin, primal, bytes),
            }
        }
    }

    /// Fills a run with new tickets, and gives the first.
    pub fn issue<T>(self, tickets: &mut [T]) -> usize {
        let (bytes, tickets) = (size_of_val(tickets), tickets.as_mut_ptr().cast());
        // SAFETY: the run has that many bytes.
        unsafe { runs::issue(self.context(), size_of::<T>(), self.directions, tickets, bytes) }
    }

    /// Puts tangents in the slots from `first` on.
    pub fn fill<T>(self, first: usize, tangents: &mut [T]) {
        let (bytes, run) = (size_of_val(tangents) / self.directions, tangents.as_mut_ptr().cast());
        // SAFETY: the run has all directions of that many bytes.
        unsafe { runs::fill(self.context(), size_of::<T>(), self.directions, first, run, bytes) }
    }

    /// Adds the slots from `first` on to adjoints.
    pub fn collect<T>(self, first: usize, adjoints: &mut [T]) {
        let (bytes, run) = (size_of_val(adjoints) / self.directions, adjoints.as_mut_ptr().cast());
        // SAFETY: as in `fill`.
        unsafe { runs::collect(self.context(), size_of::<T>(), self.directions, first, run, bytes) }
    }

    /// Sets tangents from the slots of tickets.
    pub fn look_up<T>(self, tickets: &[T], tangents: &mut [T]) {
        assert!(tangents.len() == tickets.len() * self.directions);
        let (bytes, from, to) = (size_of_val(tickets), tickets.as_ptr(), tangents.as_mut_ptr());
        let (width, directions) = (size_of::<T>(), self.directions);
        // SAFETY: the lengths have been checked.
        unsafe { runs::look_up(self.context(), width, directions, from.cast(), to.cast(), bytes) }
    }

    /// Adds adjoints to the slots of tickets.
    pub fn redeem<T>(self, tickets: &[T], adjoints: &mut [T]) {
        assert!(adjoints.len() == tickets.len() * self.directions);
        let (bytes, to, from) = (size_of_val(tickets), tickets.as_ptr(), adjoints.as_mut_ptr());
        let (width, directions) = (size_of::<T>(), self.directions);
        // SAFETY: the lengths have been checked.
        unsafe { runs::redeem(self.context(), width, directions, to.cast(), from.cast(), bytes) }
    }
}
