//! Carries a call whose result may be an `Err`, after which no shadow has changed.
//!
//! An `Err` is not harvested, so no seed flows from it. But a `&mut` argument is an output too, and
//! its shadow may be used in place. If there is one, all shadows are saved before the call.

use alloc::vec::Vec;
use core::cell::RefCell;
use core::convert::Infallible;

use super::outcome::Outcome;
use super::role::Role;
use super::{Site, differentiate};
use crate::Differentiable;
use crate::differentiable::{Order, Walker};
use crate::primitive::Primitive;

/// A type whose name ends in `Result`. It is either std's, under any alias, or `Differentiable`.
pub trait Returned {
    /// What is differentiated.
    type Value;
    #[doc(hidden)]
    type Error;
    /// What a derivative returns that would otherwise return a `U`.
    type With<U>;

    #[doc(hidden)]
    const MAY_FAIL: bool;

    #[doc(hidden)]
    fn value(&self) -> Option<&Self::Value>;
    #[doc(hidden)]
    fn into_result(self) -> Result<Self::Value, Self::Error>;
    #[doc(hidden)]
    fn from_result<U>(result: Result<U, Self::Error>) -> Self::With<U>;
}

impl<R, E> Returned for Result<R, E> {
    type Value = R;
    type Error = E;
    type With<U> = Result<U, E>;

    const MAY_FAIL: bool = true;

    #[inline]
    fn value(&self) -> Option<&R> {
        self.as_ref().ok()
    }

    #[inline]
    fn into_result(self) -> Self {
        self
    }

    #[inline]
    fn from_result<U>(result: Result<U, E>) -> Result<U, E> {
        result
    }
}

impl<T: Differentiable> Returned for T {
    type Value = T;
    type Error = Infallible;
    type With<U> = U;

    const MAY_FAIL: bool = false;

    #[inline]
    fn value(&self) -> Option<&T> {
        Some(self)
    }

    #[inline]
    fn into_result(self) -> Result<T, Infallible> {
        Ok(self)
    }

    #[inline]
    fn from_result<U>(Ok(value): Result<U, Infallible>) -> U {
        value
    }
}

/// As [`differentiate`], with an `outcome` for the value in the result. `arrange` puts what that
/// function would return in order.
#[inline]
#[track_caller]
pub fn try_differentiate<S, Values, Roles, Out, T, U>(
    site: S,
    values: Values,
    roles: Roles,
    outcome: Out,
    body: impl FnOnce(Values) -> T,
    arrange: impl FnOnce((Out::Returned, Roles::Gradient)) -> U,
) -> T::With<U>
where
    S: Site,
    Roles: Role<Values>,
    Out: Outcome<T::Value>,
    T: Returned,
{
    const {
        assert!(
            !(T::MAY_FAIL && Roles::IS_OUTPUT && Roles::IS_UNBOUNDED),
            "a function that returns `Result` and writes a differentiated argument cannot \
             differentiate a raw pointer, whose shadow could not be put back on `Err`; take a slice"
        );
    }
    let saved = (T::MAY_FAIL && Roles::IS_OUTPUT).then(Saved::default);
    let roles = Saving { roles, saved: saved.as_ref() };
    let (result, roles) = differentiate(site, values, roles, Fallible(outcome), body);
    T::from_result(match result {
        Ok(returned) => Ok(arrange((returned, roles.gradient()))),
        Err(error) => {
            if let Some(saved) = &saved {
                // SAFETY: `roles` still borrows the shadows, and only `settle` would have moved them.
                unsafe { saved.restore() };
            }
            Err(error)
        }
    })
}

struct Fallible<Out>(Out);

// SAFETY: the value is settled and harvested, if there is one.
unsafe impl<T: Returned, Out: Outcome<T::Value>> Outcome<T> for Fallible<Out> {
    type Returned = Result<Out::Returned, T::Error>;

    #[inline]
    fn has_failed(result: &T) -> bool {
        result.value().is_none()
    }

    #[inline]
    fn settle(&mut self, derivative: &str, result: &T) {
        if let Some(value) = result.value() {
            self.0.settle(derivative, value);
        }
    }

    #[inline]
    unsafe fn harvest(this: *mut Self, result: *const T) {
        // SAFETY: what the caller promises for the result holds for its value.
        unsafe {
            if let Some(value) = (*result).value() {
                Out::harvest(&raw mut (*this).0, value);
            }
        }
    }

    #[inline]
    fn finish(self, result: T) -> Self::Returned {
        result.into_result().map(|value| self.0.finish(value))
    }
}

/// Saves the shadows of `roles` before the call, and hands those back unfinished.
struct Saving<'s, Roles> {
    roles: Roles,
    saved: Option<&'s Saved>,
}

// SAFETY: each step is that of `roles`.
unsafe impl<V, Roles: Role<V>> Role<V> for Saving<'_, Roles> {
    type Gradient = Roles;
    type Entered = Roles::Entered;

    #[inline]
    fn check(&self, derivative: &str, values: &V) {
        self.roles.check(derivative, values);
    }

    #[inline]
    fn gather(&mut self, values: &V) {
        self.roles.gather(values);
        if let Some(saved) = self.saved {
            self.roles.show_shadow(values, saved);
        }
    }

    #[inline]
    unsafe fn enter(this: *mut Self, values: *const V) -> (V, Self::Entered) {
        // SAFETY: the contracts are the same.
        unsafe { Roles::enter(&raw mut (*this).roles, values) }
    }

    #[inline]
    unsafe fn settle(this: *mut Self, derivative: &str, values: *const V) {
        // SAFETY: as above.
        unsafe { Roles::settle(&raw mut (*this).roles, derivative, values) }
    }

    #[inline]
    unsafe fn harvest(this: *mut Self, entered: Self::Entered) {
        // SAFETY: as above.
        unsafe { Roles::harvest(&raw mut (*this).roles, entered) }
    }

    #[inline]
    unsafe fn scatter(&mut self, values: *const V) {
        // SAFETY: as above.
        unsafe { self.roles.scatter(values) }
    }

    #[inline]
    fn gradient(self) -> Roles {
        self.roles
    }
}

/// Runs of floats, with what they held.
#[derive(Default)]
struct Saved {
    doubles: RefCell<Runs<f64>>,
    singles: RefCell<Runs<f32>>,
}

#[derive(Default)]
struct Runs<F> {
    places: Vec<(*mut F, usize)>,
    floats: Vec<F>,
}

impl<F: Copy> Runs<F> {
    /// # Safety
    ///
    /// The run must be valid.
    unsafe fn save(&mut self, start: *const F, count: usize) {
        self.places.push((start.cast_mut(), count));
        // SAFETY: the caller's promise.
        self.floats.extend_from_slice(unsafe { core::slice::from_raw_parts(start, count) });
    }

    /// # Safety
    ///
    /// The runs must be writable.
    unsafe fn restore(&self) {
        let mut rest = &self.floats[..];
        for &(start, count) in &self.places {
            let floats;
            (floats, rest) = rest.split_at(count);
            // SAFETY: the caller's promise.
            unsafe { start.copy_from_nonoverlapping(floats.as_ptr(), count) };
        }
    }
}

impl Saved {
    /// # Safety
    ///
    /// The runs must be writable.
    #[inline]
    unsafe fn restore(&self) {
        // SAFETY: the caller's promise.
        unsafe {
            self.doubles.borrow().restore();
            self.singles.borrow().restore();
        }
    }
}

impl Walker for &Saved {
    const ORDER: Order = Order::Any;

    #[inline]
    unsafe fn floats<F: Primitive>(self, floats: *const F, _: *const F, count: usize) {
        // SAFETY: the run is part of a borrowed shadow, and its size tells its type.
        unsafe {
            if const { size_of::<F>() == size_of::<f64>() } {
                self.doubles.borrow_mut().save(floats.cast(), count);
            } else {
                self.singles.borrow_mut().save(floats.cast(), count);
            }
        }
    }
}
