//! Takes a sweep's lanes across the boundary as they lie.
//!
//! An ordinary batch copies each direction in and out, which would take longer than a simple residual.

use alloc::vec::Vec;
use core::marker::PhantomData;
use core::ptr;

use super::sweep::Sink;
use crate::boundary::outcome::Outcome;
use crate::boundary::role::Role;
use crate::markers;
use crate::runtime::zeros;
use crate::walk::enter;

/// So many lines of a result are handed on at a time, which keeps them in the nearest cache. The next
/// ones are fetched meanwhile, which a processor does for only so many.
const STRETCH: usize = 24;

/// The tangents or the adjoints of a slice, with the directions side by side.
pub struct Lanes<'a> {
    start: *const f64,
    length: usize,
    width: usize,
    _borrow: PhantomData<&'a [f64]>,
}

impl<'a> Lanes<'a> {
    /// # Safety
    ///
    /// Only a forward derivative of this width may be given them.
    pub unsafe fn tangents(lanes: &'a [f64], width: usize) -> Self {
        Lanes { start: lanes.as_ptr(), length: lanes.len(), width, _borrow: PhantomData }
    }

    /// # Safety
    ///
    /// Only a derivative of this width may be given them.
    pub unsafe fn adjoints(lanes: &'a mut [f64], width: usize) -> Self {
        Lanes { start: lanes.as_mut_ptr(), length: lanes.len(), width, _borrow: PhantomData }
    }
}

// SAFETY: there is a lane for each direction of each float, and the function only reads the slice.
unsafe impl<'p> Role<&'p [f64]> for Lanes<'_> {
    type Gradient = ();
    type Entered = ();

    #[inline]
    fn check(&self, _: &str, x: &&'p [f64]) {
        assert!(self.length == x.len() * self.width, "the lanes were made for another point");
    }

    #[inline]
    unsafe fn enter(this: *mut Self, x: *const &'p [f64]) -> (&'p [f64], ()) {
        // SAFETY: both are borrowed for the whole request.
        unsafe {
            let lanes = ptr::slice_from_raw_parts((*this).start, (*this).length);
            (&*enter::<[f64], true>(*x, lanes), ())
        }
    }

    #[inline]
    fn gradient(self) {}
}

// SAFETY: `settle` returns only if there is a lane for each direction of each float.
unsafe impl Outcome<Vec<f64>> for Lanes<'_> {
    type Returned = ();

    #[inline]
    fn settle(&mut self, derivative: &str, result: &Vec<f64>) {
        require_rows(derivative, result.len(), self.length / self.width);
    }

    #[inline]
    unsafe fn harvest(this: *mut Self, result: *const Vec<f64>) {
        // SAFETY: in reverse mode, which alone seeds a result, the lanes are writable.
        unsafe {
            markers::harvest_f64((*result).as_ptr(), (*this).start.cast_mut(), (*result).len())
        }
    }

    #[inline]
    fn finish(self, _: Vec<f64>) {}
}

/// Hands the tangents of a result to a sink.
pub struct Stream<'a> {
    rows: usize,
    width: usize,
    buffer: Vec<f64>,
    sink: Sink<'a>,
}

impl<'a> Stream<'a> {
    /// # Safety
    ///
    /// Only a forward derivative of this width may be given it.
    pub unsafe fn new(rows: usize, width: usize, sink: Sink<'a>) -> Self {
        Stream { rows, width, buffer: zeros(rows.min(STRETCH) * width), sink }
    }
}

// SAFETY: once `settle` has returned, the buffer has room for each stretch.
unsafe impl Outcome<Vec<f64>> for Stream<'_> {
    type Returned = ();

    #[inline]
    fn settle(&mut self, derivative: &str, result: &Vec<f64>) {
        require_rows(derivative, result.len(), self.rows);
    }

    // What runs outside from the thunk itself is not looked into.
    #[inline(always)]
    unsafe fn harvest(this: *mut Self, result: *const Vec<f64>) {
        // SAFETY: each stretch lies within the result. The sink writes only what the library owns.
        unsafe {
            let (floats, count) = ((*result).as_ptr(), (*result).len());
            let (buffer, mut first) = ((*this).buffer.as_mut_ptr(), 0);
            while first < count {
                let length = STRETCH.min(count - first);
                markers::harvest_f64(floats.add(first), buffer, length);
                markers::vacate(floats.add(first), length);
                let mut stretch = (this, first, length);
                markers::outside(hand_on, (&raw mut stretch).cast());
                first += length;
            }
        }
    }

    #[inline]
    fn finish(self, _: Vec<f64>) {}
}

unsafe extern "C-unwind" fn hand_on(data: *mut u8) {
    // SAFETY: `harvest` passes such a triple, and waits.
    let (stream, first, length) = unsafe {
        let (stream, first, length) = data.cast::<(*mut Stream, usize, usize)>().read();
        (&mut *stream, first, length)
    };
    (stream.sink)(first, &stream.buffer[..length * stream.width]);
}

fn require_rows(derivative: &str, outputs: usize, rows: usize) {
    assert!(
        outputs == rows,
        "`{derivative}`: `f` gave {outputs} outputs, but the pattern has {rows} rows"
    );
}
