//! How an argument that [borrows](crate::borrow) its floats crosses the boundary, at any width.

use core::cell::Cell;
use core::marker::PhantomData;

use super::role::Role;
use crate::borrow::form::{Form, Only, Visitor};
use crate::borrow::part::Shadowed;
use crate::borrow::part::access::{ANY, MOVED, READ, WRITTEN};
use crate::differentiable::Walker;
use crate::lanes::{self, Counter, Lanes, Transfer};
use crate::markers;
use crate::shape::Check;
use crate::walk::{Enter, Harvest, OnShadow, Paired, Shadows, lend, redirect};

/// The role of an argument of the form `F`, with a shadow `S` for each of `N` directions.
pub struct Borrowing<F, S, const N: usize, const FORWARD: bool> {
    name: &'static str,
    shadows: [*const S; N],
    /// In a batch, the derivatives of all parts as they enter, and of the written ones as they leave.
    inputs: Lanes,
    outputs: Lanes,
    form: PhantomData<F>,
}

impl<F, S, const N: usize, const FORWARD: bool> Borrowing<F, S, N, FORWARD> {
    /// # Safety
    ///
    /// Each leaf of `F` must name the access that the argument's type gives. The shadows must give
    /// the right to write every part, or in forward mode those that the function may write.
    /// They must outlive the role, and may differ in their lifetimes.
    #[inline]
    pub unsafe fn new(name: &'static str, shadows: [*const S; N]) -> Self {
        Self { name, shadows, inputs: Lanes::empty(), outputs: Lanes::empty(), form: PhantomData }
    }

    /// # Safety
    ///
    /// The parts with these accesses, and the way to them, must be valid.
    #[inline]
    #[track_caller]
    unsafe fn enforce<V, const ONLY: u8>(&self, check: Check, derivative: &str, value: *const V)
    where
        F: Form<V, S>,
    {
        for (direction, shadow) in self.shadows.into_iter().enumerate() {
            // SAFETY: the caller's promise.
            unsafe {
                if F::compare::<(), ONLY>(value, shadow).is_err() {
                    let mismatch = F::compare::<_, ONLY>(value, shadow).err().unwrap_or_default();
                    check.report(derivative, self.name, (N > 1).then_some(direction), mismatch);
                }
            }
        }
    }

    #[inline]
    fn zeroed_lanes<V, const ONLY: u8>(&self, value: &V) -> Lanes
    where
        F: Form<V, S>,
    {
        let extent = Cell::default();
        // SAFETY: the shapes have been checked, and the counter touches nothing.
        unsafe { F::walk(value, self.shadows[0], Only::<_, ONLY>(Counter(&extent))) };
        Lanes::with_extent(extent.get(), N)
    }

    /// Moves floats between some parts of the shadows and the lanes that were made for them.
    ///
    /// # Safety
    ///
    /// Those parts must have the shape that they had then.
    #[inline]
    unsafe fn transfer<V, const ONLY: u8, const ACTION: u8>(&self, lanes: &Lanes, value: *const V)
    where
        F: Form<V, S>,
    {
        for (direction, shadow) in self.shadows.into_iter().enumerate() {
            // SAFETY: the lanes have room for these parts, and `new` vouches for the shadows.
            unsafe {
                Lanes::with_cursor(lanes, |cursor| {
                    let transfer = OnShadow(Transfer::<ACTION> { cursor, direction });
                    F::walk(value, shadow, Only::<_, ONLY>(transfer));
                });
            }
        }
    }
}

// SAFETY: the shapes are checked on entry, and those of the written parts again before the harvest.
unsafe impl<V, F: Form<V, S>, S, const N: usize, const FORWARD: bool> Role<V>
    for Borrowing<F, S, N, FORWARD>
{
    type Gradient = ();
    type Entered = *const V;

    const IS_OUTPUT: bool = F::ACCESSES & WRITTEN != 0;

    #[inline]
    fn check(&self, derivative: &str, value: &V) {
        const {
            assert!(
                FORWARD || F::ACCESSES & MOVED == 0,
                "`Duplicated` is for references and views; a value that owns its floats takes `Active`"
            );
        }
        let check = if FORWARD { Check::Tangent } else { Check::Shadow };
        // SAFETY: the whole argument is valid.
        unsafe { self.enforce::<V, ANY>(check, derivative, value) }
    }

    #[inline]
    fn gather(&mut self, value: &V) {
        if const { N > 1 } {
            self.inputs = self.zeroed_lanes::<V, ANY>(value);
            self.outputs = self.zeroed_lanes::<V, WRITTEN>(value);
            // SAFETY: the lanes were just made.
            unsafe {
                if FORWARD {
                    self.transfer::<V, ANY, { lanes::WRITE }>(&self.inputs, value);
                } else {
                    self.transfer::<V, WRITTEN, { lanes::WRITE }>(&self.outputs, value);
                }
            }
        }
    }

    #[inline]
    fn show_shadow<W: Walker>(&self, value: &V, walker: W) {
        // SAFETY: the shapes have been checked.
        unsafe {
            match (N, FORWARD) {
                (1, true) => F::walk(value, self.shadows[0], Only::<_, WRITTEN>(OnShadow(walker))),
                (1, false) => F::walk(value, self.shadows[0], Only::<_, ANY>(OnShadow(walker))),
                _ => {}
            }
        }
    }

    #[inline]
    unsafe fn enter(this: *mut Self, value: *const V) -> (V, *const V) {
        // SAFETY: the slot stays put, and the caller gives the value up.
        unsafe {
            let entered = markers::adopt(value.cast(), size_of::<V>()).cast::<V>().cast_const();
            let shadow = (*this).shadows[0];
            if const { N == 1 } {
                F::walk(entered, shadow, Entrance(Paired));
            } else {
                Lanes::with_cursor(&raw const (*this).inputs, |cursor| {
                    F::walk(entered, shadow, Entrance(cursor));
                });
            }
            (entered.read(), entered)
        }
    }

    #[inline]
    unsafe fn settle(this: *mut Self, derivative: &str, value: *const V) {
        if const { F::ACCESSES & WRITTEN != 0 } {
            // SAFETY: the slot still holds the references, and what they lead to is still borrowed.
            unsafe { (*this).enforce::<V, WRITTEN>(Check::StillBorrowed, derivative, value) }
        }
    }

    #[inline]
    unsafe fn harvest(this: *mut Self, entered: *const V) {
        if const { F::ACCESSES & WRITTEN == 0 } {
            return;
        }
        // SAFETY: `settle` has found the shapes unchanged.
        unsafe {
            let shadow = (*this).shadows[0];
            if const { N == 1 } {
                F::walk(entered, shadow, Only::<_, WRITTEN>(Harvest(Paired)));
            } else {
                Lanes::with_cursor(&raw const (*this).outputs, |cursor| {
                    F::walk(entered, shadow, Only::<_, WRITTEN>(Harvest(cursor)));
                });
            }
        }
    }

    #[inline]
    unsafe fn scatter(&mut self, value: *const V) {
        if const { N > 1 } {
            // SAFETY: the shapes are unchanged, and in reverse mode no part was moved.
            unsafe {
                // In reverse mode this clears the seeds.
                self.transfer::<V, WRITTEN, { lanes::READ }>(&self.outputs, value);
                if !FORWARD {
                    self.transfer::<V, ANY, { lanes::ADD_TO }>(&self.inputs, value);
                }
            }
        }
    }

    #[inline]
    fn gradient(self) {}
}

/// Adopts what each reference leads to, and makes the floats inputs.
#[derive(Clone, Copy)]
struct Entrance<H>(H);

impl<H: Shadows> Visitor for Entrance<H> {
    #[inline]
    unsafe fn reference<F: Form<V, S>, V: ?Sized, S: ?Sized>(
        self,
        cell: *const *const u8,
        value: *const V,
        shadow: *const S,
    ) {
        // SAFETY: `cell` is adopted. Only floats that are read are lent, since the function may
        // exchange the references to others.
        unsafe {
            let bytes = size_of_val(&*value);
            if const { F::LENDABLE.is_some() } {
                let contents = F::LENDABLE.unwrap_unchecked();
                markers::link(cell, lend(contents, value.cast(), shadow.cast(), bytes, self.0));
            } else {
                let adopted = markers::adopt(value.cast(), bytes);
                markers::link(cell, adopted);
                F::walk(redirect(value, adopted), shadow, self);
            }
        }
    }

    #[inline]
    unsafe fn part<V: Shadowed<S> + ?Sized, S: ?Sized, const ACCESS: u8>(
        self,
        value: *const V,
        shadow: *const S,
    ) {
        // SAFETY: the part lies in adopted memory.
        unsafe {
            if const { ACCESS == READ } {
                V::walk_with(value, shadow, Enter::<_, true>(self.0));
            } else {
                V::walk_with(value, shadow, Enter::<_, false>(self.0));
            }
        }
    }
}
