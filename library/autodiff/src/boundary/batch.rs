//! How arguments and results cross the boundary in a batch of `N` directions.
//!
//! The user has one shadow for each direction, and the engine wants them interleaved. So they are
//! gathered into [`Lanes`] before the request, and scattered after it.

use core::array;

use super::outcome::Outcome;
use super::role::Role;
use crate::Differentiable;
use crate::differentiable::Contents;
use crate::lanes::Lanes;
use crate::shape::Check;
use crate::walk::{Harvest, Paired, enter, walk_whole};

/// Shadows that the call owns.
struct Owned<T, const N: usize> {
    directions: [T; N],
    lanes: Lanes,
}

impl<T: Differentiable, const N: usize> Owned<T, N> {
    /// The directions of a single float are interleaved as they stand, and need no lanes.
    const IN_PLACE: bool =
        matches!((T::CONTENTS, size_of::<T>()), (Contents::F32, 4) | (Contents::F64, 8));

    #[inline]
    fn new(directions: [T; N]) -> Self {
        Self { directions, lanes: Lanes::empty() }
    }

    #[inline]
    fn zeroed(value: &T) -> Self {
        Self::new(array::from_fn(|_| value.zeroed()))
    }

    #[inline]
    fn gather(&mut self, value: &T) {
        if !Self::IN_PLACE {
            self.lanes = gathered(value, self.directions.each_ref());
        }
    }

    #[inline]
    fn scatter(mut self) -> [T; N] {
        if !Self::IN_PLACE {
            for (direction, shadow) in self.directions.iter_mut().enumerate() {
                self.lanes.read(direction, shadow);
            }
        }
        self.directions
    }

    /// # Safety
    ///
    /// As [`Lanes::harvest`], after `gather` for this value.
    #[inline]
    unsafe fn harvest(this: *mut Self, value: *const T) {
        // SAFETY: either place has room for `N` directions of the value.
        unsafe {
            if const { Self::IN_PLACE } {
                walk_whole(value, (&raw mut (*this).directions).cast(), Harvest(Paired));
            } else {
                Lanes::harvest(&raw const (*this).lanes, value);
            }
        }
    }
}

#[inline]
fn gathered<T: Differentiable + ?Sized, const N: usize>(value: &T, shadows: [&T; N]) -> Lanes {
    let mut lanes = Lanes::zeroed(value, N);
    for (direction, shadow) in shadows.into_iter().enumerate() {
        lanes.write(direction, shadow);
    }
    lanes
}

/// An `Active` argument.
#[inline]
pub fn active<T: Differentiable, const N: usize>(
    name: &'static str,
    value: &T,
) -> impl Role<T, Gradient = [T; N]> + use<T, N> {
    ByValue { name, shadows: Owned::zeroed(value) }
}

/// A `Dual` argument passed by value.
#[inline]
pub fn dual_value<T: Differentiable, const N: usize>(
    name: &'static str,
    tangents: [T; N],
) -> impl Role<T> {
    ByValue { name, shadows: Owned::new(tangents) }
}

struct ByValue<T, const N: usize> {
    name: &'static str,
    shadows: Owned<T, N>,
}

// SAFETY: the shadows are gathered for this value. The slot is only read, so it needs no harvest.
unsafe impl<T: Differentiable, const N: usize> Role<T> for ByValue<T, N> {
    type Gradient = [T; N];
    type Entered = ();

    #[inline]
    fn check(&self, derivative: &str, value: &T) {
        Check::Tangent.enforce_each(derivative, self.name, value, &self.shadows.directions);
    }

    #[inline]
    fn gather(&mut self, value: &T) {
        self.shadows.gather(value);
    }

    #[inline]
    unsafe fn enter(this: *mut Self, value: *const T) -> (T, ()) {
        // SAFETY: both slots stay put, and the caller gives the value up.
        unsafe {
            let entered = if const { Owned::<T, N>::IN_PLACE } {
                enter::<T, false>(value, (&raw mut (*this).shadows.directions).cast())
            } else {
                Lanes::enter::<T, false>(&raw const (*this).shadows.lanes, value)
            };
            (entered.read(), ())
        }
    }

    #[inline]
    fn gradient(self) -> [T; N] {
        self.shadows.scatter()
    }
}

/// A `Dual` `&T`.
#[inline]
pub fn dual_shared<'p, T: Differentiable + ?Sized + 'p, const N: usize>(
    name: &'static str,
    tangents: [&T; N],
) -> impl Role<&'p T> {
    DualShared { name, tangents, lanes: Lanes::empty() }
}

struct DualShared<'s, T: ?Sized, const N: usize> {
    name: &'static str,
    tangents: [&'s T; N],
    lanes: Lanes,
}

// SAFETY: the lanes are made for this value, and the function cannot change what it only shares.
unsafe impl<'p, T: Differentiable + ?Sized, const N: usize> Role<&'p T> for DualShared<'_, T, N> {
    type Gradient = ();
    type Entered = ();

    #[inline]
    fn check(&self, derivative: &str, value: &&'p T) {
        Check::Tangent.enforce_each(derivative, self.name, *value, self.tangents);
    }

    #[inline]
    fn gather(&mut self, value: &&'p T) {
        self.lanes = gathered(*value, self.tangents);
    }

    #[inline]
    unsafe fn enter(this: *mut Self, value: *const &'p T) -> (&'p T, ()) {
        // SAFETY: the value is borrowed for the whole request.
        (unsafe { &*Lanes::enter::<T, true>(&raw const (*this).lanes, *value) }, ())
    }

    #[inline]
    fn gradient(self) {}
}

/// A `Duplicated` `&T`.
#[inline]
pub fn duplicated_shared<'p, T: Differentiable + ?Sized + 'p, const N: usize>(
    name: &'static str,
    shadows: [&mut T; N],
) -> impl Role<&'p T> {
    DuplicatedShared { name, shadows, lanes: Lanes::empty() }
}

struct DuplicatedShared<'s, T: ?Sized, const N: usize> {
    name: &'static str,
    shadows: [&'s mut T; N],
    lanes: Lanes,
}

// SAFETY: the lanes are made for this value, and the function cannot change what it only shares.
unsafe impl<'p, T: Differentiable + ?Sized, const N: usize> Role<&'p T>
    for DuplicatedShared<'_, T, N>
{
    type Gradient = ();
    type Entered = ();

    #[inline]
    fn check(&self, derivative: &str, value: &&'p T) {
        Check::Shadow.enforce_each(derivative, self.name, *value, shared(&self.shadows));
    }

    #[inline]
    fn gather(&mut self, value: &&'p T) {
        self.lanes = Lanes::zeroed(*value, N);
    }

    #[inline]
    unsafe fn enter(this: *mut Self, value: *const &'p T) -> (&'p T, ()) {
        // SAFETY: the value is borrowed for the whole request.
        (unsafe { &*Lanes::enter::<T, true>(&raw const (*this).lanes, *value) }, ())
    }

    #[inline]
    fn gradient(self) {
        for (direction, shadow) in self.shadows.into_iter().enumerate() {
            self.lanes.add_to(direction, shadow);
        }
    }
}

#[inline]
fn shared<'a, T: ?Sized, const N: usize>(shadows: &'a [&mut T; N]) -> [&'a T; N] {
    shadows.each_ref().map(|shadow| &**shadow)
}

/// A `Dual` `&mut T`.
#[inline]
pub fn dual_mutable<'p, T: Differentiable + ?Sized + 'p, const N: usize>(
    name: &'static str,
    tangents: [&mut T; N],
) -> impl Role<&'p mut T> {
    Mutable::<T, N, true>::new(name, tangents)
}

/// A `Duplicated` `&mut T`.
#[inline]
pub fn duplicated_mutable<'p, T: Differentiable + ?Sized + 'p, const N: usize>(
    name: &'static str,
    shadows: [&mut T; N],
) -> impl Role<&'p mut T> {
    Mutable::<T, N, false>::new(name, shadows)
}

struct Mutable<'s, T: ?Sized, const N: usize, const FORWARD: bool> {
    name: &'static str,
    shadows: [&'s mut T; N],
    lanes: Lanes,
    /// For the final value, if it `MAY_RESHAPE`.
    reshaped: Lanes,
}

impl<'s, T: Differentiable + ?Sized, const N: usize, const FORWARD: bool>
    Mutable<'s, T, N, FORWARD>
{
    const MAY_RESHAPE: bool = FORWARD && !T::CONTENTS.is_flat();

    #[inline]
    fn new(name: &'static str, shadows: [&'s mut T; N]) -> Self {
        Self { name, shadows, lanes: Lanes::empty(), reshaped: Lanes::empty() }
    }
}

// SAFETY: the lanes fit the value on entry, and those that are harvested fit it after `settle`.
unsafe impl<'p, T: Differentiable + ?Sized, const N: usize, const FORWARD: bool> Role<&'p mut T>
    for Mutable<'_, T, N, FORWARD>
{
    type Gradient = ();
    type Entered = *mut T;

    #[inline]
    fn check(&self, derivative: &str, value: &&'p mut T) {
        let check = if FORWARD { Check::Tangent } else { Check::Shadow };
        check.enforce_each(derivative, self.name, &**value, shared(&self.shadows));
    }

    #[inline]
    fn gather(&mut self, value: &&'p mut T) {
        self.lanes = gathered(&**value, shared(&self.shadows));
    }

    #[inline]
    unsafe fn enter(this: *mut Self, value: *const &'p mut T) -> (&'p mut T, *mut T) {
        // SAFETY: the value is borrowed for the whole request, and `harvest` follows.
        unsafe {
            let primal = value.cast::<*mut T>().read();
            let entered = Lanes::enter::<T, false>(&raw const (*this).lanes, primal);
            (&mut *entered, entered)
        }
    }

    #[inline]
    unsafe fn settle(this: *mut Self, derivative: &str, value: *const &'p mut T) {
        // SAFETY: the function has returned, and the thunk has not read `reshaped` yet.
        unsafe {
            let primal = &*value.cast::<*mut T>().read();
            if const { Self::MAY_RESHAPE } {
                (*this).shadows.iter_mut().for_each(|tangent| primal.fit_tangent(tangent));
                (*this).reshaped = Lanes::zeroed(primal, N);
            } else if const { !T::CONTENTS.is_flat() } {
                Check::Unchanged.enforce(derivative, (*this).name, primal, (*this).shadows[0]);
            }
        }
    }

    #[inline]
    unsafe fn harvest(this: *mut Self, entered: *mut T) {
        // SAFETY: the lanes fit the final value. A flat one goes back to those that it was lent.
        unsafe {
            if const { Self::MAY_RESHAPE } {
                Lanes::harvest(&raw const (*this).reshaped, entered);
            } else {
                Lanes::harvest(&raw const (*this).lanes, entered);
            }
        }
    }

    #[inline]
    fn gradient(self) {
        let lanes = if Self::MAY_RESHAPE { &self.reshaped } else { &self.lanes };
        for (direction, shadow) in self.shadows.into_iter().enumerate() {
            lanes.read(direction, shadow);
        }
    }
}

/// An `Active` or `ActiveOnly` result.
#[inline]
pub fn seeded<R: Differentiable, const N: usize>(seeds: [R; N]) -> impl Outcome<R, Returned = R> {
    Seeded(Owned::new(seeds))
}

struct Seeded<R, const N: usize>(Owned<R, N>);

// SAFETY: `settle` gathers the seeds for the result.
unsafe impl<R: Differentiable, const N: usize> Outcome<R> for Seeded<R, N> {
    type Returned = R;

    #[inline]
    fn settle(&mut self, derivative: &str, result: &R) {
        Check::Seed.enforce_each(derivative, "result", result, &self.0.directions);
        self.0.gather(result);
    }

    #[inline]
    unsafe fn harvest(this: *mut Self, result: *const R) {
        // SAFETY: `settle` has run, and the seeds are ours to overwrite.
        unsafe { Owned::harvest(&raw mut (*this).0, result) }
    }

    #[inline]
    fn finish(self, result: R) -> R {
        result
    }
}

/// A `Dual` or `DualOnly` result.
#[inline]
pub fn with_tangent<R: Differentiable, const N: usize>() -> impl Outcome<R, Returned = (R, [R; N])>
{
    WithTangents(None)
}

struct WithTangents<R, const N: usize>(Option<Owned<R, N>>);

// SAFETY: `settle` makes the tangents in the result's shape.
unsafe impl<R: Differentiable, const N: usize> Outcome<R> for WithTangents<R, N> {
    type Returned = (R, [R; N]);

    #[inline]
    fn settle(&mut self, _: &str, result: &R) {
        let tangents = self.0.insert(Owned::zeroed(result));
        if !Owned::<R, N>::IN_PLACE {
            tangents.lanes = Lanes::zeroed(result, N);
        }
    }

    #[inline]
    unsafe fn harvest(this: *mut Self, result: *const R) {
        // SAFETY: `settle` has stored tangents of the same shape.
        unsafe { Owned::harvest((*this).0.as_mut().unwrap_unchecked(), result) }
    }

    #[inline]
    fn finish(self, result: R) -> (R, [R; N]) {
        let Some(tangents) = self.0 else { unreachable!("a settled result has tangents") };
        (result, tangents.scatter())
    }
}
