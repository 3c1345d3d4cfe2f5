//! The derivatives of one operand, wherever the engine keeps them.
//!
//! Mostly they lie in a twin, and a rule works right there. Tickets and pages are *staged*: gathered
//! into a matrix of derivatives before the rule, and handed back after it.

use alloc::vec::Vec;

use super::view::{View, ViewMut};
use crate::Float;
use crate::markers::Found;
use crate::runtime::{Derivative, filled};

pub struct Shadow<T: 'static> {
    /// The operand. Only its addresses are used, so it may be long gone.
    primal: View<'static, T>,
    found: Found,
    /// Whether a rule must not work on the twin, as some entries are one or may be an output's.
    is_tangled: bool,
    /// The shadow's bytes before the operation, if they are staged.
    gathered: Vec<T>,
    /// The first of an output's new tickets.
    first: u64,
    /// What the rule works on, if not the twin: by columns, with the directions side by side.
    staged: Vec<T>,
}

impl<T: Float> Shadow<T> {
    /// # Safety
    ///
    /// `found` must be what the marker said of the operand's span.
    pub unsafe fn new(primal: View<T>, found: Found, is_tangled: bool, run: Derivative) -> Self {
        // SAFETY: no entry is ever read through this view.
        let primal =
            unsafe { View::from_raw_parts(primal.as_ptr(), primal.shape(), primal.strides()) };
        let (gathered, staged) = (Vec::new(), Vec::new());
        let mut shadow = Shadow { primal, found, is_tangled, gathered, first: 0, staged };
        if shadow.is_active() && !shadow.has_twin() {
            let mut gathered = shadow.zeros(1);
            shadow.transfer(&mut gathered, false, run);
            shadow.gathered = gathered;
        }
        shadow
    }

    #[inline]
    pub fn is_active(&self) -> bool {
        !self.found.twin.is_null() || !self.found.paged.is_null()
    }

    /// Whether there is a twin that holds the derivatives themselves.
    #[inline]
    fn has_twin(&self) -> bool {
        !self.found.twin.is_null() && self.found.holds_tickets == 0
    }

    #[inline]
    fn is_in_place(&self) -> bool {
        self.has_twin() && !self.is_tangled
    }

    /// One direction, between a `begin` and its `end`. An output that needs none has one all the same.
    #[inline]
    pub fn view(&mut self, direction: usize, run: Derivative) -> ViewMut<'_, T> {
        if self.is_in_place() {
            return self.twin(direction, run);
        }
        let (shape, step) = (self.primal.shape(), run.directions as isize);
        let start = self.staged.as_mut_ptr().wrapping_add(direction);
        // SAFETY: `begin` made room for each direction of each entry.
        unsafe { ViewMut::from_raw_parts(start, shape, [step, step * shape[0] as isize]) }
    }

    pub fn begin_forward(&mut self, run: Derivative) {
        if self.is_in_place() {
            return;
        }
        self.staged = self.zeros(run.directions);
        if self.has_twin() {
            for direction in 0..run.directions {
                let twin = self.twin(direction, run);
                self.view(direction, run).copy_from(*twin);
            }
        } else if self.is_active() && self.found.holds_tickets != 0 {
            run.look_up(&self.gathered, &mut self.staged);
        } else if self.is_active() {
            self.staged.copy_from_slice(&self.gathered);
        }
    }

    /// Hands an output's new tangents back.
    pub fn end_forward(&mut self, run: Derivative) {
        if self.has_twin() || !self.is_active() {
            return;
        }
        let mut staged = core::mem::take(&mut self.staged);
        if self.found.holds_tickets == 0 {
            return self.transfer(&mut staged, true, run);
        }
        self.renew_tickets(run);
        run.fill(self.first, &mut staged);
    }

    /// Gives an output that holds tickets new ones.
    pub fn renew_tickets(&mut self, run: Derivative) {
        if self.is_active() && !self.has_twin() {
            let mut tickets = self.zeros(1);
            self.first = run.issue(&mut tickets);
            self.transfer(&mut tickets, true, run);
        }
    }

    pub fn begin_reverse(&mut self, is_output: bool, run: Derivative) {
        if !self.is_in_place() {
            self.staged = self.zeros(run.directions);
            if is_output && self.is_active() {
                run.collect(self.first, &mut self.staged);
            }
        }
    }

    pub fn end_reverse(&mut self, run: Derivative) {
        if self.is_in_place() {
            return;
        }
        if self.has_twin() {
            for direction in 0..run.directions {
                let twin = self.twin(direction, run);
                twin.add_from(*self.view(direction, run));
            }
        } else if self.is_active() {
            run.redeem(&self.gathered, &mut self.staged);
        }
        self.staged = Vec::new();
    }

    /// How many floats lie between the lowest address of the operand and an entry.
    #[inline]
    fn index(&self, row: usize, column: usize) -> usize {
        let ([rows, columns], [down, across]) = (self.primal.shape(), self.primal.strides());
        let along = |at: usize, length: usize, stride: isize| {
            let steps = if stride < 0 { length.saturating_sub(at + 1) } else { at };
            steps * stride.unsigned_abs()
        };
        along(row, rows, down) + along(column, columns, across)
    }

    #[inline]
    fn twin(&self, direction: usize, run: Derivative) -> ViewMut<'static, T> {
        let start = self.index(0, 0) * run.directions + direction;
        let start = self.found.twin.cast::<T>().wrapping_add(start);
        let strides = self.primal.strides().map(|it| it.wrapping_mul(run.directions as isize));
        // SAFETY: a twin has each direction of each float. A tangled one is only read, or added to
        // one entry at a time.
        unsafe { ViewMut::from_raw_parts(start, self.primal.shape(), strides) }
    }

    fn zeros(&self, directions: usize) -> Vec<T> {
        let count = self.primal.rows().saturating_mul(self.primal.columns());
        filled(count.saturating_mul(directions), T::narrow(0.0))
    }

    /// Copies the shadow's bytes out or in. What lies between the entries is not touched.
    fn transfer(&self, held: &mut [T], writes: bool, run: Derivative) {
        let rows = self.primal.rows();
        let length = if self.primal.strides()[0] == 1 { rows.max(1) } else { 1 };
        for (number, held) in held.chunks_exact_mut(length).enumerate() {
            let at = number * length;
            let offset = self.index(at % rows, at / rows) * size_of::<T>();
            // SAFETY: these entries are the operand's, and lie side by side.
            unsafe { run.transfer(self.found, offset, held, writes) };
        }
    }
}
