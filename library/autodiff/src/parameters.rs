//! The floats of a value as a list of numbers, for optimisers.

use alloc::vec;
use alloc::vec::Vec;
use core::cell::Cell;

use crate::Differentiable;
use crate::differentiable::{Order, Walker};
use crate::lanes::Extent;
use crate::primitive::Primitive;
use crate::shape::Check;
use crate::walk::walk_whole;

/// Reads and updates all the floats of a value at once. Every [`Differentiable`] type has it.
///
/// The floats come in the order of fields and items. Skipped fields have none.
///
/// ```
/// use autodiff::{Parameters, grad};
///
/// let mut point = (vec![1.0, 2.0], 3.0_f32);
/// assert_eq!(point.to_flat(), [1.0, 2.0, 3.0]);
///
/// let gradient = grad(|(v, s): &(Vec<f64>, f32)| v[0] * f64::from(*s), &point);
/// point.add_scaled(-0.5, &gradient);
/// assert_eq!(point, (vec![-0.5, 2.0], 2.5));
///
/// point.set_flat(&[7.0, 8.0, 9.0]);
/// assert_eq!(point, (vec![7.0, 8.0], 9.0));
/// ```
pub trait Parameters: Differentiable {
    /// Every float, as an `f64`.
    #[must_use]
    fn to_flat(&self) -> Vec<f64>;

    /// Sets the floats to `numbers`, in the order of [`to_flat`](Self::to_flat).
    ///
    /// # Panics
    ///
    /// If there are more or fewer numbers than floats. Nothing is written then.
    fn set_flat(&mut self, numbers: &[f64]);

    /// Adds `factor` times each float of `other` to the same float of `self`.
    ///
    /// # Panics
    ///
    /// If the two differ in shape. Nothing is written then.
    fn add_scaled(&mut self, factor: f64, other: &Self);
}

impl<T: Differentiable + ?Sized> Parameters for T {
    fn to_flat(&self) -> Vec<f64> {
        let mut numbers = vec![0.0; Extent::of(self).count()];
        // SAFETY: a value has its own shape, and there is room for all its floats.
        unsafe { T::walk(self, self, Exchange::<false>(&Cell::new(numbers.as_mut_ptr()))) };
        numbers
    }

    #[track_caller]
    fn set_flat(&mut self, numbers: &[f64]) {
        let (floats, given) = (Extent::of(self).count(), numbers.len());
        assert!(
            floats == given,
            "`set_flat`: the slice has the wrong length: the value has {floats} floats, but the \
             slice has length {given}"
        );
        let (value, next) = (&raw mut *self, Cell::new(numbers.as_ptr().cast_mut()));
        // SAFETY: the value is ours to write, and there is a number to read for each float.
        unsafe { T::walk(value, value, Exchange::<true>(&next)) }
    }

    #[track_caller]
    fn add_scaled(&mut self, factor: f64, other: &Self) {
        Check::Addend.enforce("add_scaled", "self", self, other);
        // SAFETY: the shapes are equal, and `self` is ours to write.
        unsafe { walk_whole(&raw mut *self, other, AddScaled(factor)) }
    }
}

/// Copies floats to the next numbers, or from them if it `SETS`.
#[derive(Clone, Copy)]
struct Exchange<'a, const SETS: bool>(&'a Cell<*mut f64>);

impl<const SETS: bool> Walker for Exchange<'_, SETS> {
    const ORDER: Order = Order::Declared;

    #[inline]
    unsafe fn floats<F: Primitive>(self, floats: *const F, _: *const F, count: usize) {
        let numbers = self.0.replace(self.0.get().wrapping_add(count));
        for at in 0..count {
            // SAFETY: whoever walks has counted the floats, and may write the destination.
            unsafe {
                if SETS {
                    *floats.add(at).cast_mut() = F::narrow(*numbers.add(at));
                } else {
                    *numbers.add(at) = (*floats.add(at)).widen();
                }
            }
        }
    }
}

#[derive(Clone, Copy)]
struct AddScaled(f64);

impl Walker for AddScaled {
    const ORDER: Order = Order::Any;

    #[inline]
    unsafe fn floats<F: Primitive>(self, floats: *const F, others: *const F, count: usize) {
        for at in 0..count {
            // SAFETY: both runs have `count` floats, and the first may be written.
            unsafe {
                let sum = (*floats.add(at)).widen() + self.0 * (*others.add(at)).widen();
                *floats.add(at).cast_mut() = F::narrow(sum);
            }
        }
    }
}
