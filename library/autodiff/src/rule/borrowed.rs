//! A `Const` reference to plain entries, which a reverse rule borrows if the engine says that they last.
//!
//! The macro writes `Reference(argument).__kind()`. For any other type, method lookup goes on to
//! [`Owned`]: what that type owns is out of sight, and it may change behind `&`.

use alloc::borrow::ToOwned;
use alloc::vec::Vec;
use core::borrow::Borrow;
use core::ops::Deref;

use super::argument::{Argument, Mode, Owned};
use super::skipping::Skipping;
use crate::markers;

/// A type that is no more than its own bytes and those of its entries.
pub trait Flat: ToOwned {
    type Entry: Copy;

    fn entries(&self) -> &[Self::Entry];
}

macro_rules! flat {
    ($([$($generics:tt)*] $ty:ty,)*) => {$(
        impl<E: Copy, $($generics)*> Flat for $ty {
            type Entry = E;

            #[inline]
            fn entries(&self) -> &[E] {
                self
            }
        }
    )*};
}

flat!([] [E], [] Vec<E>, [const N: usize] [E; N],);

/// Chooses how a reverse rule keeps this argument.
pub struct Reference<'a, T: ?Sized>(pub &'a T);

impl<T: Flat + ?Sized> Reference<'_, T> {
    /// The kind for a flat type.
    #[inline]
    pub fn __kind(&self) -> Borrowed {
        Borrowed { lasts: [false; 2] }
    }
}

impl<T: ?Sized> Deref for Reference<'_, T> {
    type Target = Owned;

    #[inline]
    fn deref(&self) -> &Owned {
        &Owned
    }
}

impl Owned {
    #[inline]
    pub fn __kind(&self) -> Owned {
        Owned
    }
}

#[derive(Clone, Copy)]
pub struct Borrowed {
    /// The engine's answers for the value and for its entries.
    lasts: [bool; 2],
}

pub enum Held<T: ToOwned + ?Sized> {
    Lasting(*const T),
    Copied(T::Owned),
}

impl<T: ToOwned + ?Sized> Held<T> {
    #[inline]
    pub fn for_rule(&self, _: &mut ()) -> (&T, ()) {
        match self {
            // SAFETY: the engine has said that the memory is as it was whenever the rule runs.
            Held::Lasting(value) => (unsafe { &**value }, ()),
            Held::Copied(copy) => (copy.borrow(), ()),
        }
    }
}

// SAFETY: the argument has no lanes.
unsafe impl<'p, T: Flat + ?Sized> Argument<&'p T> for Borrowed {
    type Kept = Held<T>;
    type Scratch = ();

    #[inline]
    unsafe fn ask(&mut self, value: &&'p T) {
        let (value, entries) = (*value, T::entries(value));
        // SAFETY: the caller is a chosen function, and both runs of bytes are borrowed.
        unsafe {
            markers::lasts((&raw const *value).cast(), &raw mut self.lasts[0], size_of_val(value));
            markers::lasts(entries.as_ptr().cast(), &raw mut self.lasts[1], size_of_val(entries));
        }
    }

    #[inline]
    fn keep(&self, value: &&'p T) -> Held<T> {
        match self.lasts {
            [true, true] => Held::Lasting(*value),
            _ => Held::Copied(T::to_owned(value)),
        }
    }

    #[inline]
    unsafe fn for_function(value: &&'p T, _: &mut Held<T>) -> &'p T {
        value
    }

    #[inline]
    fn load(_: &Held<T>, _: Mode, _: usize) {}
}

impl<T: Flat + ?Sized> Skipping<&T> for Borrowed {}
