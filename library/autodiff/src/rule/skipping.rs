//! What each kind of argument does when the body has to help a rule, as `guard` decides.

use core::borrow::BorrowMut;
use core::mem;

use super::argument::{Argument, ByValue, Cloned, Mutable, Owned, Shared};
use super::combine::{add_derivatives, hold};
use super::copies::Items;
use crate::differentiable::Contents;
use crate::lanes::copy_of;
use crate::walk::conceal;
use crate::{Differentiable, Input};

/// The activity of an argument that may have skipped fields. The defaults are those of a constant.
pub trait Skipping<V>: Argument<V> {
    const MAY_SKIP: bool = false;

    #[inline]
    fn conceal(_value: &V) {}

    /// As `for_function`, with the differentiated floats held constant.
    ///
    /// # Safety
    ///
    /// As `for_function`, for any reference in the result.
    unsafe fn for_body(value: &V, kept: &mut Self::Kept) -> V {
        // SAFETY: the caller's promise.
        unsafe { Self::for_function(value, kept) }
    }

    /// Does to the argument what the body has done to its copy.
    fn imitate(_kept: &Self::Kept, _value: V) {}

    /// Moves the body's final value into the argument, adding the derivatives that it finds there.
    ///
    /// # Safety
    ///
    /// If the argument is a `&mut`, it must still be valid.
    unsafe fn merge(_kept: &mut Self::Kept, _value: *const V, _rule: &'static str) {}
}

impl Skipping<()> for () {}

impl<T: Clone> Skipping<T> for Cloned {}

impl<T: alloc::borrow::ToOwned + ?Sized> Skipping<&T> for Owned {}

impl<V, Vs, First: Skipping<V>, Rest: Skipping<Vs>> Skipping<(V, Vs)> for (First, Rest) {
    const MAY_SKIP: bool = First::MAY_SKIP || Rest::MAY_SKIP;

    #[inline]
    fn conceal(values: &(V, Vs)) {
        First::conceal(&values.0);
        Rest::conceal(&values.1);
    }

    unsafe fn for_body(values: &(V, Vs), kept: &mut Self::Kept) -> (V, Vs) {
        // SAFETY: what the caller promises for the list holds for its parts.
        unsafe { (First::for_body(&values.0, &mut kept.0), Rest::for_body(&values.1, &mut kept.1)) }
    }

    fn imitate(kept: &Self::Kept, values: (V, Vs)) {
        First::imitate(&kept.0, values.0);
        Rest::imitate(&kept.1, values.1);
    }

    unsafe fn merge(kept: &mut Self::Kept, values: *const (V, Vs), rule: &'static str) {
        // SAFETY: as above.
        unsafe {
            First::merge(&mut kept.0, &raw const (*values).0, rule);
            Rest::merge(&mut kept.1, &raw const (*values).1, rule);
        }
    }
}

impl<T: Differentiable> Skipping<T> for ByValue {
    const MAY_SKIP: bool = matches!(T::CONTENTS, Contents::Mixed);

    #[inline]
    fn conceal(value: &T) {
        conceal(value);
    }

    unsafe fn for_body(value: &T, _: &mut Self::Kept) -> T {
        let mut copy = copy_of(value);
        hold(&mut copy);
        copy
    }
}

impl<'p, T: Input + ?Sized> Skipping<&'p T> for Shared {
    const MAY_SKIP: bool = matches!(T::CONTENTS, Contents::Mixed);

    #[inline]
    fn conceal(value: &&'p T) {
        conceal(*value);
    }

    unsafe fn for_body(_: &&'p T, kept: &mut Self::Kept) -> &'p T {
        // SAFETY: the caller lets the reference go before it uses `kept` again.
        unsafe { &*hold::<T>(kept.0.copy.borrow_mut()) }
    }
}

impl<'p, T: Items + ?Sized> Skipping<&'p mut T> for Mutable {
    const MAY_SKIP: bool = matches!(T::CONTENTS, Contents::Mixed);

    #[inline]
    fn conceal(value: &&'p mut T) {
        conceal(&**value);
    }

    unsafe fn for_body(_: &&'p mut T, kept: &mut Self::Kept) -> &'p mut T {
        // SAFETY: the caller lets the reference go before it uses `kept` again.
        unsafe { &mut *hold::<T>(kept.last.copy.borrow_mut()) }
    }

    fn imitate(kept: &Self::Kept, value: &'p mut T) {
        swap::<T>(copy_of(kept.last.value()).borrow_mut(), value);
    }

    unsafe fn merge(kept: &mut Self::Kept, value: *const &'p mut T, rule: &'static str) {
        // SAFETY: the caller's promise.
        let value = unsafe { &mut *value.cast::<*mut T>().read() };
        add_derivatives::<T>(kept.last.copy.borrow_mut(), value, rule);
        swap::<T>(kept.last.copy.borrow_mut(), value);
    }
}

fn swap<T: Items + ?Sized>(first: &mut T, second: &mut T) {
    // SAFETY: both are borrowed exclusively.
    let (first, second) = unsafe { (&mut *T::items(first), &mut *T::items(second)) };
    first.iter_mut().zip(second).for_each(|(first, second)| mem::swap(first, second));
}
