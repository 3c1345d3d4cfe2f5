//! How each kind of argument reaches a rule, and how its derivative comes back.

use alloc::borrow::ToOwned;
use core::borrow::{Borrow, BorrowMut};
use core::marker::PhantomData;

use super::copies::{ClonedCopy, Items, MutableCopies, OwnedCopy, SharedCopy, Tracked, ValueCopy};
use crate::lanes::{Extent, Lanes, Part, copy_of};
use crate::shape::Check;
use crate::{Differentiable, Input};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Forward,
    Reverse,
}

/// The activity of an argument of type `V`. The defaults are those of a constant.
///
/// # Safety
///
/// After `place`, the unsafe methods must be sound for the value that `keep` was given.
pub unsafe trait Argument<V>: Copy {
    /// What the record holds.
    type Kept;
    /// What the rule works on for one direction.
    type Scratch;

    /// Asks the engine what `keep` needs to know.
    ///
    /// # Safety
    ///
    /// Only a chosen function may call this, and the answers hold only for that value.
    #[inline]
    unsafe fn ask(&mut self, _value: &V) {}

    fn keep(&self, value: &V) -> Self::Kept;

    /// What the function takes in the argument's place.
    ///
    /// # Safety
    ///
    /// A `&mut` in the result borrows from `kept`, whatever its type says.
    unsafe fn for_function(value: &V, kept: &mut Self::Kept) -> V;

    /// The floats of the initial value, and of the final one if the function can write it.
    #[inline]
    fn extents(_kept: &Self::Kept) -> (Extent, Extent) {
        Default::default()
    }

    /// Takes lanes for both `extents`.
    #[inline]
    fn place(_kept: &mut Self::Kept, _inputs: &mut Part, _outputs: &mut Part) {}

    #[inline]
    fn require_unchanged_shapes(_kept: &Self::Kept, _rule: &str) {}

    fn load(kept: &Self::Kept, mode: Mode, direction: usize) -> Self::Scratch;

    /// Takes what the rule has left in the scratch. Panics if that has the wrong shape.
    #[inline]
    fn store(_: &mut Self::Kept, _: Self::Scratch, _rule: &str, _: Mode, _direction: usize) {}

    /// Makes the floats of the argument outputs.
    ///
    /// # Safety
    ///
    /// Only a chosen function may call this.
    #[inline]
    unsafe fn harvest(_kept: *const Self::Kept, _value: *const V) {}

    /// Moves the final value into the argument, with its floats made inputs.
    ///
    /// # Safety
    ///
    /// Only a chosen function may call this, once, and what is kept must then end in `release`.
    #[inline]
    unsafe fn write_back(_kept: *const Self::Kept, _value: *const V) {}

    /// Drops all but what `write_back` has moved.
    ///
    /// # Safety
    ///
    /// As `drop_in_place`.
    #[inline]
    unsafe fn release(kept: *mut Self::Kept) {
        // SAFETY: nothing was moved.
        unsafe { kept.drop_in_place() }
    }
}

// SAFETY: the empty list touches nothing.
unsafe impl Argument<()> for () {
    type Kept = ();
    type Scratch = ();

    #[inline]
    fn keep(&self, (): &()) {}

    #[inline]
    unsafe fn for_function((): &(), (): &mut ()) {}

    #[inline]
    fn load((): &(), _: Mode, _: usize) {}
}

// SAFETY: each step is taken for the first argument and for the rest.
unsafe impl<V, Vs, First: Argument<V>, Rest: Argument<Vs>> Argument<(V, Vs)> for (First, Rest) {
    type Kept = (First::Kept, Rest::Kept);
    type Scratch = (First::Scratch, Rest::Scratch);

    #[inline]
    unsafe fn ask(&mut self, values: &(V, Vs)) {
        // SAFETY: what the caller promises for the list holds for its parts.
        unsafe {
            self.0.ask(&values.0);
            self.1.ask(&values.1);
        }
    }

    #[inline]
    fn keep(&self, values: &(V, Vs)) -> Self::Kept {
        (self.0.keep(&values.0), self.1.keep(&values.1))
    }

    #[inline]
    unsafe fn for_function(values: &(V, Vs), kept: &mut Self::Kept) -> (V, Vs) {
        // SAFETY: what the caller promises for the list holds for its parts.
        unsafe {
            (
                First::for_function(&values.0, &mut kept.0),
                Rest::for_function(&values.1, &mut kept.1),
            )
        }
    }

    #[inline]
    fn extents(kept: &Self::Kept) -> (Extent, Extent) {
        let (first, rest) = (First::extents(&kept.0), Rest::extents(&kept.1));
        (first.0 + rest.0, first.1 + rest.1)
    }

    #[inline]
    fn place(kept: &mut Self::Kept, inputs: &mut Part, outputs: &mut Part) {
        First::place(&mut kept.0, inputs, outputs);
        Rest::place(&mut kept.1, inputs, outputs);
    }

    #[inline]
    fn require_unchanged_shapes(kept: &Self::Kept, rule: &str) {
        First::require_unchanged_shapes(&kept.0, rule);
        Rest::require_unchanged_shapes(&kept.1, rule);
    }

    #[inline]
    fn load(kept: &Self::Kept, mode: Mode, direction: usize) -> Self::Scratch {
        (First::load(&kept.0, mode, direction), Rest::load(&kept.1, mode, direction))
    }

    #[inline]
    fn store(kept: &mut Self::Kept, scratch: Self::Scratch, rule: &str, mode: Mode, k: usize) {
        First::store(&mut kept.0, scratch.0, rule, mode, k);
        Rest::store(&mut kept.1, scratch.1, rule, mode, k);
    }

    #[inline]
    unsafe fn harvest(kept: *const Self::Kept, values: *const (V, Vs)) {
        // SAFETY: as above.
        unsafe {
            First::harvest(&raw const (*kept).0, &raw const (*values).0);
            Rest::harvest(&raw const (*kept).1, &raw const (*values).1);
        }
    }

    #[inline]
    unsafe fn write_back(kept: *const Self::Kept, values: *const (V, Vs)) {
        // SAFETY: as above.
        unsafe {
            First::write_back(&raw const (*kept).0, &raw const (*values).0);
            Rest::write_back(&raw const (*kept).1, &raw const (*values).1);
        }
    }

    #[inline]
    unsafe fn release(kept: *mut Self::Kept) {
        // SAFETY: as above.
        unsafe {
            First::release(&raw mut (*kept).0);
            Rest::release(&raw mut (*kept).1);
        }
    }
}

/// A `Const` argument that is kept as a clone.
#[derive(Clone, Copy)]
pub struct Cloned;

// SAFETY: the argument has no lanes.
unsafe impl<T: Clone> Argument<T> for Cloned {
    type Kept = ClonedCopy<T>;
    type Scratch = ();

    #[inline]
    fn keep(&self, value: &T) -> Self::Kept {
        ClonedCopy(value.clone())
    }

    #[inline]
    unsafe fn for_function(value: &T, _: &mut Self::Kept) -> T {
        value.clone()
    }

    #[inline]
    fn load(_: &Self::Kept, _: Mode, _: usize) {}
}

/// A `Const` `&T` whose borrow ends before the rule runs.
#[derive(Clone, Copy)]
pub struct Owned;

// SAFETY: the argument has no lanes.
unsafe impl<'p, T: ToOwned + ?Sized> Argument<&'p T> for Owned {
    type Kept = OwnedCopy<T, T::Owned>;
    type Scratch = ();

    #[inline]
    fn keep(&self, value: &&'p T) -> Self::Kept {
        OwnedCopy(T::to_owned(value), PhantomData)
    }

    #[inline]
    unsafe fn for_function(value: &&'p T, _: &mut Self::Kept) -> &'p T {
        value
    }

    #[inline]
    fn load(_: &Self::Kept, _: Mode, _: usize) {}
}

/// A differentiated argument of this name, passed by value.
#[derive(Clone, Copy)]
pub struct ByValue(pub &'static str);

// SAFETY: the lanes are made for a copy of the value.
unsafe impl<T: Differentiable> Argument<T> for ByValue {
    type Kept = ValueCopy<T>;
    type Scratch = Option<T>;

    #[inline]
    fn keep(&self, value: &T) -> Self::Kept {
        ValueCopy(Tracked::new(self.0, value))
    }

    #[inline]
    unsafe fn for_function(value: &T, _: &mut Self::Kept) -> T {
        copy_of(value)
    }

    #[inline]
    fn extents(kept: &Self::Kept) -> (Extent, Extent) {
        (kept.0.extent(), Extent::default())
    }

    #[inline]
    fn place(kept: &mut Self::Kept, inputs: &mut Part, _: &mut Part) {
        kept.0.place(inputs);
    }

    #[inline]
    fn load(kept: &Self::Kept, mode: Mode, direction: usize) -> Option<T> {
        (mode == Mode::Forward).then(|| kept.0.load(direction))
    }

    #[inline]
    fn store(kept: &mut Self::Kept, gradient: Option<T>, rule: &str, _: Mode, direction: usize) {
        if let Some(gradient) = gradient {
            kept.0.store(Check::Gradient, rule, direction, &gradient);
        }
    }

    #[inline]
    unsafe fn harvest(kept: *const Self::Kept, value: *const T) {
        // SAFETY: the value has the shape of its copy.
        unsafe { Lanes::harvest(&*(*kept).0.lanes, value) }
    }
}

/// A differentiated `&T` of this name.
#[derive(Clone, Copy)]
pub struct Shared(pub &'static str);

// SAFETY: the lanes are made for a copy of the value.
unsafe impl<'p, T: Input + ?Sized> Argument<&'p T> for Shared {
    type Kept = SharedCopy<T>;
    type Scratch = T::Gradient;

    #[inline]
    fn keep(&self, value: &&'p T) -> Self::Kept {
        SharedCopy(Tracked::new(self.0, *value))
    }

    #[inline]
    unsafe fn for_function(value: &&'p T, _: &mut Self::Kept) -> &'p T {
        value
    }

    #[inline]
    fn extents(kept: &Self::Kept) -> (Extent, Extent) {
        (kept.0.extent(), Extent::default())
    }

    #[inline]
    fn place(kept: &mut Self::Kept, inputs: &mut Part, _: &mut Part) {
        kept.0.place(inputs);
    }

    #[inline]
    fn load(kept: &Self::Kept, mode: Mode, direction: usize) -> T::Gradient {
        match mode {
            Mode::Forward => kept.0.load(direction),
            Mode::Reverse => kept.0.value().zero_gradient(),
        }
    }

    #[inline]
    fn store(kept: &mut Self::Kept, shadow: T::Gradient, rule: &str, mode: Mode, k: usize) {
        if mode == Mode::Reverse {
            kept.0.store(Check::Gradient, rule, k, shadow.borrow());
        }
    }

    #[inline]
    unsafe fn harvest(kept: *const Self::Kept, value: *const &'p T) {
        // SAFETY: the value has the shape of its copy.
        unsafe { Lanes::harvest::<T>(&*(*kept).0.lanes, *value) }
    }
}

/// A differentiated `&mut T` of this name.
#[derive(Clone, Copy)]
pub struct Mutable(pub &'static str);

// SAFETY: the lanes are made for a copy of the value and for the final value, whose items are moved
// once and then forgotten.
unsafe impl<'p, T: Items + ?Sized> Argument<&'p mut T> for Mutable {
    type Kept = MutableCopies<T>;
    /// The initial value, and the shadow.
    type Scratch = (T::Gradient, T::Gradient);

    #[inline]
    fn keep(&self, value: &&'p mut T) -> Self::Kept {
        let copy = || Tracked::<T>::new(self.0, value);
        MutableCopies { initial: copy(), last: copy() }
    }

    #[inline]
    unsafe fn for_function(_: &&'p mut T, kept: &mut Self::Kept) -> &'p mut T {
        let copy: *mut T = kept.last.copy.borrow_mut();
        // SAFETY: the caller lets the reference go before it uses `kept` again.
        unsafe { &mut *copy }
    }

    #[inline]
    fn extents(kept: &Self::Kept) -> (Extent, Extent) {
        (kept.initial.extent(), kept.last.extent())
    }

    #[inline]
    fn place(kept: &mut Self::Kept, inputs: &mut Part, outputs: &mut Part) {
        kept.initial.place(inputs);
        kept.last.place(outputs);
    }

    #[inline]
    fn require_unchanged_shapes(kept: &Self::Kept, rule: &str) {
        kept.last.enforce(Check::Unchanged, rule, kept.initial.value());
    }

    #[inline]
    fn load(kept: &Self::Kept, mode: Mode, direction: usize) -> Self::Scratch {
        let shadow = match mode {
            Mode::Forward => kept.initial.load(direction),
            // The final value has been handed over, but the initial one has its shape.
            Mode::Reverse => {
                let mut seed = kept.initial.value().zero_gradient();
                kept.last.lanes.read::<T>(direction, seed.borrow_mut());
                seed
            }
        };
        (copy_of(kept.initial.value()), shadow)
    }

    #[inline]
    fn store(kept: &mut Self::Kept, (_, shadow): Self::Scratch, rule: &str, mode: Mode, k: usize) {
        match mode {
            Mode::Forward => kept.last.store(Check::Tangent, rule, k, shadow.borrow()),
            Mode::Reverse => kept.initial.store(Check::Gradient, rule, k, shadow.borrow()),
        }
    }

    #[inline]
    unsafe fn harvest(kept: *const Self::Kept, value: *const &'p mut T) {
        // SAFETY: the function worked on a copy, so the value still has its initial shape.
        unsafe { Lanes::harvest(&*(*kept).initial.lanes, value.cast::<*const T>().read()) }
    }

    #[inline]
    unsafe fn write_back(kept: *const Self::Kept, value: *const &'p mut T) {
        // SAFETY: the argument is borrowed exclusively, and a slice cannot have changed its length.
        unsafe {
            let last = &(*kept).last;
            let from = T::items(Lanes::enter::<T, false>(&*last.lanes, last.value()));
            let to = T::items(value.cast::<*mut T>().read());
            for index in 0..to.len() {
                *to.cast::<T::Item>().add(index) = from.cast::<T::Item>().add(index).read();
            }
        }
    }

    #[inline]
    unsafe fn release(kept: *mut Self::Kept) {
        // SAFETY: the caller gives both copies up.
        unsafe {
            T::free_without_items(&raw mut (*kept).last.copy);
            (&raw mut (*kept).initial).drop_in_place();
        }
    }
}
