//! Matrices of any layout, in memory that belongs to somebody else.

use core::marker::PhantomData;
use core::ops::{Deref, Range};

use crate::Float;

/// A matrix that can be read. A vector is one column, and a scalar is one entry.
///
/// It hands out values and never references, so a [`ViewMut`] may change what it shows.
#[derive(Clone, Copy)]
pub struct View<'a, T> {
    start: *mut T,
    shape: [usize; 2],
    strides: [isize; 2],
    _borrow: PhantomData<&'a [T]>,
}

/// A matrix that can be written too. Like a `&Cell`, it can be copied.
#[derive(Clone, Copy)]
pub struct ViewMut<'a, T>(View<'a, T>);

impl<'a, T: Float> View<'a, T> {
    /// Entry `(i, j)` is at `start + i * strides[0] + j * strides[1]`.
    ///
    /// # Safety
    ///
    /// The entries must lie in one allocation, and no other thread may write them during `'a`.
    #[inline]
    pub unsafe fn from_raw_parts(start: *const T, shape: [usize; 2], strides: [isize; 2]) -> Self {
        View { start: start.cast_mut(), shape, strides, _borrow: PhantomData }
    }

    /// A slice as one column.
    #[inline]
    pub fn vector(entries: &'a [T]) -> Self {
        Self::by_columns(entries, entries.len(), 1)
    }

    /// A slice that holds one column after another. It panics if the length does not fit.
    #[inline]
    pub fn by_columns(entries: &'a [T], rows: usize, columns: usize) -> Self {
        let strides = strides_by_columns(entries.len(), rows, columns);
        // SAFETY: the slice has just these entries.
        unsafe { Self::from_raw_parts(entries.as_ptr(), [rows, columns], strides) }
    }

    /// The number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        self.shape[0]
    }

    /// The number of columns.
    #[inline]
    pub fn columns(&self) -> usize {
        self.shape[1]
    }

    /// The rows and the columns.
    #[inline]
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// How many floats lie from one row to the next, and from one column to the next.
    #[inline]
    pub fn strides(&self) -> [isize; 2] {
        self.strides
    }

    /// The address of entry `(0, 0)`.
    #[inline]
    pub fn as_ptr(&self) -> *const T {
        self.start
    }

    /// One entry.
    #[inline]
    pub fn get(&self, row: usize, column: usize) -> T {
        // SAFETY: the address is an entry's.
        unsafe { self.entry(row, column).read() }
    }

    /// The same entries, with rows as columns.
    #[inline]
    pub fn transposed(self) -> Self {
        let ([rows, columns], [down, across]) = (self.shape, self.strides);
        View { shape: [columns, rows], strides: [across, down], ..self }
    }

    /// Some of the rows and columns.
    #[inline]
    pub fn block(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        let fits = |range: &Range<usize>, length| range.start <= range.end && range.end <= length;
        assert!(fits(&rows, self.rows()) && fits(&columns, self.columns()), "no such block");
        let start = self.address(rows.start, columns.start);
        View { start, shape: [rows.len(), columns.len()], ..self }
    }

    /// The diagonal, as one column.
    #[inline]
    pub fn diagonal(self) -> Self {
        let ([rows, columns], [down, across]) = (self.shape, self.strides);
        View { shape: [rows.min(columns), 1], strides: [down.wrapping_add(across), 0], ..self }
    }

    /// Whether every entry is zero.
    pub fn is_zero(&self) -> bool {
        let view = if self.runs_across() { self.transposed() } else { *self };
        (0..view.columns()).all(|j| (0..view.rows()).all(|i| view.get(i, j).widen() == 0.0))
    }

    /// Whether the entries of a row lie closer together than those of a column.
    #[inline]
    pub fn runs_across(&self) -> bool {
        let [down, across] = self.strides.map(isize::unsigned_abs);
        self.rows() == 1 || self.columns() > 1 && across < down
    }

    /// The lowest address of an entry, and the number of bytes from there to the end of the highest.
    #[inline(always)]
    pub(crate) fn span(&self) -> (*mut T, usize) {
        let ([rows, columns], [down, across]) = (self.shape, self.strides);
        let reach = |length: usize, stride: isize| (length as isize - 1).wrapping_mul(stride);
        let (down, across) = (reach(rows, down), reach(columns, across));
        let count = down.unsigned_abs().wrapping_add(across.unsigned_abs()).wrapping_add(1);
        let lowest = down.min(0).wrapping_add(across.min(0));
        let bytes = if rows == 0 || columns == 0 { 0 } else { count.wrapping_mul(size_of::<T>()) };
        (self.start.wrapping_offset(if bytes == 0 { 0 } else { lowest }), bytes)
    }

    /// Whether two of its entries may be one, as in a view that is broadcast.
    pub(crate) fn may_repeat(&self) -> bool {
        let view = if self.runs_across() { self.transposed() } else { *self };
        let [down, across] = view.strides.map(isize::unsigned_abs);
        view.rows() > 1 && down == 0
            || view.columns() > 1 && across <= down.saturating_mul(view.rows().saturating_sub(1))
    }

    /// Where an entry would be, even if there is none.
    #[inline]
    pub fn address(&self, row: usize, column: usize) -> *mut T {
        let [down, across] = self.strides;
        let down = (row as isize).wrapping_mul(down);
        self.start.wrapping_offset(down.wrapping_add((column as isize).wrapping_mul(across)))
    }

    #[inline]
    fn entry(&self, row: usize, column: usize) -> *mut T {
        assert!(row < self.rows() && column < self.columns(), "no such entry");
        self.address(row, column)
    }
}

impl<'a, T: Float> ViewMut<'a, T> {
    /// As [`View::from_raw_parts`].
    ///
    /// # Safety
    ///
    /// The entries must also be distinct and writable, and no reference may lead to them during `'a`.
    #[inline]
    pub unsafe fn from_raw_parts(start: *mut T, shape: [usize; 2], strides: [isize; 2]) -> Self {
        // SAFETY: the caller's promise.
        ViewMut(unsafe { View::from_raw_parts(start, shape, strides) })
    }

    /// As [`View::vector`].
    #[inline]
    pub fn vector(entries: &'a mut [T]) -> Self {
        Self::by_columns(entries, entries.len(), 1)
    }

    /// As [`View::by_columns`].
    #[inline]
    pub fn by_columns(entries: &'a mut [T], rows: usize, columns: usize) -> Self {
        let strides = strides_by_columns(entries.len(), rows, columns);
        // SAFETY: the slice has just these entries, and is borrowed exclusively.
        unsafe { Self::from_raw_parts(entries.as_mut_ptr(), [rows, columns], strides) }
    }

    /// The address of entry `(0, 0)`.
    #[inline]
    pub fn as_mut_ptr(&self) -> *mut T {
        self.0.start
    }

    /// Overwrites one entry.
    #[inline]
    pub fn set(&self, row: usize, column: usize, value: T) {
        // SAFETY: the address is an entry's, and no reference leads there.
        unsafe { self.entry(row, column).write(value) }
    }

    /// Adds to one entry.
    #[inline]
    pub fn add(&self, row: usize, column: usize, value: T) {
        self.set(row, column, self.get(row, column).plus(value));
    }

    /// As [`View::transposed`].
    #[inline]
    pub fn transposed(self) -> Self {
        ViewMut(self.0.transposed())
    }

    /// As [`View::block`].
    #[inline]
    pub fn block(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        ViewMut(self.0.block(rows, columns))
    }

    /// As [`View::diagonal`].
    #[inline]
    pub fn diagonal(self) -> Self {
        ViewMut(self.0.diagonal())
    }

    /// Sets each entry to a function of its row and column, in the order in which they lie.
    #[inline]
    pub fn fill_with(&self, mut value: impl FnMut(usize, usize) -> T) {
        let is_turned = self.runs_across();
        let view = if is_turned { self.transposed() } else { *self };
        for j in 0..view.columns() {
            for i in 0..view.rows() {
                let value = if is_turned { value(j, i) } else { value(i, j) };
                // SAFETY: the address is an entry's, and no reference leads there.
                unsafe { view.address(i, j).write(value) };
            }
        }
    }

    /// Overwrites the entries with those of a matrix of the same shape.
    pub fn copy_from(&self, source: View<T>) {
        self.write_each(source, |_, new| new);
    }

    /// Adds the entries of a matrix of the same shape.
    pub fn add_from(&self, source: View<T>) {
        self.combine(source, T::plus);
    }

    /// Sets each entry to a function of itself and of the entry of `source`, in a loop that vectorises.
    #[inline]
    pub fn combine(&self, source: View<T>, value: impl Fn(T, T) -> T) {
        // SAFETY: these are the addresses of entries.
        self.write_each(source, |old, new| value(unsafe { old.read() }, new));
    }

    /// The same with the entry's address, since the entry may not have been written yet.
    #[inline]
    fn write_each(&self, source: View<T>, value: impl Fn(*const T, T) -> T) {
        assert!(self.shape == source.shape, "the shapes differ");
        let (to, from) = match self.runs_across() {
            true => (self.transposed(), source.transposed()),
            false => (*self, source),
        };
        for column in 0..to.columns() {
            let (start, source) = (to.address(0, column), from.address(0, column));
            let (step, source_step) = (to.strides[0], from.strides[0]);
            // SAFETY: both have this many rows. The first loop is the one that is vectorised.
            unsafe {
                if step == 1 && source_step == 1 {
                    for i in 0..to.rows() {
                        start.add(i).write(value(start.add(i), source.add(i).read()));
                    }
                } else {
                    for i in 0..to.rows() as isize {
                        let entry = start.offset(i * step);
                        entry.write(value(entry, source.offset(i * source_step).read()));
                    }
                }
            }
        }
    }
}

impl<'a, T> Deref for ViewMut<'a, T> {
    type Target = View<'a, T>;

    #[inline]
    fn deref(&self) -> &View<'a, T> {
        &self.0
    }
}

#[inline]
fn strides_by_columns(length: usize, rows: usize, columns: usize) -> [isize; 2] {
    assert!(
        rows.checked_mul(columns) == Some(length),
        "{length} floats do not make a matrix of {rows} rows and {columns} columns"
    );
    [1, rows as isize]
}
