//! Lets several values share the one allocation of some lanes.

use core::mem::ManuallyDrop;
use core::ops::Deref;

use super::{Extent, Lanes, Position};
use crate::Differentiable;
use crate::primitive::Primitive;

impl Lanes {
    /// All of the lanes as a part, to be split among several values.
    ///
    /// # Safety
    ///
    /// The lanes must outlive the use of this part and of all that are made from it.
    #[inline]
    pub unsafe fn whole(&self) -> Part {
        Part::new(self.start, self.extent, self.width)
    }

    /// How many floats the lanes are for.
    #[inline]
    pub fn count(&self) -> usize {
        self.extent.count()
    }

    /// One direction of one float. The `f64`s are counted first.
    #[inline]
    pub fn get(&self, float: usize, direction: usize) -> f64 {
        // SAFETY: the place is within the lanes.
        unsafe {
            match self.locate(float, direction) {
                Place::Double(lane) => *lane,
                Place::Single(lane) => f64::from(*lane),
            }
        }
    }

    #[inline]
    fn locate(&self, float: usize, direction: usize) -> Place {
        assert!(float < self.count() && direction < self.width, "the lane is out of range");
        let Self { start, extent, width } = *self;
        match float.checked_sub(extent.doubles) {
            None => Place::Double(start.doubles.wrapping_add(float * width + direction)),
            Some(single) => Place::Single(start.singles.wrapping_add(single * width + direction)),
        }
    }
}

enum Place {
    Double(*mut f64),
    Single(*mut f32),
}

/// Some of the floats of lanes that something else owns. Parts may overlap.
pub struct Part(ManuallyDrop<Lanes>);

impl Part {
    #[inline]
    fn new(start: Position, extent: Extent, width: usize) -> Self {
        Self(ManuallyDrop::new(Lanes { start, extent, width }))
    }

    #[inline]
    pub fn empty() -> Self {
        Self(ManuallyDrop::new(Lanes::empty()))
    }

    /// Takes the lanes of the first floats away, and returns them.
    #[inline]
    pub fn split_off(&mut self, first: Extent) -> Self {
        let Lanes { start, extent, width } = *self.0;
        assert!(first.doubles <= extent.doubles && first.singles <= extent.singles);
        self.0.start = Position {
            doubles: start.doubles.wrapping_add(first.doubles * width),
            singles: start.singles.wrapping_add(first.singles * width),
        };
        self.0.extent.doubles -= first.doubles;
        self.0.extent.singles -= first.singles;
        Self::new(start, first, width)
    }

    #[inline]
    pub fn write<T: Differentiable + ?Sized>(&mut self, direction: usize, shadow: &T) {
        self.0.write(direction, shadow);
    }

    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline]
    pub fn take_copy(&mut self) -> Lanes {
        self.0.take_copy()
    }

    #[inline]
    pub fn copy_from(&mut self, other: &Lanes) {
        self.0.copy_from(other);
    }

    /// Sets what [`Lanes::get`] gives.
    #[inline]
    pub fn set(&mut self, float: usize, direction: usize, value: f64) {
        // SAFETY: the place is within the lanes, which are ours to write.
        unsafe {
            match self.locate(float, direction) {
                Place::Double(lane) => *lane = value,
                Place::Single(lane) => *lane = value as f32,
            }
        }
    }

    /// Sets each NaN of one direction to zero.
    pub fn clear_nans(&mut self, direction: usize) {
        let Lanes { start, extent, width } = *self.0;
        assert!(direction < width, "the direction is out of range");
        // SAFETY: each region holds `width` floats for each of the extent's.
        unsafe {
            (0..extent.doubles).for_each(|i| clear_nan(start.doubles.add(i * width + direction)));
            (0..extent.singles).for_each(|i| clear_nan(start.singles.add(i * width + direction)));
        }
    }
}

#[inline]
unsafe fn clear_nan<F: Primitive>(float: *mut F) {
    // SAFETY: the caller passes a writable float.
    unsafe {
        if (*float).widen().is_nan() {
            *float = F::narrow(0.0);
        }
    }
}

impl Clone for Part {
    #[inline]
    fn clone(&self) -> Self {
        Self::new(self.start, self.extent, self.width)
    }
}

impl Deref for Part {
    type Target = Lanes;

    #[inline]
    fn deref(&self) -> &Lanes {
        &self.0
    }
}
