//! The copies that a record keeps of each kind of argument.
//!
//! Each kind has a `for_rule`, which the macro's adapter calls to get what the rule takes in the
//! argument's place.

use alloc::vec::Vec;
use core::borrow::{Borrow, BorrowMut};
use core::marker::PhantomData;
use core::ptr;

use crate::lanes::{Extent, Part, copy_of};
use crate::shape::Check;
use crate::{Differentiable, Input};

/// A copy of a differentiated value, and its lanes.
pub struct Tracked<T: Input + ?Sized> {
    name: &'static str,
    pub(super) copy: T::Gradient,
    pub(super) lanes: Part,
}

impl<T: Input + ?Sized> Tracked<T> {
    #[inline]
    pub(super) fn new(name: &'static str, value: &T) -> Self {
        Self { name, copy: copy_of(value), lanes: Part::empty() }
    }

    #[inline]
    pub(super) fn value(&self) -> &T {
        self.copy.borrow()
    }

    #[inline]
    pub(super) fn extent(&self) -> Extent {
        Extent::of(self.value())
    }

    /// Takes its lanes from the front of `rest`.
    #[inline]
    pub(super) fn place(&mut self, rest: &mut Part) {
        self.lanes = rest.split_off(self.extent());
    }

    #[inline]
    pub(super) fn load(&self, direction: usize) -> T::Gradient {
        let mut derivative = self.value().zero_gradient();
        self.lanes.read::<T>(direction, derivative.borrow_mut());
        derivative
    }

    #[inline]
    pub(super) fn enforce(&self, check: Check, rule: &str, other: &T) {
        check.enforce(rule, self.name, self.value(), other);
    }

    #[inline]
    pub(super) fn store(&mut self, check: Check, rule: &str, direction: usize, derivative: &T) {
        self.enforce(check, rule, derivative);
        self.lanes.write(direction, derivative);
    }
}

pub struct ClonedCopy<T>(pub(super) T);

impl<T> ClonedCopy<T> {
    #[inline]
    pub fn for_rule(&self, _: &mut ()) -> (T, ())
    where
        T: Clone,
    {
        (self.0.clone(), ())
    }
}

pub struct OwnedCopy<T: ?Sized, O>(pub(super) O, pub(super) PhantomData<T>);

impl<T: ?Sized, O> OwnedCopy<T, O> {
    #[inline]
    pub fn for_rule(&self, _: &mut ()) -> (&T, ())
    where
        O: Borrow<T>,
    {
        (self.0.borrow(), ())
    }
}

pub struct ValueCopy<T: Differentiable>(pub(super) Tracked<T>);

impl<T: Differentiable> ValueCopy<T> {
    /// The slot brings the tangent, or receives the gradient.
    #[inline]
    pub fn for_rule<'s>(&self, slot: &'s mut Option<T>) -> (T, &'s mut Option<T>) {
        (copy_of(self.0.value()), slot)
    }
}

pub struct SharedCopy<T: Input + ?Sized>(pub(super) Tracked<T>);

impl<T: Input + ?Sized> SharedCopy<T> {
    #[inline]
    pub fn for_rule<'s>(&self, shadow: &'s mut T::Gradient) -> (&T, &'s mut T) {
        (self.0.value(), shadow.borrow_mut())
    }
}

pub struct MutableCopies<T: Input + ?Sized> {
    pub(super) initial: Tracked<T>,
    /// What the function works on, and what then replaces the argument's contents.
    pub(super) last: Tracked<T>,
}

impl<T: Input + ?Sized> MutableCopies<T> {
    #[inline]
    pub fn for_rule<'s>(
        &self,
        (value, shadow): &'s mut (T::Gradient, T::Gradient),
    ) -> (&'s mut T, &'s mut T) {
        (value.borrow_mut(), shadow.borrow_mut())
    }
}

/// A value as the sized items by which it can be moved: a slice's, or else just itself.
pub trait Items: Input {
    type Item;

    fn items(this: *mut Self) -> *mut [Self::Item];

    /// Frees a copy whose items have been moved out.
    ///
    /// # Safety
    ///
    /// The caller gives the copy up.
    unsafe fn free_without_items(copy: *mut Self::Gradient);
}

impl<T: Differentiable> Items for T {
    type Item = T;

    #[inline]
    fn items(this: *mut T) -> *mut [T] {
        ptr::slice_from_raw_parts_mut(this, 1)
    }

    #[inline]
    unsafe fn free_without_items(_: *mut T) {}
}

impl<T: Differentiable> Items for [T] {
    type Item = T;

    #[inline]
    fn items(this: *mut [T]) -> *mut [T] {
        this
    }

    #[inline]
    unsafe fn free_without_items(copy: *mut Vec<T>) {
        // SAFETY: an empty vector needs no valid items.
        unsafe { copy.read().set_len(0) }
    }
}
