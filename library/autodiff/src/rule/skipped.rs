//! Keeps the derivatives that a rule cannot speak of: those of the arguments' skipped fields.
//!
//! If the engine finds that such a field may be active, the body runs inside the derivative, on
//! copies whose other floats are held constant. The rule then adds what those floats contribute.

use core::borrow::BorrowMut;
use core::mem::{self, ManuallyDrop, MaybeUninit};
use core::ptr;

use super::copies::Items;
use super::{Argument, ByValue, Cloned, Function, Mutable, Output, Owned, Rule, Shared};
use crate::differentiable::Contents;
use crate::lanes::copy_of;
use crate::markers::{self, call_chosen};
use crate::walk::{Walker, conceal, walk_whole};
use crate::{Differentiable, Float, Input, shape};

/// Has `run` put the rule in the function's place, unless that would lose a derivative.
#[inline(always)]
pub fn guard<V, R, F: Function<V, R>, U: Rule<V, R>>(
    values: V,
    function: F,
    rule: U,
    run: impl FnOnce(V, F, U) -> R,
) -> R {
    fn by_rule<V, R, F, U: Rule<V, R>>(
        (values, function, rule, run): (V, F, U, impl FnOnce(V, F, U) -> R),
    ) -> R {
        U::Arguments::conceal(&values);
        run(values, function, rule)
    }

    if const { F::IS_STAND_IN || !U::Arguments::MAY_SKIP } {
        return run(values, function, rule);
    }
    let by_both = |(values, function, rule, _)| by_body_and_rule(values, function, rule);
    call_chosen((values, function, rule, run), by_both, [by_rule; 2], [by_rule; 2])
}

fn by_body_and_rule<V, R, U: Rule<V, R>>(values: V, function: impl Function<V, R>, rule: U) -> R {
    let mut kept = rule.arguments().keep(&values);
    // SAFETY: the macro has checked that the function keeps no `&mut` argument. The call takes over
    // the values, of which `merge` uses only those borrows. The stand-in runs once, within the call.
    unsafe {
        let result = function.call_body(U::Arguments::for_body(&values, &mut kept));
        let (mut result, values) = (ManuallyDrop::new(result), ManuallyDrop::new(values));
        let stand_in = stand_in::<V, R, U::Arguments, U::Output>(&kept, &*result);
        let ruled = function.with_stand_in(stand_in).call(ptr::read(&*values));
        U::Output::merge(&mut result, ruled);
        U::Arguments::merge(&mut kept, &*values);
        ManuallyDrop::into_inner(result)
    }
}

/// A body that gives what the real one has already given.
///
/// # Safety
///
/// It may be called once, while both pointers are valid.
unsafe fn stand_in<V, R, A: Skipping<V>, O: Output<R>>(
    kept: *const A::Kept,
    result: *const R,
) -> impl Fn(V) -> R + Copy {
    // SAFETY: the caller's promise.
    move |values| unsafe {
        A::imitate(&*kept, values);
        O::imitate(&*result)
    }
}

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
    unsafe fn merge(_kept: &mut Self::Kept, _value: *const V) {}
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

    unsafe fn merge(kept: &mut Self::Kept, values: *const (V, Vs)) {
        // SAFETY: as above.
        unsafe {
            First::merge(&mut kept.0, &raw const (*values).0);
            Rest::merge(&mut kept.1, &raw const (*values).1);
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

    unsafe fn merge(kept: &mut Self::Kept, value: *const &'p mut T) {
        // SAFETY: the caller's promise.
        let value = unsafe { &mut *value.cast::<*mut T>().read() };
        add_derivatives::<T>(kept.last.copy.borrow_mut(), value);
        swap::<T>(kept.last.copy.borrow_mut(), value);
    }
}

fn swap<T: Items + ?Sized>(first: &mut T, second: &mut T) {
    // SAFETY: both are borrowed exclusively.
    let (first, second) = unsafe { (&mut *T::items(first), &mut *T::items(second)) };
    first.iter_mut().zip(second).for_each(|(first, second)| mem::swap(first, second));
}

/// Makes the floats of a value constants, to the innermost derivative alone.
fn hold<T: Differentiable + ?Sized>(value: &mut T) -> *mut T {
    let value = &raw mut *value;
    // SAFETY: a value has its own shape, and this one may be written.
    unsafe { walk_whole(value, value, Combine::<false>) };
    value
}

/// Adds the derivatives of `other` to those of `value`, whose floats it equals.
pub fn add_derivatives<T: Differentiable + ?Sized>(value: &mut T, other: &T) {
    assert!(shape::matches(value, other), "a stand-in gives values of the body's shapes");
    // SAFETY: the shapes are equal, and `value` is ours to write.
    unsafe { walk_whole(&raw mut *value, other, Combine::<true>) }
}

/// The walk of [`add_derivatives`] if it `ADDS`, and otherwise that of [`hold`].
#[derive(Clone, Copy)]
struct Combine<const ADDS: bool>;

impl<const ADDS: bool> Walker for Combine<ADDS> {
    unsafe fn floats<F: Float>(self, floats: *const F, others: *const F, count: usize) {
        for index in 0..count {
            // SAFETY: both runs have `count` floats, and the first may be written.
            unsafe {
                let (float, other) = (floats.add(index).cast_mut(), *others.add(index));
                let own = (*float).widen();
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
