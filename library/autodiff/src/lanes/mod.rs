//! Holds several directions of derivatives for one value, in the layout that the markers expect.
//!
//! The floats come in the order of [`walk_whole`], each with its directions side by side. The
//! `f64`s and the `f32`s are kept in two regions, so that no run needs padding.

mod part;

use alloc::alloc::{Layout, alloc_zeroed, dealloc};
use core::borrow::BorrowMut;
use core::cell::Cell;
use core::ops::Add;
use core::ptr::NonNull;

use crate::differentiable::{Order, Walker};
use crate::primitive::Primitive;
use crate::runtime::out_of_memory;
use crate::walk::{Harvest, Shadows, enter_with, walk_whole};
use crate::{Differentiable, Input, shape};
pub use part::Part;

/// How many floats of each type a value holds.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Extent {
    doubles: usize,
    singles: usize,
}

impl Extent {
    #[inline]
    pub fn of<T: Differentiable + ?Sized>(value: &T) -> Self {
        let extent = Cell::default();
        // SAFETY: a value has its own shape, and the walker touches nothing.
        unsafe { walk_whole(value, value, Counter(&extent)) };
        extent.get()
    }

    #[inline]
    pub fn count(self) -> usize {
        self.doubles + self.singles
    }

    #[inline]
    fn layout(self, width: usize) -> Layout {
        // The floats exist, so only the product can overflow.
        let bytes = (self.doubles * size_of::<f64>() + self.singles * size_of::<f32>())
            .saturating_mul(width);
        Layout::from_size_align(bytes, align_of::<f64>())
            .unwrap_or_else(|_| out_of_memory("shadows", bytes))
    }
}

/// Adds up the floats that it meets.
#[derive(Clone, Copy)]
pub struct Counter<'a>(pub &'a Cell<Extent>);

impl Walker for Counter<'_> {
    const ORDER: Order = Order::Any;

    #[inline]
    unsafe fn floats<F: Primitive>(self, _: *const F, _: *const F, count: usize) {
        let mut extent = self.0.get();
        *if is_double::<F>() { &mut extent.doubles } else { &mut extent.singles } += count;
        self.0.set(extent);
    }
}

impl Add for Extent {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self { doubles: self.doubles + other.doubles, singles: self.singles + other.singles }
    }
}

const fn is_double<F: Primitive>() -> bool {
    size_of::<F>() == size_of::<f64>()
}

/// `width` derivatives for each float of a value, in one allocation that never moves.
///
/// The safe methods panic if a direction is out of range, or a value has other floats than the one
/// that the lanes were made for.
pub struct Lanes {
    start: Position,
    extent: Extent,
    width: usize,
}

/// A place in each region.
#[derive(Clone, Copy)]
struct Position {
    doubles: *mut f64,
    singles: *mut f32,
}

impl Lanes {
    /// Lanes for no floats, to stand where the value is not known yet.
    #[inline]
    pub fn empty() -> Self {
        Self::with_extent(Extent::default(), 0)
    }

    #[inline]
    pub fn zeroed<T: Differentiable + ?Sized>(value: &T, width: usize) -> Self {
        Self::with_extent(Extent::of(value), width)
    }

    #[inline]
    pub fn with_extent(extent: Extent, width: usize) -> Self {
        let layout = extent.layout(width);
        let doubles = if layout.size() == 0 {
            NonNull::<f64>::dangling()
        } else {
            // SAFETY: the layout has a size.
            let memory = unsafe { alloc_zeroed(layout) };
            NonNull::new(memory.cast()).unwrap_or_else(|| out_of_memory("shadows", layout.size()))
        };
        let doubles = doubles.as_ptr();
        let singles = doubles.wrapping_add(extent.doubles * width).cast();
        Self { start: Position { doubles, singles }, extent, width }
    }

    /// Sets one direction to the floats of `shadow`.
    #[inline]
    pub fn write<T: Differentiable + ?Sized>(&mut self, direction: usize, shadow: &T) {
        // SAFETY: the value is only read, and the lanes are ours to write.
        unsafe { self.transfer::<T, WRITE>(direction, shadow) }
    }

    /// Sets the floats of `shadow` to one direction.
    #[inline]
    pub fn read<T: Differentiable + ?Sized>(&self, direction: usize, shadow: &mut T) {
        // SAFETY: the value is ours to write.
        unsafe { self.transfer::<T, READ>(direction, &raw mut *shadow) }
    }

    /// Adds one direction to the floats of `shadow`.
    #[inline]
    pub fn add_to<T: Differentiable + ?Sized>(&self, direction: usize, shadow: &mut T) {
        // SAFETY: the value is ours to write.
        unsafe { self.transfer::<T, ADD_TO>(direction, &raw mut *shadow) }
    }

    /// Whether a direction holds only zeros. To an enclosing derivative they may still have slopes.
    #[inline]
    pub fn is_zero(&self, direction: usize) -> bool {
        assert!(direction < self.width, "the direction is out of range");
        let Self { start, extent, width } = *self;
        // SAFETY: each region holds `width` floats for each of the extent's.
        unsafe {
            (0..extent.doubles).all(|i| *start.doubles.add(i * width + direction) == 0.0)
                && (0..extent.singles).all(|i| *start.singles.add(i * width + direction) == 0.0)
        }
    }

    /// Sets every direction to that of `other`.
    pub fn copy_from(&mut self, other: &Self) {
        assert!((self.extent, self.width) == (other.extent, other.width), "the lanes differ");
        let Self { start, extent, width } = *self;
        // SAFETY: the regions of the two have equal sizes.
        unsafe {
            start.doubles.copy_from(other.start.doubles, extent.doubles * width);
            start.singles.copy_from(other.start.singles, extent.singles * width);
        }
    }

    /// Moves every direction to new lanes, and leaves zeros.
    pub fn take_copy(&mut self) -> Self {
        let mut copy = Self::with_extent(self.extent, self.width);
        copy.copy_from(self);
        self.clear();
        copy
    }

    /// Sets every direction to zero.
    #[inline]
    pub fn clear(&mut self) {
        // SAFETY: each region holds `width` floats for each of the extent's.
        unsafe {
            self.start.doubles.write_bytes(0, self.extent.doubles * self.width);
            self.start.singles.write_bytes(0, self.extent.singles * self.width);
        }
    }

    /// # Safety
    ///
    /// `value` must be valid, and the destination of the `ACTION` writable.
    #[inline]
    unsafe fn transfer<T: Differentiable + ?Sized, const ACTION: u8>(
        &self,
        direction: usize,
        value: *const T,
    ) {
        assert!(direction < self.width, "the direction is out of range");
        // SAFETY: the caller vouches for the value, and the lanes have room for all its floats.
        unsafe {
            assert!(Extent::of(&*value) == self.extent, "the lanes were made for another shape");
            let cursor = Cursor { position: &Cell::new(self.start), width: self.width };
            walk_whole(value, value, Transfer::<ACTION> { cursor, direction });
        }
    }

    /// Runs `walk` with a cursor at the start of the lanes.
    ///
    /// # Safety
    ///
    /// The lanes must be valid, and have room for all that the cursor is asked for.
    #[inline]
    pub unsafe fn with_cursor(this: *const Self, walk: impl FnOnce(Cursor<'_>)) {
        // SAFETY: the caller's promise.
        let (start, width) = unsafe { ((*this).start, (*this).width) };
        walk(Cursor { position: &Cell::new(start), width });
    }

    /// As [`crate::walk::enter`], with the derivatives in `this`.
    ///
    /// # Safety
    ///
    /// As that function. The lanes must have been made for a value of this shape and for the
    /// derivative's width, and must live until the request returns.
    #[inline]
    pub unsafe fn enter<T: Differentiable + ?Sized, const SHARED: bool>(
        this: *const Self,
        primal: *const T,
    ) -> *mut T {
        // SAFETY: the caller vouches for both, and a value has its own shape.
        unsafe {
            let cursor = Cursor { position: &Cell::new((*this).start), width: (*this).width };
            enter_with::<T, SHARED>(primal, primal, cursor)
        }
    }

    /// Makes the floats of `value` outputs, with the derivatives in `this`.
    ///
    /// # Safety
    ///
    /// Only a thunk may call this, with lanes as for [`Self::enter`].
    #[inline]
    pub unsafe fn harvest<T: Differentiable + ?Sized>(this: *const Self, value: *const T) {
        // SAFETY: the caller vouches for both, and a value has its own shape.
        unsafe {
            let cursor = Cursor { position: &Cell::new((*this).start), width: (*this).width };
            walk_whole(value, value, Harvest(cursor));
        }
    }
}

impl Drop for Lanes {
    #[inline]
    fn drop(&mut self) {
        let layout = self.extent.layout(self.width);
        if layout.size() > 0 {
            // SAFETY: `zeroed` allocated this layout.
            unsafe { dealloc(self.start.doubles.cast(), layout) }
        }
    }
}

/// Hands out the lanes run by run. Its position is a local, since a thunk must not write the lanes.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    position: &'a Cell<Position>,
    width: usize,
}

impl Shadows for Cursor<'_> {
    #[inline]
    fn next<F: Primitive>(self, _: *const F, count: usize) -> *const F {
        let Position { doubles, singles } = self.position.get();
        let step = count * self.width;
        if const { is_double::<F>() } {
            self.position.set(Position { doubles: doubles.wrapping_add(step), singles });
            doubles.cast()
        } else {
            self.position.set(Position { doubles, singles: singles.wrapping_add(step) });
            singles.cast()
        }
    }
}

pub const WRITE: u8 = 0;
pub const READ: u8 = 1;
pub const ADD_TO: u8 = 2;

/// Moves floats between a value and one direction.
#[derive(Clone, Copy)]
pub struct Transfer<'a, const ACTION: u8> {
    pub cursor: Cursor<'a>,
    pub direction: usize,
}

impl<const ACTION: u8> Walker for Transfer<'_, ACTION> {
    #[inline]
    unsafe fn floats<F: Primitive>(self, floats: *const F, _: *const F, count: usize) {
        let lanes = self.cursor.next(floats, count).cast_mut();
        for index in 0..count {
            // SAFETY: `transfer` has checked the direction and the room.
            unsafe {
                let lane = lanes.add(index * self.cursor.width + self.direction);
                let float = floats.add(index).cast_mut();
                match ACTION {
                    WRITE => *lane = *float,
                    READ => *float = *lane,
                    _ => *float = (*float).plus(*lane),
                }
            }
        }
    }
}

/// A clone of `value` that needs no `Clone` bound.
#[inline]
pub fn copy_of<X: Input + ?Sized>(value: &X) -> X::Gradient {
    let mut copy = value.zero_gradient();
    copy_floats(value, copy.borrow_mut());
    copy
}

/// Sets the floats of `to` to those of `from`. Panics unless the two have one shape.
#[inline]
pub fn copy_floats<T: Differentiable + ?Sized>(from: &T, to: &mut T) {
    #[derive(Clone, Copy)]
    struct Copier;

    impl Walker for Copier {
        const ORDER: Order = Order::Any;

        #[inline]
        unsafe fn floats<F: Primitive>(self, to: *const F, from: *const F, count: usize) {
            // SAFETY: one run is borrowed exclusively, so the other lies elsewhere.
            unsafe { to.cast_mut().copy_from_nonoverlapping(from, count) }
        }
    }

    assert!(shape::matches(from, to), "floats can be copied only between values of one shape");
    // SAFETY: the shapes are equal, and `to` is ours to write.
    unsafe { walk_whole(&raw mut *to, from, Copier) }
}
