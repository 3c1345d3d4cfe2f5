//! The ways from an argument to its parts.
//!
//! The macro spells a *form* after the parameter's type: `&[&[f64]]` has the form
//! `Behind<Each<Behind<Leaf<READ>>>>`. Traits could not find it, since the implementations for
//! `[T]` and for every `Differentiable` would overlap.

use alloc::vec::Vec;
use core::marker::PhantomData;
use core::ptr;

use super::part::Shadowed;
use super::part::access::{MOVED, READ, WRITTEN};
use crate::difference::{Difference, in_field, other_variant, same_length};
use crate::differentiable::{Contents, Walker};
use crate::layout::vec_cell;
use crate::walk::locate_field;

/// Takes a `V` and its shadow `S` apart.
///
/// # Safety
///
/// `walk` must show the visitor every reference and every part, each with its true access.
pub unsafe trait Form<V: ?Sized, S: ?Sized> {
    /// The set of the accesses to its parts.
    const ACCESSES: u8;
    /// The kind of floats, if it is one run of them that is only read.
    const LENDABLE: Option<Contents> = None;

    /// Compares the way to each part, and the parts with one of the accesses in `ONLY`.
    ///
    /// # Safety
    ///
    /// All that is compared must be valid.
    unsafe fn compare<E: Difference, const ONLY: u8>(
        value: *const V,
        shadow: *const S,
    ) -> Result<(), E>;

    /// # Safety
    ///
    /// All that the visitor looks at must be valid and of one shape, and allow what it does.
    unsafe fn walk<X: Visitor>(value: *const V, shadow: *const S, visitor: X);
}

/// What to do with the references and the parts of an argument. Each method has the contract of
/// [`Form::walk`].
pub trait Visitor: Copy {
    /// Meets the pointer in `cell`, which leads to `value`.
    #[inline]
    unsafe fn reference<F: Form<V, S>, V: ?Sized, S: ?Sized>(
        self,
        _cell: *const *const u8,
        value: *const V,
        shadow: *const S,
    ) {
        // SAFETY: the caller's promise.
        unsafe { F::walk(value, shadow, self) }
    }

    unsafe fn part<V: Shadowed<S> + ?Sized, S: ?Sized, const ACCESS: u8>(
        self,
        value: *const V,
        shadow: *const S,
    );
}

/// Walks the parts with one of these accesses.
#[derive(Clone, Copy)]
pub struct Only<W, const ACCESSES: u8>(pub W);

impl<W: Walker, const ACCESSES: u8> Visitor for Only<W, ACCESSES> {
    #[inline]
    unsafe fn part<V: Shadowed<S> + ?Sized, S: ?Sized, const ACCESS: u8>(
        self,
        value: *const V,
        shadow: *const S,
    ) {
        if const { ACCESS & ACCESSES != 0 } {
            // SAFETY: the caller's promise.
            unsafe { V::walk_with(value, shadow, self.0) }
        }
    }
}

/// A part, to which the references on the way give this access.
pub struct Leaf<const GIVEN: u8>;

// SAFETY: a view gives its own access, unless it is only shared.
unsafe impl<V: Shadowed<S> + ?Sized, S: ?Sized, const GIVEN: u8> Form<V, S> for Leaf<GIVEN> {
    const ACCESSES: u8 = match (GIVEN, V::BORROW) {
        (MOVED, Some(own)) => own,
        (WRITTEN, Some(READ)) => panic!("a shared view cannot be differentiated behind `&mut`"),
        _ => GIVEN,
    };
    const LENDABLE: Option<Contents> = if GIVEN == READ { V::FLAT } else { None };

    #[inline]
    unsafe fn compare<E: Difference, const ONLY: u8>(
        value: *const V,
        shadow: *const S,
    ) -> Result<(), E> {
        if const { <Self as Form<V, S>>::ACCESSES & ONLY == 0 } {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { (*value).compare(&*shadow) }
    }

    #[inline]
    unsafe fn walk<X: Visitor>(value: *const V, shadow: *const S, visitor: X) {
        // SAFETY: the caller's promise.
        unsafe {
            if const { <Self as Form<V, S>>::ACCESSES == READ } {
                visitor.part::<V, S, READ>(value, shadow);
            } else if const { <Self as Form<V, S>>::ACCESSES == WRITTEN } {
                visitor.part::<V, S, WRITTEN>(value, shadow);
            } else {
                visitor.part::<V, S, MOVED>(value, shadow);
            }
        }
    }
}

/// A way to one other value, which has the form `F`.
pub struct Behind<F>(PhantomData<F>);

/// A reference, or a `Vec` that is only read.
pub trait Pointer {
    type Target: ?Sized;

    /// Where the address is stored, and what it leads to.
    #[inline]
    unsafe fn follow(this: *const Self) -> (*const *const u8, *const Self::Target) {
        // SAFETY: a reference is laid out as a pointer, whose address comes first.
        (this.cast(), unsafe { this.cast::<*const Self::Target>().read() })
    }
}

impl<T: ?Sized> Pointer for &T {
    type Target = T;
}

impl<T: ?Sized> Pointer for &mut T {
    type Target = T;
}

impl<T> Pointer for Vec<T> {
    type Target = [T];

    #[inline]
    unsafe fn follow(this: *const Self) -> (*const *const u8, *const [T]) {
        // SAFETY: the caller passes a valid vector.
        (vec_cell(this), unsafe { ptr::slice_from_raw_parts((*this).as_ptr(), (*this).len()) })
    }
}

// SAFETY: the one pointer is shown.
unsafe impl<F: Form<P::Target, Q::Target>, P: Pointer, Q: Pointer> Form<P, Q> for Behind<F> {
    const ACCESSES: u8 = F::ACCESSES;

    #[inline]
    unsafe fn compare<E: Difference, const ONLY: u8>(
        value: *const P,
        shadow: *const Q,
    ) -> Result<(), E> {
        // SAFETY: the caller's promise.
        unsafe { F::compare::<E, ONLY>(P::follow(value).1, Q::follow(shadow).1) }
    }

    #[inline]
    unsafe fn walk<X: Visitor>(value: *const P, shadow: *const Q, visitor: X) {
        // SAFETY: the caller's promise.
        unsafe {
            let (cell, target) = P::follow(value);
            visitor.reference::<F, _, _>(cell, target, Q::follow(shadow).1);
        }
    }
}

/// Items that each have the form `F`.
pub struct Each<F>(PhantomData<F>);

/// A slice, an array or an `Option`.
pub trait Items {
    type Item;

    unsafe fn items(this: *const Self) -> *const [Self::Item];

    #[inline]
    fn same_count<E: Difference>(ours: usize, theirs: usize) -> Result<(), E> {
        same_length(ours, theirs)
    }
}

impl<T> Items for [T] {
    type Item = T;

    #[inline]
    unsafe fn items(this: *const Self) -> *const [T] {
        this
    }
}

impl<T, const N: usize> Items for [T; N] {
    type Item = T;

    #[inline]
    unsafe fn items(this: *const Self) -> *const [T] {
        this
    }
}

impl<T> Items for Option<T> {
    type Item = T;

    #[inline]
    unsafe fn items(this: *const Self) -> *const [T] {
        // SAFETY: the caller passes a valid option, within which the payload lies.
        match unsafe { &*this } {
            // SAFETY: as above.
            Some(item) => ptr::slice_from_raw_parts(unsafe { locate_field(item, this, this).0 }, 1),
            None => ptr::slice_from_raw_parts(this.cast(), 0),
        }
    }

    #[inline]
    fn same_count<E: Difference>(ours: usize, theirs: usize) -> Result<(), E> {
        let variant = |count: usize| ["None", "Some"][count];
        if ours == theirs { Ok(()) } else { other_variant(variant(ours), variant(theirs)) }
    }
}

// SAFETY: every item is taken apart.
unsafe impl<F, V, S> Form<V, S> for Each<F>
where
    F: Form<V::Item, S::Item>,
    V: Items + ?Sized,
    S: Items + ?Sized,
{
    const ACCESSES: u8 = F::ACCESSES;

    #[inline]
    unsafe fn compare<E: Difference, const ONLY: u8>(
        value: *const V,
        shadow: *const S,
    ) -> Result<(), E> {
        // SAFETY: the items are visited only if both have as many.
        unsafe {
            let (ours, theirs) = (V::items(value), S::items(shadow));
            V::same_count(ours.len(), theirs.len())?;
            for at in 0..ours.len() {
                F::compare::<E, ONLY>(item(ours, at), item(theirs, at))
                    .map_err(|difference| difference.within(format_args!("[{at}]")))?;
            }
        }
        Ok(())
    }

    #[inline]
    unsafe fn walk<X: Visitor>(value: *const V, shadow: *const S, visitor: X) {
        // SAFETY: values of one shape have equally many items.
        unsafe {
            let (ours, theirs) = (V::items(value), S::items(shadow));
            for at in 0..ours.len() {
                F::walk(item(ours, at), item(theirs, at), visitor);
            }
        }
    }
}

#[inline]
fn item<T>(items: *const [T], at: usize) -> *const T {
    items.cast::<T>().wrapping_add(at)
}

/// Implements a tuple of forms, for each length in turn.
macro_rules! tuples {
    ([$($done:tt)*]) => {};
    ([$($done:tt)*] $next:tt $($rest:tt)*) => {
        tuples!(@one $($done)* $next);
        tuples!([$($done)* $next] $($rest)*);
    };
    (@one $(($form:ident $value:ident $shadow:ident $index:tt))+) => {
        // SAFETY: every field is taken apart.
        unsafe impl<$($form: Form<$value, $shadow>, $value, $shadow),+>
            Form<($($value,)+), ($($shadow,)+)> for ($($form,)+)
        {
            const ACCESSES: u8 = 0 $(| $form::ACCESSES)+;

            #[inline]
            unsafe fn compare<E: Difference, const ONLY: u8>(
                value: *const ($($value,)+),
                shadow: *const ($($shadow,)+),
            ) -> Result<(), E> {
                // SAFETY: what the caller promises for the tuples holds for their fields.
                $(in_field(stringify!($index), unsafe {
                    $form::compare::<E, ONLY>(&raw const (*value).$index, &raw const (*shadow).$index)
                })?;)+
                Ok(())
            }

            #[inline]
            unsafe fn walk<X: Visitor>(
                value: *const ($($value,)+),
                shadow: *const ($($shadow,)+),
                visitor: X,
            ) {
                // SAFETY: as above.
                unsafe {
                    $($form::walk(&raw const (*value).$index, &raw const (*shadow).$index, visitor);)+
                }
            }
        }
    };
}

tuples!([]
    (F0 V0 S0 0) (F1 V1 S1 1) (F2 V2 S2 2) (F3 V3 S3 3) (F4 V4 S4 4) (F5 V5 S5 5)
    (F6 V6 S6 6) (F7 V7 S7 7) (F8 V8 S8 8) (F9 V9 S9 9) (F10 V10 S10 10) (F11 V11 S11 11)
);
