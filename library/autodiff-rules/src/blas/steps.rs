//! What the routines are described with, besides the operations of `dense` as they are.

use core::mem::MaybeUninit;
use core::ptr::dangling;

use autodiff::overwrites;

use crate::Real;
use crate::seam::dense::Product;
use crate::seam::{Kernel, Part, Run, Strided};

/// One function of the dense seam, as a constant, so that its call is direct.
macro_rules! rule {
    ($name:ident) => {
        const { $crate::dense::rules().$name }
    };
}
pub(super) use rule;

/// `c = alpha a b + beta c`, on whole matrices.
#[inline]
pub unsafe fn multiply<T: Real>(
    alpha: T,
    [a, b]: [Strided<T>; 2],
    beta: T,
    c: Strided<T>,
    kernel: Kernel<T>,
    run: Run,
) {
    let (a, b, c) = ((a, Part::Whole), (b, Part::Whole), (c, Part::Whole));
    // SAFETY: the caller's promise.
    unsafe { rule!(product)(Product { alpha, a, b, beta, c }, kernel, Some(run)) }
}

/// `c = factor c`.
#[inline]
pub unsafe fn scale<T: Real>(factor: T, c: Strided<T>, run: Run) {
    let factors = [empty([c.shape[0], 0]), empty([0, c.shape[1]])];
    // SAFETY: the caller's promise.
    unsafe { multiply(T::ONE, factors, factor, c, None, run) }
}

/// Runs code that changes the values of `output`, whose derivatives stay as they are. What it gives is
/// a constant.
#[inline]
pub unsafe fn ahead<T: Real, R>(output: Strided<T>, run: Run<R>) -> R {
    let mut result = MaybeUninit::<R>::uninit();
    let slot = result.as_mut_ptr();
    // SAFETY: the closure runs once, and fills the slot that has been declared.
    unsafe {
        overwrites(slot.cast(), size_of::<R>());
        scale(T::ONE, output, &mut || slot.write(run()));
        result.assume_init()
    }
}

/// As [`ahead`], for code that changes no float.
#[inline]
pub unsafe fn unseen<R>(run: Run<R>) -> R {
    // SAFETY: the matrix has no entry.
    unsafe { ahead(empty::<f64>([0, 0]), run) }
}

#[inline]
pub fn empty<T>(shape: [usize; 2]) -> Strided<T> {
    Strided::new(dangling(), shape, [0, 0])
}
