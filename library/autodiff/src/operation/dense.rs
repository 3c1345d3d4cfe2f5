//! A matrix that a rule owns, or that it borrows until the reverse sweep.

use alloc::vec::Vec;
use core::cell::Cell;

use super::view::{View, ViewMut};
use crate::Float;
use crate::runtime::{Derivative, reserved};

/// A matrix of a rule's own: room to work in, or a copy to keep.
pub struct Dense<T> {
    entries: Vec<Cell<T>>,
    shape: [usize; 2],
    strides: [isize; 2],
}

impl<T: Float> Dense<T> {
    /// Zeros, one column after another.
    pub fn zeros(rows: usize, columns: usize) -> Self {
        let count = rows.saturating_mul(columns);
        let mut entries = reserved(count);
        entries.resize(count, Cell::new(T::narrow(0.0)));
        Dense { entries, shape: [rows, columns], strides: [1, rows as isize] }
    }

    /// A copy, by rows if that is how the source lies.
    pub fn copy_of(source: View<T>) -> Self {
        let ([rows, columns], strides) = (source.shape(), packed(source));
        let count = rows.saturating_mul(columns);
        let mut copy = Dense { entries: reserved(count), shape: [rows, columns], strides };
        copy.view_mut().copy_from(source);
        // SAFETY: each entry has just been written.
        unsafe { copy.entries.set_len(count) };
        copy
    }

    /// The entries, to read.
    #[inline]
    pub fn view(&self) -> View<'_, T> {
        *self.view_mut()
    }

    /// The entries, to read and write.
    #[inline]
    pub fn view_mut(&self) -> ViewMut<'_, T> {
        let start = self.entries.as_ptr().cast::<T>().cast_mut();
        // SAFETY: there is a cell for each entry.
        unsafe { ViewMut::from_raw_parts(start, self.shape, self.strides) }
    }
}

/// The strides of a copy without gaps.
fn packed<T: Float>(source: View<T>) -> [isize; 2] {
    let [rows, columns] = source.shape();
    if source.runs_across() { [columns as isize, 1] } else { [1, rows as isize] }
}

/// How an operand's values get to its rules.
#[derive(Clone, Copy)]
pub(super) enum Keeping {
    /// They last.
    Borrow,
    Copy,
    /// The system would take a large copy's pages back after each call, so the derivative holds it.
    CopyIn(Derivative),
}

/// The values of an operand, as they were when the operation ran.
///
/// They are borrowed if the engine can show that nothing changes them, and otherwise copied.
pub struct Saved<T: 'static> {
    view: View<'static, T>,
    _copy: Option<Dense<T>>,
}

impl<T: Float> Saved<T> {
    /// # Safety
    ///
    /// Borrowed entries, or the derivative's memory, must stay as they are for as long as this is used.
    pub(super) unsafe fn new(mut values: View<T>, keeping: Keeping) -> Self {
        if let Keeping::CopyIn(derivative) = keeping {
            let start = derivative.room(values.rows().saturating_mul(values.columns()));
            // SAFETY: there is room for each entry.
            let room = unsafe { ViewMut::from_raw_parts(start, values.shape(), packed(values)) };
            room.copy_from(values);
            values = *room;
        }
        let copy = matches!(keeping, Keeping::Copy).then(|| Dense::copy_of(values));
        let view = copy.as_ref().map_or(values, Dense::view);
        // SAFETY: the caller's promise, or else the entries are on the heap, and kept beside the view.
        let view = unsafe { View::from_raw_parts(view.as_ptr(), view.shape(), view.strides()) };
        Saved { view, _copy: copy }
    }

    /// The values.
    #[inline]
    pub fn view(&self) -> View<'_, T> {
        self.view
    }
}
