//! The derivatives of some floats of one precision, wherever the engine keeps them.
//!
//! They are handed over in one vector, with the directions of each float side by side.

use alloc::vec::Vec;

use crate::Float;
use crate::markers::Found;
use crate::runtime::{Derivative, filled, push};

pub struct Floats<T> {
    found: Found,
    /// Where each run starts, in bytes, and how many floats it has.
    runs: Vec<(usize, usize)>,
    count: usize,
    /// Those that the floats had when they left.
    tickets: Vec<T>,
    /// The first of those that they got when they arrived.
    first: usize,
    run: Derivative,
}

pub fn has_shadow(found: Found) -> bool {
    !found.twin.is_null() || !found.paged.is_null()
}

impl<T: Float> Floats<T> {
    pub fn new(found: Found, run: Derivative) -> Self {
        Floats { found, runs: Vec::new(), count: 0, tickets: Vec::new(), first: 0, run }
    }

    /// # Safety
    ///
    /// The bytes must be floats whose shadow was found.
    pub unsafe fn add_run(&mut self, offset: usize, bytes: usize) {
        push(&mut self.runs, (offset, bytes / size_of::<T>()));
        self.count += bytes / size_of::<T>();
    }

    pub fn is_active(&self) -> bool {
        self.count > 0 && has_shadow(self.found)
    }

    fn has_tickets(&self) -> bool {
        self.is_active() && self.found.holds_tickets != 0
    }

    pub fn take_tickets(&mut self) {
        if self.has_tickets() {
            let mut tickets = self.zeros(1);
            self.copy(&mut tickets, false);
            self.tickets = tickets;
        }
    }

    pub fn renew_tickets(&mut self) {
        if self.has_tickets() {
            let mut tickets = self.zeros(1);
            self.first = self.run.issue(&mut tickets);
            self.copy(&mut tickets, true);
        }
    }

    pub fn tangents(&self) -> Vec<T> {
        let mut tangents = self.zeros(self.run.directions);
        match self.has_tickets() {
            true => self.run.look_up(&self.tickets, &mut tangents),
            false => self.copy(&mut tangents, false),
        }
        tangents
    }

    pub fn set_tangents(&self, mut tangents: Vec<T>) {
        match self.has_tickets() {
            true => self.run.fill(self.first, &mut tangents),
            false => self.copy(&mut tangents, true),
        }
    }

    pub fn take_adjoints(&self) -> Vec<T> {
        let mut adjoints = self.zeros(self.run.directions);
        if self.has_tickets() {
            self.run.collect(self.first, &mut adjoints);
        } else {
            self.copy(&mut adjoints, false);
            self.copy(&mut self.zeros(self.run.directions), true);
        }
        adjoints
    }

    pub fn add_adjoints(&self, mut adjoints: Vec<T>) {
        if self.has_tickets() {
            return self.run.redeem(&self.tickets, &mut adjoints);
        }
        // One run at a time, since a message may hold a float twice.
        self.each_run(&mut adjoints, |offset, added| {
            let twin = self.found.twin.wrapping_add(offset).cast::<T>();
            for (at, &adjoint) in added.iter().enumerate() {
                // SAFETY: adjoints that are not behind tickets lie in a twin, which has this run.
                unsafe {
                    twin.add(at).write_unaligned(twin.add(at).read_unaligned().plus(adjoint))
                };
            }
        });
    }

    fn zeros(&self, directions: usize) -> Vec<T> {
        filled(self.count.saturating_mul(directions), T::narrow(0.0))
    }

    /// Copies the shadow's bytes out or in.
    fn copy(&self, held: &mut [T], writes: bool) {
        // SAFETY: each run was promised to have this shadow.
        self.each_run(held, |at, held| unsafe { self.run.transfer(self.found, at, held, writes) });
    }

    /// Shows `visit` each run's place in the shadow, and its share of `held`.
    fn each_run(&self, mut held: &mut [T], mut visit: impl FnMut(usize, &mut [T])) {
        let scale = if self.has_tickets() { 1 } else { self.run.directions };
        for &(offset, count) in self.runs.iter().filter(|_| self.is_active()) {
            let (share, rest) = held.split_at_mut(count * scale);
            visit(offset * scale, share);
            held = rest;
        }
    }
}
