//! The derivatives of one operand, wherever the engine keeps them.
//!
//! Mostly they lie in a twin, and a rule works right there. Tickets and pages are *staged*: gathered
//! into a matrix of derivatives before the rule, and handed back after it.

use alloc::boxed::Box;
use alloc::vec::Vec;

use super::view::{View, ViewMut};
use crate::Float;
use crate::markers::Found;
use crate::runtime::{Derivative, boxed, filled};

/// Each call of an operation keeps several, so the usual kinds are small.
pub enum Shadow<T: 'static> {
    Constant,
    /// The first direction in the twin.
    InPlace(ViewMut<'static, T>),
    Staged(Box<Staged<T>>),
}

/// How a rule uses an operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Input,
    /// An input of which some entries are one, or may be an output's.
    Tangled,
    /// A rule is given its derivatives even if nothing needs them.
    Output,
}

impl<T: Float> Shadow<T> {
    /// # Safety
    ///
    /// `found` must be what the marker said of the operand's span.
    pub unsafe fn new(primal: View<T>, found: Found, access: Access, run: Derivative) -> Self {
        if !is_active(found) && access != Access::Output {
            Shadow::Constant
        } else if has_twin(found) && access != Access::Tangled {
            Shadow::InPlace(twin(primal, found, run))
        } else {
            Shadow::Staged(Staged::new(primal, found, run))
        }
    }

    /// One direction. If it is staged, that must have begun.
    pub fn view(&mut self, direction: usize, run: Derivative) -> Option<ViewMut<'_, T>> {
        match self {
            Shadow::Constant => None,
            Shadow::InPlace(first) => Some(shifted(*first, direction)),
            Shadow::Staged(staged) => Some(staged.view(direction, run)),
        }
    }
}

/// Takes a step with each shadow that is staged.
pub fn stage<T>(shadows: &mut [Shadow<T>], step: fn(&mut Staged<T>, Derivative), run: Derivative) {
    for shadow in shadows {
        if let Shadow::Staged(staged) = shadow {
            step(staged, run);
        }
    }
}

#[inline]
pub fn is_active(found: Found) -> bool {
    !found.twin.is_null() || !found.paged.is_null()
}

/// Whether there is a twin that holds the derivatives themselves.
#[inline]
fn has_twin(found: Found) -> bool {
    !found.twin.is_null() && found.holds_tickets == 0
}

/// How many floats lie between the lowest address of an operand and an entry.
#[inline]
fn index<T: Float>(primal: View<T>, row: usize, column: usize) -> usize {
    let ([rows, columns], [down, across]) = (primal.shape(), primal.strides());
    let along = |at: usize, length: usize, stride: isize| {
        let steps = if stride < 0 { length.saturating_sub(at + 1) } else { at };
        steps * stride.unsigned_abs()
    };
    along(row, rows, down) + along(column, columns, across)
}

#[inline]
fn twin<T: Float>(primal: View<T>, found: Found, run: Derivative) -> ViewMut<'static, T> {
    let start = found.twin.cast::<T>().wrapping_add(index(primal, 0, 0) * run.directions);
    let [down, across] = primal.strides();
    let spread = |stride: isize| stride.wrapping_mul(run.directions as isize);
    // SAFETY: a twin has each direction of each float. A tangled one is only read, or added to
    // one entry at a time.
    unsafe { ViewMut::from_raw_parts(start, primal.shape(), [spread(down), spread(across)]) }
}

#[inline]
fn shifted<T: Float>(first: ViewMut<T>, direction: usize) -> ViewMut<T> {
    let start = first.as_mut_ptr().wrapping_add(direction);
    // SAFETY: the directions of each entry lie side by side.
    unsafe { ViewMut::from_raw_parts(start, first.shape(), first.strides()) }
}

pub struct Staged<T: 'static> {
    /// The operand. Only its addresses are used, so it may be long gone.
    primal: View<'static, T>,
    found: Found,
    /// The shadow's bytes before the operation, unless they are the derivatives in a twin.
    gathered: Vec<T>,
    /// The first of an output's new tickets.
    first: usize,
    /// What the rule works on: by columns, with the directions side by side.
    staged: Vec<T>,
}

impl<T: Float> Staged<T> {
    #[cold]
    fn new(primal: View<T>, found: Found, run: Derivative) -> Box<Self> {
        // SAFETY: no entry is ever read through this view.
        let primal =
            unsafe { View::from_raw_parts(primal.as_ptr(), primal.shape(), primal.strides()) };
        let mut new = Staged { primal, found, gathered: Vec::new(), first: 0, staged: Vec::new() };
        if new.is_gathered() {
            let mut gathered = new.zeros(1);
            new.transfer(&mut gathered, false, run);
            new.gathered = gathered;
        }
        boxed(new)
    }

    fn is_gathered(&self) -> bool {
        is_active(self.found) && !has_twin(self.found)
    }

    fn view(&mut self, direction: usize, run: Derivative) -> ViewMut<'_, T> {
        let (shape, step) = (self.primal.shape(), run.directions as isize);
        let start = self.staged.as_mut_ptr().wrapping_add(direction);
        // SAFETY: beginning made room for each direction of each entry.
        unsafe { ViewMut::from_raw_parts(start, shape, [step, step * shape[0] as isize]) }
    }

    pub fn begin_forward(&mut self, run: Derivative) {
        self.staged = self.zeros(run.directions);
        if has_twin(self.found) {
            let twin = twin(self.primal, self.found, run);
            (0..run.directions).for_each(|at| self.view(at, run).copy_from(*shifted(twin, at)));
        } else if self.found.holds_tickets != 0 {
            run.look_up(&self.gathered, &mut self.staged);
        } else if self.is_gathered() {
            self.staged.copy_from_slice(&self.gathered);
        }
    }

    /// Hands an output's new tangents back.
    pub fn end_forward(&mut self, run: Derivative) {
        let mut staged = core::mem::take(&mut self.staged);
        if self.found.holds_tickets != 0 {
            self.renew_tickets(run);
            run.fill(self.first, &mut staged);
        } else if self.is_gathered() {
            self.transfer(&mut staged, true, run);
        }
    }

    /// Gives an output that holds tickets new ones.
    pub fn renew_tickets(&mut self, run: Derivative) {
        if self.is_gathered() {
            let mut tickets = self.zeros(1);
            self.first = run.issue(&mut tickets);
            self.transfer(&mut tickets, true, run);
        }
    }

    pub fn begin_reverse(&mut self, run: Derivative) {
        self.staged = self.zeros(run.directions);
    }

    /// Takes an output's adjoints from its new tickets.
    pub fn collect(&mut self, run: Derivative) {
        self.begin_reverse(run);
        if self.is_gathered() {
            run.collect(self.first, &mut self.staged);
        }
    }

    pub fn end_reverse(&mut self, run: Derivative) {
        if has_twin(self.found) {
            let twin = twin(self.primal, self.found, run);
            (0..run.directions).for_each(|at| shifted(twin, at).add_from(*self.view(at, run)));
        } else if self.is_gathered() {
            run.redeem(&self.gathered, &mut self.staged);
        }
        self.staged = Vec::new();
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
            let offset = index(self.primal, at % rows, at / rows) * size_of::<T>();
            // SAFETY: these entries are the operand's, and lie side by side.
            unsafe { run.transfer(self.found, offset, held, writes) };
        }
    }
}
