//! Takes derivatives from a value or adds some to it, and leaves its floats as they are.

use core::mem::MaybeUninit;

use crate::differentiable::Walker;
use crate::primitive::Primitive;
use crate::walk::walk_whole;
use crate::{Differentiable, markers, shape};

#[cold]
fn unrepeatable(rule: &str) -> ! {
    panic!(
        "cannot differentiate a function with a rule twice: an argument of the function whose rule \
         is `{rule}` has an active skipped field, so it ran a second time, and gave another result\n\
         help: do not skip that field, or pass what changes from call to call as an argument"
    );
}

/// Makes the floats of a value constants, to the innermost derivative alone.
pub fn hold<T: Differentiable + ?Sized>(value: &mut T) -> *mut T {
    let value = &raw mut *value;
    // SAFETY: a value has its own shape, and this one may be written.
    unsafe { walk_whole(value, value, Combine::<false>("")) };
    value
}

/// Adds the derivatives of `other` to those of `value`, whose floats it equals.
pub fn add_derivatives<T: Differentiable + ?Sized>(value: &mut T, other: &T, rule: &'static str) {
    if !shape::matches(value, other) {
        unrepeatable(rule);
    }
    // SAFETY: the shapes are equal, and `value` is ours to write.
    unsafe { walk_whole(&raw mut *value, other, Combine::<true>(rule)) }
}

/// The walk of [`add_derivatives`] if it `ADDS`, and otherwise that of [`hold`]. It names the rule.
#[derive(Clone, Copy)]
struct Combine<const ADDS: bool>(&'static str);

impl<const ADDS: bool> Walker for Combine<ADDS> {
    unsafe fn floats<F: Primitive>(self, floats: *const F, others: *const F, count: usize) {
        for index in 0..count {
            // SAFETY: both runs have `count` floats, and the first may be written.
            unsafe {
                let (float, other) = (floats.add(index).cast_mut(), *others.add(index));
                let own = (*float).widen();
                if ADDS && own != other.widen() && !own.is_nan() {
                    unrepeatable(self.0);
                }
                *float = match ADDS {
                    false => F::narrow(held(own)),
                    true if own.is_finite() => F::narrow(other.widen() - (held(own) - own)),
                    true => other,
                };
            }
        }
    }
}

/// `value`, as a constant to the innermost derivative. Unlike `detach`, it leaves the others alone.
#[inline(never)]
fn held(value: f64) -> f64 {
    unsafe extern "C-unwind" fn copy(data: *mut u8) {
        // SAFETY: `held` passes such a pair.
        unsafe {
            let [from, to] = data.cast::<[*mut f64; 2]>().read();
            to.write(from.read());
        }
    }

    let mut constant = MaybeUninit::<f64>::uninit();
    let mut both = [&raw const value, constant.as_mut_ptr()];
    // SAFETY: `copy` writes only the slot, which has not been read yet.
    unsafe {
        markers::outside(copy, (&raw mut both).cast());
        constant.assume_init()
    }
}
