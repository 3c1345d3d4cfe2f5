//! How each kind of argument crosses the boundary.

use core::marker::PhantomData;

use crate::Differentiable;
use crate::differentiable::Walker;
use crate::shape::Check;
use crate::walk::{Harvest, Paired, enter, walk_whole};

/// The activity of an argument of type `V`, with its shadow.
///
/// # Safety
///
/// The unsafe methods must be sound when they run once each, in order, after `check` and `gather`.
pub unsafe trait Role<V> {
    /// What the derivative returns for this argument.
    type Gradient;
    /// What the thunk keeps from `enter` for `harvest`.
    type Entered;

    /// Whether the argument is an output too, with a shadow that may be used in place.
    const IS_OUTPUT: bool = false;
    /// Whether the extent of the shadow is unknown.
    const IS_UNBOUNDED: bool = false;

    /// Panics unless the shadow has the argument's shape.
    #[inline]
    #[track_caller]
    fn check(&self, _derivative: &str, _value: &V) {}

    /// Lays the shadow out for the engine. Runs once every argument has passed `check`.
    #[inline]
    fn gather(&mut self, _value: &V) {}

    /// Shows `walker` the floats of the caller's that may be written before `scatter`.
    #[inline]
    fn show_shadow<W: Walker>(&self, _value: &V, _walker: W) {}

    /// Moves the argument out of `value`, with its floats made inputs.
    ///
    /// # Safety
    ///
    /// Only a thunk may call this. Both pointers must stay valid until the request returns.
    unsafe fn enter(this: *mut Self, value: *const V) -> (V, Self::Entered);

    /// Fits the shadow to the argument's final value. Runs outside the derivative.
    ///
    /// # Safety
    ///
    /// The pointers must be those given to `enter`.
    #[inline]
    unsafe fn settle(_this: *mut Self, _derivative: &str, _value: *const V) {}

    /// Makes the floats of the argument's final value outputs.
    ///
    /// # Safety
    ///
    /// Only a thunk may call this, after `settle`.
    #[inline]
    unsafe fn harvest(_this: *mut Self, _entered: Self::Entered) {}

    /// Undoes `gather`, where that needs the argument. Runs after the request.
    ///
    /// # Safety
    ///
    /// The pointer must be the one given to `enter`, and `harvest` must have run.
    #[inline]
    unsafe fn scatter(&mut self, _value: *const V) {}

    /// Finishes the shadow, after the request.
    fn gradient(self) -> Self::Gradient;
}

// SAFETY: the empty list touches nothing.
unsafe impl Role<()> for () {
    type Gradient = ();
    type Entered = ();

    #[inline]
    unsafe fn enter(_: *mut Self, _: *const ()) -> ((), ()) {
        ((), ())
    }

    #[inline]
    fn gradient(self) {}
}

// SAFETY: each step is taken for the first argument and for the rest.
unsafe impl<V, Vs, First: Role<V>, Rest: Role<Vs>> Role<(V, Vs)> for (First, Rest) {
    type Gradient = (First::Gradient, Rest::Gradient);
    type Entered = (First::Entered, Rest::Entered);

    const IS_OUTPUT: bool = First::IS_OUTPUT || Rest::IS_OUTPUT;
    const IS_UNBOUNDED: bool = First::IS_UNBOUNDED || Rest::IS_UNBOUNDED;

    #[inline]
    fn check(&self, derivative: &str, values: &(V, Vs)) {
        self.0.check(derivative, &values.0);
        self.1.check(derivative, &values.1);
    }

    #[inline]
    fn gather(&mut self, values: &(V, Vs)) {
        self.0.gather(&values.0);
        self.1.gather(&values.1);
    }

    #[inline]
    fn show_shadow<W: Walker>(&self, values: &(V, Vs), walker: W) {
        self.0.show_shadow(&values.0, walker);
        self.1.show_shadow(&values.1, walker);
    }

    #[inline]
    unsafe fn enter(this: *mut Self, values: *const (V, Vs)) -> ((V, Vs), Self::Entered) {
        // SAFETY: what the caller promises for the list holds for its parts.
        unsafe {
            let first = First::enter(&raw mut (*this).0, &raw const (*values).0);
            let rest = Rest::enter(&raw mut (*this).1, &raw const (*values).1);
            ((first.0, rest.0), (first.1, rest.1))
        }
    }

    #[inline]
    unsafe fn settle(this: *mut Self, derivative: &str, values: *const (V, Vs)) {
        // SAFETY: as above.
        unsafe {
            First::settle(&raw mut (*this).0, derivative, &raw const (*values).0);
            Rest::settle(&raw mut (*this).1, derivative, &raw const (*values).1);
        }
    }

    #[inline]
    unsafe fn harvest(this: *mut Self, entered: Self::Entered) {
        // SAFETY: as above.
        unsafe {
            First::harvest(&raw mut (*this).0, entered.0);
            Rest::harvest(&raw mut (*this).1, entered.1);
        }
    }

    #[inline]
    unsafe fn scatter(&mut self, values: *const (V, Vs)) {
        // SAFETY: as above.
        unsafe {
            self.0.scatter(&raw const (*values).0);
            self.1.scatter(&raw const (*values).1);
        }
    }

    #[inline]
    fn gradient(self) -> Self::Gradient {
        (self.0.gradient(), self.1.gradient())
    }
}

/// A `Const` argument or result.
pub struct Constant;

// SAFETY: the argument is only moved.
unsafe impl<V> Role<V> for Constant {
    type Gradient = ();
    type Entered = ();

    #[inline]
    unsafe fn enter(_: *mut Self, value: *const V) -> (V, ()) {
        // SAFETY: the caller gives the value up.
        (unsafe { value.read() }, ())
    }

    #[inline]
    fn gradient(self) {}
}

/// An `Active` argument.
#[inline]
pub fn active<T: Differentiable>(
    name: &'static str,
    value: &T,
) -> impl Role<T, Gradient = T> + use<T> {
    ByValue { name, shadow: value.zeroed() }
}

/// A `Dual` argument passed by value.
#[inline]
pub fn dual_value<T: Differentiable>(name: &'static str, tangent: T) -> impl Role<T> {
    ByValue { name, shadow: tangent }
}

struct ByValue<T> {
    name: &'static str,
    shadow: T,
}

// SAFETY: the shapes are checked. The slot is only read, so a lent one needs no harvest.
unsafe impl<T: Differentiable> Role<T> for ByValue<T> {
    type Gradient = T;
    type Entered = ();

    #[inline]
    fn check(&self, derivative: &str, value: &T) {
        Check::Tangent.enforce(derivative, self.name, value, &self.shadow);
    }

    #[inline]
    unsafe fn enter(this: *mut Self, value: *const T) -> (T, ()) {
        // SAFETY: both slots stay put, and the caller gives the value up.
        (unsafe { enter::<T, false>(value, &raw mut (*this).shadow).read() }, ())
    }

    #[inline]
    fn gradient(self) -> T {
        self.shadow
    }
}

/// The shadow of a reference, borrowed for `'s`.
pub(super) struct Borrowed<'s, T: ?Sized> {
    name: &'static str,
    shadow: *const T,
    check: Check,
    borrow: PhantomData<&'s ()>,
}

impl<T: Differentiable + ?Sized> Borrowed<'_, T> {
    #[inline]
    pub(super) fn new(name: &'static str, shadow: *const T, check: Check) -> Self {
        Self { name, shadow, check, borrow: PhantomData }
    }

    #[inline]
    #[track_caller]
    fn enforce(&self, check: Check, derivative: &str, primal: &T) {
        // SAFETY: the shadow is borrowed for as long as `self` lives.
        check.enforce(derivative, self.name, primal, unsafe { &*self.shadow });
    }
}

/// A `Dual` `&T`.
#[inline]
pub fn dual_shared<'p, T: Differentiable + ?Sized + 'p>(
    name: &'static str,
    tangent: &T,
) -> impl Role<&'p T> {
    Borrowed::new(name, tangent, Check::Tangent)
}

/// A `Duplicated` `&T`.
#[inline]
pub fn duplicated_shared<'p, T: Differentiable + ?Sized + 'p>(
    name: &'static str,
    shadow: &mut T,
) -> impl Role<&'p T> {
    Borrowed::new(name, &raw mut *shadow, Check::Shadow)
}

// SAFETY: the shapes are checked, and the function cannot change what it only shares.
unsafe impl<'p, T: Differentiable + ?Sized> Role<&'p T> for Borrowed<'_, T> {
    type Gradient = ();
    type Entered = ();

    #[inline]
    fn check(&self, derivative: &str, value: &&'p T) {
        self.enforce(self.check, derivative, value);
    }

    #[inline]
    fn show_shadow<W: Walker>(&self, _: &&'p T, walker: W) {
        if matches!(self.check, Check::Shadow) {
            // SAFETY: a value has its own shape.
            unsafe { walk_whole(self.shadow, self.shadow, walker) }
        }
    }

    #[inline]
    unsafe fn enter(this: *mut Self, value: *const &'p T) -> (&'p T, ()) {
        // SAFETY: both values are borrowed for the whole request.
        (unsafe { &*enter::<T, true>(value.cast::<*const T>().read(), (*this).shadow) }, ())
    }

    #[inline]
    fn gradient(self) {}
}

/// A `Dual` `&mut T`.
#[inline]
pub fn dual_mutable<'p, T: Differentiable + ?Sized + 'p>(
    name: &'static str,
    tangent: &mut T,
) -> impl Role<&'p mut T> {
    Mutable::<T, true>(Borrowed::new(name, &raw mut *tangent, Check::Tangent))
}

/// A `Duplicated` `&mut T`.
#[inline]
pub fn duplicated_mutable<'p, T: Differentiable + ?Sized + 'p>(
    name: &'static str,
    shadow: &mut T,
) -> impl Role<&'p mut T> {
    Mutable::<T, false>(Borrowed::new(name, &raw mut *shadow, Check::Shadow))
}

/// A writable shadow, which follows a change of the argument's shape if it `RESHAPES`.
pub(super) struct Mutable<'s, T: ?Sized, const RESHAPES: bool>(pub(super) Borrowed<'s, T>);

// SAFETY: the shapes are checked on entry, and are equal again once `settle` has returned.
unsafe impl<'p, T: Differentiable + ?Sized, const RESHAPES: bool> Role<&'p mut T>
    for Mutable<'_, T, RESHAPES>
{
    type Gradient = ();
    type Entered = *mut T;

    const IS_OUTPUT: bool = true;

    #[inline]
    fn check(&self, derivative: &str, value: &&'p mut T) {
        self.0.enforce(self.0.check, derivative, value);
    }

    #[inline]
    fn show_shadow<W: Walker>(&self, _: &&'p mut T, walker: W) {
        // SAFETY: a value has its own shape.
        unsafe { walk_whole(self.0.shadow, self.0.shadow, walker) }
    }

    #[inline]
    unsafe fn enter(this: *mut Self, value: *const &'p mut T) -> (&'p mut T, *mut T) {
        // SAFETY: both values are borrowed for the whole request, and `harvest` follows.
        unsafe {
            let entered = enter::<T, false>(value.cast::<*mut T>().read(), (*this).0.shadow);
            (&mut *entered, entered)
        }
    }

    #[inline]
    unsafe fn settle(this: *mut Self, derivative: &str, value: *const &'p mut T) {
        // A flat value has kept its shape, and its shadow is still lent.
        if const { T::CONTENTS.is_flat() } {
            return;
        }
        // SAFETY: the function has returned, and the shadow came from a `&mut T`.
        unsafe {
            let primal = &*value.cast::<*mut T>().read();
            if RESHAPES {
                primal.fit_tangent(&mut *(*this).0.shadow.cast_mut());
            } else {
                (*this).0.enforce(Check::Unchanged, derivative, primal);
            }
        }
    }

    #[inline]
    unsafe fn harvest(this: *mut Self, entered: *mut T) {
        // SAFETY: the shapes are equal and the shadow is writable. Flat values go as the one run
        // that was lent.
        unsafe { walk_whole(entered, (*this).0.shadow, Harvest(Paired)) }
    }

    #[inline]
    fn gradient(self) {}
}
