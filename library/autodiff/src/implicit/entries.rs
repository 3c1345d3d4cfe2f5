//! Sees the unknowns, and the residual, as a list of `f64`s.

use core::cell::Cell;

use crate::Differentiable;
use crate::differentiable::Walker;
use crate::primitive::Primitive;
use crate::walk::walk_whole;

/// How many floats a value has, and the rounding error of the coarsest.
#[inline]
pub fn measure<X: Differentiable>(value: &X) -> (usize, f64) {
    #[derive(Clone, Copy)]
    struct Measure<'a>(&'a Cell<(usize, f64)>);

    impl Walker for Measure<'_> {
        #[inline]
        unsafe fn floats<F: Primitive>(self, _: *const F, _: *const F, count: usize) {
            let (total, epsilon) = self.0.get();
            let is_single = size_of::<F>() == 4 && count > 0;
            self.0.set((total + count, if is_single { f32::EPSILON.into() } else { epsilon }));
        }
    }

    let found = Cell::new((0, f64::EPSILON));
    // SAFETY: a value has its own shape, and the walker touches nothing.
    unsafe { walk_whole(value, value, Measure(&found)) };
    found.get()
}

/// Copies the floats of `value` to the start of `entries`.
#[inline]
pub fn read<X: Differentiable>(value: &X, entries: &mut [f64]) {
    let entries = Cell::from_mut(entries).as_slice_of_cells();
    let note = |at: usize, float| {
        entries[at].set(float);
        None
    };
    // SAFETY: a value has its own shape, and nothing is written to it.
    unsafe { walk_whole(value, value, Each { position: &Cell::new(0), visit: note }) }
}

/// Replaces each float by what `new` makes of its position and its value.
#[inline]
pub fn update<X: Differentiable>(value: &mut X, new: impl Fn(usize, f64) -> f64) {
    let (value, visit) = (&raw mut *value, |at, float| Some(new(at, float)));
    // SAFETY: a value has its own shape, and this one may be written.
    unsafe { walk_whole(value, value, Each { position: &Cell::new(0), visit }) }
}

/// A value with the shape of `like`, and these floats.
#[inline]
pub fn shaped<X: Differentiable>(like: &X, entries: &[f64]) -> X {
    let mut value = like.zeroed();
    update(&mut value, |at, _| entries[at]);
    value
}

/// Shows each float to `visit`, and writes back what that gives, if anything.
#[derive(Clone, Copy)]
struct Each<'a, V> {
    position: &'a Cell<usize>,
    visit: V,
}

impl<V: Fn(usize, f64) -> Option<f64> + Copy> Walker for Each<'_, V> {
    #[inline]
    unsafe fn floats<F: Primitive>(self, floats: *const F, _: *const F, count: usize) {
        let start = self.position.replace(self.position.get() + count);
        for index in 0..count {
            // SAFETY: the run is part of a borrowed value, which only `update` writes.
            unsafe {
                if let Some(new) = (self.visit)(start + index, (*floats.add(index)).widen()) {
                    *floats.add(index).cast_mut() = F::narrow(new);
                }
            }
        }
    }
}
