//! How a `Const` reference crosses the boundary. Active values may pass through what it leads to.

use core::marker::PhantomData;
use core::ops::Deref;

use autodiff_abi::codes::holding::{EXCLUSIVE, FROZEN, SHARED};

use super::role::Role;
use crate::walk::{adopt_whole, redirect};
use crate::{Differentiable, markers};

/// # Safety
///
/// Only a thunk may call this, with a reference of that kind.
#[inline(always)]
unsafe fn hold<T: ?Sized, const KIND: u8>(value: *const T) -> *mut T {
    unsafe extern "C-unwind" fn drop_behind<T: ?Sized>(slot: *mut u8) {
        // SAFETY: the engine only reads this function.
        unsafe { slot.cast::<*mut T>().read().drop_in_place() }
    }
    let drop =
        const { if core::mem::needs_drop::<T>() { Some(drop_behind::<T> as _) } else { None } };
    // SAFETY: the caller's promise.
    redirect(value, unsafe { markers::hold(value.cast(), size_of_val(&*value), drop, KIND) })
}

/// A `Const` `&T`.
pub struct Shared<const KIND: u8>;

// SAFETY: only `SharedOf` makes a frozen one, for a type without cells.
unsafe impl<'a, T: ?Sized, const KIND: u8> Role<&'a T> for Shared<KIND> {
    type Gradient = ();
    type Entered = ();

    #[inline]
    unsafe fn enter(_: *mut Self, value: *const &'a T) -> (&'a T, ()) {
        // SAFETY: a reference is a valid pointer.
        (unsafe { &*hold::<T, KIND>(value.cast::<*const T>().read()) }, ())
    }

    #[inline]
    fn gradient(self) {}
}

/// A type that holds no cell, since no cell is `Copy`.
pub trait Frozen {}
impl<T: Copy> Frozen for T {}
impl<T: Copy> Frozen for [T] {}
impl Frozen for str {}

/// Its method `role` says that the type is [`Frozen`], where it is. Otherwise lookup goes on.
pub struct SharedOf<T: ?Sized>(PhantomData<*const T>);

impl<T: ?Sized> SharedOf<T> {
    /// Takes the type from the argument.
    #[inline]
    pub fn new(_: &&T) -> Self {
        SharedOf(PhantomData)
    }
}

impl<T: Frozen + ?Sized> SharedOf<T> {
    /// The role of a type that nothing can change.
    #[inline]
    pub fn role(&self) -> Shared<FROZEN> {
        Shared
    }
}

impl<T: ?Sized> Deref for SharedOf<T> {
    type Target = Shared<SHARED>;

    #[inline]
    fn deref(&self) -> &Shared<SHARED> {
        &Shared
    }
}

impl Shared<SHARED> {
    #[inline]
    pub fn role(&self) -> Self {
        Shared
    }
}

/// A `Const` `&mut T`. It gets a twin, since active values may pass through it.
pub struct Scratch;

// SAFETY: nothing else leads to what a `&mut` does.
unsafe impl<'a, T: ?Sized> Role<&'a mut T> for Scratch {
    type Gradient = ();
    type Entered = ();

    #[inline]
    unsafe fn enter(_: *mut Self, value: *const &'a mut T) -> (&'a mut T, ()) {
        // SAFETY: a reference is a valid pointer, and the caller gives it up.
        (unsafe { &mut *hold::<T, EXCLUSIVE>(value.cast::<*mut T>().read()) }, ())
    }

    #[inline]
    fn gradient(self) {}
}

/// A `Const` `&mut T` whose type lists its buffers. They get twins too.
pub struct Owner;

// SAFETY: the walk adopts or declares every pointer.
unsafe impl<'a, T: Differentiable + ?Sized> Role<&'a mut T> for Owner {
    type Gradient = ();
    type Entered = ();

    #[inline]
    unsafe fn enter(_: *mut Self, value: *const &'a mut T) -> (&'a mut T, ()) {
        // SAFETY: a reference is a valid pointer, and the caller gives it up.
        (unsafe { &mut *adopt_whole(value.cast::<*mut T>().read()) }, ())
    }

    #[inline]
    fn gradient(self) {}
}

/// Its method `role` gives an [`Owner`] where that can be. Otherwise lookup goes on to [`Scratch`].
pub struct ScratchOf<T: ?Sized>(PhantomData<*const T>);

impl<T: ?Sized> ScratchOf<T> {
    /// Takes the type from the argument.
    #[inline]
    pub fn new(_: &&mut T) -> Self {
        ScratchOf(PhantomData)
    }
}

impl<T: Differentiable + ?Sized> ScratchOf<T> {
    /// The role of a type that lists its buffers.
    #[inline]
    pub fn role(&self) -> Owner {
        Owner
    }
}

impl<T: ?Sized> Deref for ScratchOf<T> {
    type Target = Scratch;

    #[inline]
    fn deref(&self) -> &Scratch {
        &Scratch
    }
}

impl Scratch {
    #[inline]
    pub fn role(&self) -> Scratch {
        Scratch
    }
}
