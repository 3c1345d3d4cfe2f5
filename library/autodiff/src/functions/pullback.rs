//! Reverse mode in two calls: the function now, and its pullback later.

use alloc::boxed::Box;
use core::borrow::{Borrow, BorrowMut};
use core::cell::RefCell;
use core::mem::ManuallyDrop;

use autodiff_macros::library_site;

use super::Input;
use crate::boundary::Site;
use crate::lanes::{copy_floats, copy_of};
use crate::runtime::{self, Suspended};
use crate::shape::Check;
use crate::walk::{Harvest, Paired, conceal, enter, walk_whole};
use crate::{Differentiable, markers};

library_site!(split Vjp, vjp, Reverse, Duplicated, Active);

/// All that the reverse sweep may read or write, so that the user can change none of it.
#[repr(C)]
struct Pack<X: Input + ?Sized, Y, F> {
    suspended: Option<Suspended>,
    /// The thunk moves it out without a trace.
    f: ManuallyDrop<F>,
    x: X::Gradient,
    gradient: X::Gradient,
    /// The result and its seed.
    outcome: Option<(Y, Y)>,
}

/// Owns a pack through a raw pointer, since the tape points into it.
struct Pullback<X: Input + ?Sized, Y, F>(*mut Pack<X, Y, F>);

impl<X: Input + ?Sized, Y, F> Drop for Pullback<X, Y, F> {
    fn drop(&mut self) {
        // SAFETY: `vjp` leaked this box.
        drop(unsafe { Box::from_raw(self.0) });
    }
}

/// The value of `f` at `x`, and a *pullback* that turns a seed for that value into a gradient.
///
/// `f` runs once. The pullback owns the tape, and can be called any number of times or dropped.
///
/// # Panics
///
/// The pullback panics if the seed does not have the shape of the value.
///
/// ```
/// let (y, pullback) = autodiff::vjp(|x: &[f64]| vec![x[0] * x[1], x[1]], &[2.0, 3.0][..]);
/// assert_eq!(y, [6.0, 3.0]);
/// assert_eq!(pullback(&vec![1.0, 0.0]), [3.0, 2.0]);
/// assert_eq!(pullback(&vec![0.0, 1.0]), [0.0, 1.0]);
/// ```
#[inline]
pub fn vjp<X, Y, F>(f: F, x: &X) -> (Y, impl Fn(&Y) -> X::Gradient + use<X, Y, F>)
where
    X: Input + ?Sized,
    Y: Differentiable,
    F: FnOnce(&X) -> Y,
{
    split(Vjp, f, x)
}

/// [`vjp`], for a site that is declared `split`.
#[inline]
pub fn split<S, X, Y, F>(_: S, f: F, x: &X) -> (Y, impl Fn(&Y) -> X::Gradient + use<S, X, Y, F>)
where
    S: Site,
    X: Input + ?Sized,
    Y: Differentiable,
    F: FnOnce(&X) -> Y,
{
    let (x, gradient) = (copy_of(x), x.zero_gradient());
    let f = ManuallyDrop::new(f);
    let pack = Pack::<X, Y, F> { suspended: None, f, x, gradient, outcome: None };
    let pullback = Pullback(Box::into_raw(runtime::boxed(pack)));
    // SAFETY: the thunk is the one for this type of pack, and leaves an outcome.
    let y = unsafe {
        markers::request(thunk::<S, X, Y, F>, pullback.0.cast());
        copy_of(&(*pullback.0).outcome.as_ref().unwrap_unchecked().0)
    };
    let pullback = RefCell::new(pullback);
    (y, move |seed: &Y| pullback.borrow_mut().pull(seed))
}

impl<X: Input + ?Sized, Y: Differentiable, F> Pullback<X, Y, F> {
    fn pull(&mut self, seed: &Y) -> X::Gradient {
        let pack = self.0;
        // SAFETY: the request has returned, and all that it was given is in the pack. The shadows
        // are written float by float, so they stay where the tape says.
        unsafe {
            let (y, own_seed) = (*pack).outcome.as_mut().unwrap_unchecked();
            Check::Seed.enforce("vjp", "result", y, seed);
            copy_floats(seed, own_seed);
            let mut gradient = (*pack).x.borrow().zero_gradient();
            copy_floats::<X>(gradient.borrow(), (*pack).gradient.borrow_mut());
            (*pack).suspended.as_mut().unwrap_unchecked().reverse();
            copy_floats::<X>((*pack).gradient.borrow(), gradient.borrow_mut());
            gradient
        }
    }
}

unsafe extern "C-unwind" fn thunk<S, X, Y, F>(data: *mut u8)
where
    S: Site,
    X: Input + ?Sized,
    Y: Differentiable,
    F: FnOnce(&X) -> Y,
{
    let pack = data.cast::<Pack<X, Y, F>>();
    // SAFETY: `vjp` passes such a pack, in which the gradient has the shape of `x`. `settle` makes
    // the seed in the shape of the result.
    unsafe {
        markers::describe(S::DESCRIPTION.as_ptr(), S::DESCRIPTION.len(), &runtime::TABLE);
        let x = enter::<X, true>((*pack).x.borrow(), (*pack).gradient.borrow());
        let f = (&raw const (*pack).f).cast::<F>().read();
        // The pack comes to own the result. This copy stays to be harvested, as only it has a twin.
        let result = ManuallyDrop::new(f(&*x));
        let result = (&raw const result).cast::<Y>();
        conceal(&*result);
        let mut exit = [(&raw const (*pack).outcome).cast::<u8>(), result.cast()];
        markers::outside(settle::<Y>, (&raw mut exit).cast());
        let seed = &raw mut (*pack).outcome.as_mut().unwrap_unchecked().1;
        walk_whole(result, seed, Harvest(Paired));
    }
}

unsafe extern "C-unwind" fn settle<Y: Differentiable>(data: *mut u8) {
    // SAFETY: the thunk passes a slot that holds `None`, and gives up the result.
    unsafe {
        let [slot, result] = data.cast::<[*mut u8; 2]>().read();
        let result = result.cast::<Y>().read();
        let seed = result.zeroed();
        slot.cast::<Option<(Y, Y)>>().write(Some((result, seed)));
    }
}
