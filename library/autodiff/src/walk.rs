//! Walks a value and its shadow together, to tell the engine where the floats are.
//!
//! Walks pass raw pointers: a reference parameter would let LLVM reuse a load from before a `link`.
//! Everything is inlined, since the engine tells memory apart by marker call site.

use crate::differentiable::{Buffer, Contents, Order, Walker, walk_items};
use crate::primitive::Primitive;
use crate::{Differentiable, markers};

/// Walks a value, as one run if it is flat.
///
/// # Safety
///
/// As [`Differentiable::walk`].
#[inline]
pub unsafe fn walk_whole<T: Differentiable + ?Sized, W: Walker>(
    this: *const T,
    shadow: *const T,
    walker: W,
) {
    // SAFETY: `CONTENTS` vouches for the casts, and the caller for the values.
    unsafe {
        match T::CONTENTS {
            Contents::F32 => {
                walker.floats::<f32>(this.cast(), shadow.cast(), size_of_val(&*this) / 4)
            }
            Contents::F64 => {
                walker.floats::<f64>(this.cast(), shadow.cast(), size_of_val(&*this) / 8)
            }
            Contents::Plain | Contents::Mixed => T::walk(this, shadow, walker),
        }
    }
}

/// Walks a field of `this` with the same field of `shadow`.
///
/// # Safety
///
/// As [`Differentiable::walk`] for `this`, within which `field` must lie.
#[inline]
pub unsafe fn walk_field<F: Differentiable, T, W: Walker>(
    field: *const F,
    this: *const T,
    shadow: *const T,
    walker: W,
) {
    // SAFETY: values of one shape have fields of one shape.
    unsafe {
        let (field, shadow) = locate_field(field, this, shadow);
        F::walk(field, shadow, walker);
    }
}

/// Finds a field in both `this` and `shadow`, by pointers that keep their right to write.
///
/// # Safety
///
/// `field` must lie within `this`, which must have the shape of `shadow`.
#[inline]
pub unsafe fn locate_field<F, T>(
    field: *const F,
    this: *const T,
    shadow: *const T,
) -> (*const F, *const F) {
    // SAFETY: equal shapes mean equal variants, so the field has one offset in both.
    unsafe {
        let offset = field.byte_offset_from(this);
        (this.byte_offset(offset).cast(), shadow.byte_offset(offset).cast())
    }
}

/// Passes over a field that carries no derivative.
///
/// # Safety
///
/// `field` must be part of the value being walked.
#[inline]
pub unsafe fn skip_field<F, W: Walker>(field: *const F, walker: W) {
    if size_of::<F>() > 0 {
        // SAFETY: the range is exactly the field.
        unsafe { walker.skipped(field.cast(), size_of::<F>()) }
    }
}

/// Where the derivatives of each run of floats are kept.
pub trait Shadows: Copy {
    /// Whether there are any. If not, the floats start as constants.
    const EXIST: bool = true;
    /// As [`Walker::ORDER`].
    const ORDER: Order = Order::Fixed;

    /// Those of the walk's next run, whose counterpart in the second value is `paired`.
    fn next<F: Primitive>(self, paired: *const F, count: usize) -> *const F;
}

/// The derivatives are in the second value of the walk.
#[derive(Clone, Copy)]
pub struct Paired;

impl Shadows for Paired {
    const ORDER: Order = Order::Any;

    #[inline(always)]
    fn next<F: Primitive>(self, paired: *const F, _: usize) -> *const F {
        paired
    }
}

#[derive(Clone, Copy)]
struct NoShadows;

impl Shadows for NoShadows {
    const EXIST: bool = false;
    const ORDER: Order = Order::Any;

    fn next<F: Primitive>(self, _: *const F, _: usize) -> *const F {
        unreachable!("there are none")
    }
}

/// Makes the floats of an adopted value inputs. `SHARED` says that the function only reads it.
#[derive(Clone, Copy)]
pub struct Enter<S, const SHARED: bool>(pub S);

impl<S: Shadows, const SHARED: bool> Walker for Enter<S, SHARED> {
    const ORDER: Order = S::ORDER;

    #[inline]
    unsafe fn floats<F: Primitive>(self, floats: *const F, shadow: *const F, count: usize) {
        if const { S::EXIST } {
            // SAFETY: this walker only ever moves through adopted memory.
            unsafe { F::seed(floats, self.0.next(shadow, count), count) }
        }
    }

    #[inline]
    unsafe fn opaque(self, memory: *const u8, bytes: usize) {
        // SAFETY: as above.
        unsafe { markers::constant(memory, bytes) }
    }

    #[inline]
    unsafe fn skipped(self, memory: *const u8, bytes: usize) {
        // SAFETY: as above.
        unsafe {
            markers::constant(memory, bytes);
            if const { SHARED } {
                markers::share(memory, bytes);
            }
        }
    }

    #[inline]
    unsafe fn allocation(self, memory: *const u8, bytes: usize) -> *const u8 {
        // SAFETY: the owner goes on to declare every pointer to it and in it.
        unsafe { markers::adopt(memory, bytes) }
    }

    #[inline]
    unsafe fn pointer(self, cell: *const *const u8, target: *const u8) {
        // SAFETY: `cell` is adopted, and so is `target`.
        unsafe { markers::link(cell, target) }
    }

    #[inline]
    unsafe fn buffer<T: Differentiable>(self, buffer: Buffer<T>) {
        let Buffer { cell, items, shadow, length, capacity } = buffer;
        // SAFETY: `cell` is adopted and holds `items`. Only a shared buffer is sure to stay put, so
        // only that is lent; any other gets a twin as large as the function may fill.
        unsafe {
            if const { SHARED && T::CONTENTS.is_flat() } {
                let bytes = length * size_of::<T>();
                let lent = lend(T::CONTENTS, items.cast(), shadow.cast(), bytes, self.0);
                markers::link(cell, lent);
            } else if const { SHARED && matches!(T::CONTENTS, Contents::Plain) } {
                markers::constant(cell.cast(), size_of::<*const u8>());
            } else {
                let reachable = if SHARED { length } else { capacity };
                let adopted = markers::adopt(items.cast(), reachable * size_of::<T>());
                markers::link(cell, adopted);
                walk_items(adopted.cast_const().cast(), shadow, length, self);
            }
        }
    }
}

/// Makes the floats of a value outputs.
#[derive(Clone, Copy)]
pub struct Harvest<S>(pub S);

impl<S: Shadows> Walker for Harvest<S> {
    const ORDER: Order = S::ORDER;

    #[inline]
    unsafe fn floats<F: Primitive>(self, floats: *const F, shadow: *const F, count: usize) {
        // SAFETY: whoever harvests passes a writable shadow.
        unsafe { F::harvest(floats, self.0.next(shadow, count).cast_mut(), count) }
    }
}

/// Makes the floats of an owned value constants. It has no use for a shadow.
#[derive(Clone, Copy)]
pub struct Detach;

impl Walker for Detach {
    const ORDER: Order = Order::Any;

    #[inline]
    unsafe fn floats<F: Primitive>(self, floats: *const F, _: *const F, count: usize) {
        // SAFETY: whoever detaches owns the value.
        unsafe { F::detach(floats.cast_mut(), count) }
    }
}

/// Shows a walker the floats of the second value, as if it were the first.
#[derive(Clone, Copy)]
pub struct OnShadow<W>(pub W);

impl<W: Walker> Walker for OnShadow<W> {
    const ORDER: Order = W::ORDER;

    #[inline]
    unsafe fn floats<F: Primitive>(self, floats: *const F, shadow: *const F, count: usize) {
        // SAFETY: the two runs are equally long.
        unsafe { self.0.floats(shadow, floats, count) }
    }
}

/// Copies floats into the second value, as constants. The engine then knows that code which it cannot
/// see may be given them.
#[derive(Clone, Copy)]
pub struct CopyStopped;

impl Walker for CopyStopped {
    #[inline]
    unsafe fn floats<F: Primitive>(self, floats: *const F, copy: *const F, count: usize) {
        for at in 0..count {
            // SAFETY: whoever copies passes writable room for as many.
            unsafe { copy.add(at).cast_mut().write(floats.add(at).read().stop()) }
        }
    }
}

/// Tells the engine that code outside will clone the skipped fields of `value`.
#[inline]
pub fn conceal<T: Differentiable + ?Sized>(value: &T) {
    #[derive(Clone, Copy)]
    struct Conceal;

    impl Walker for Conceal {
        const ORDER: Order = Order::Any;

        #[inline]
        unsafe fn floats<F: Primitive>(self, _: *const F, _: *const F, _: usize) {}

        #[inline]
        unsafe fn skipped(self, memory: *const u8, bytes: usize) {
            // SAFETY: the marker touches nothing.
            unsafe { markers::conceal(memory, bytes) }
        }
    }

    // SAFETY: a value has its own shape, and the walker touches nothing.
    unsafe { walk_whole(value, value, Conceal) }
}

/// Lends `bytes` of flat `contents`.
///
/// # Safety
///
/// As [`markers::lend_f64`].
#[inline]
pub unsafe fn lend(
    contents: Contents,
    floats: *const u8,
    paired: *const u8,
    bytes: usize,
    shadows: impl Shadows,
) -> *mut u8 {
    // SAFETY: the caller keeps the marker's contract.
    unsafe {
        match contents {
            Contents::F32 => {
                f32::lend(floats.cast(), shadows.next(paired.cast(), bytes / 4), bytes / 4).cast()
            }
            _ => f64::lend(floats.cast(), shadows.next(paired.cast(), bytes / 8), bytes / 8).cast(),
        }
    }
}

/// Makes the floats of an argument inputs, and returns the pointer through which they are.
///
/// # Safety
///
/// Only a thunk may call this. The two values must have one shape, and stay where they are until
/// the request returns. Unless `SHARED`, a value that the thunk may write must be harvested.
#[inline]
pub unsafe fn enter<T: Differentiable + ?Sized, const SHARED: bool>(
    primal: *const T,
    shadow: *const T,
) -> *mut T {
    // SAFETY: the caller vouches for both values.
    unsafe { enter_with::<T, SHARED>(primal, shadow, Paired) }
}

/// As [`enter`], with the derivatives in `shadows`. It meets the runs that [`walk_whole`] does.
///
/// # Safety
///
/// As [`enter`], and `shadows` must have room for every run.
#[inline]
pub unsafe fn enter_with<T: Differentiable + ?Sized, const SHARED: bool>(
    primal: *const T,
    shadow: *const T,
    shadows: impl Shadows,
) -> *mut T {
    // SAFETY: the caller vouches for both values, and the walk goes through the adopted pointer.
    unsafe {
        let bytes = size_of_val(&*primal);
        if const { T::CONTENTS.is_flat() } {
            redirect(primal, lend(T::CONTENTS, primal.cast(), shadow.cast(), bytes, shadows))
        } else {
            let adopted = redirect(primal, markers::adopt(primal.cast(), bytes));
            T::walk(adopted, shadow, Enter::<_, SHARED>(shadows));
            adopted
        }
    }
}

/// Gives a constant value, and all that it owns, twins. Returns the pointer that has them.
///
/// # Safety
///
/// Only a thunk may call this, on a value that it has borrowed exclusively.
#[inline]
pub unsafe fn adopt_whole<T: Differentiable + ?Sized>(value: *mut T) -> *mut T {
    // SAFETY: a value has its own shape, and the walk goes through the adopted pointer.
    unsafe {
        let adopted = redirect(value, markers::adopt(value.cast(), size_of_val(&*value)));
        walk_whole(adopted, value, Enter::<_, false>(NoShadows));
        adopted
    }
}

/// A pointer that is `target` with the length or vtable of `pointer`.
#[inline]
pub fn redirect<T: ?Sized>(pointer: *const T, target: *mut u8) -> *mut T {
    const { assert!(ADDRESS_COMES_FIRST) };
    let mut pointer = pointer.cast_mut();
    // SAFETY: the first word of any pointer is its address. `with_metadata_of` is not stable.
    unsafe { (&raw mut pointer).cast::<*mut u8>().write(target) };
    pointer
}

/// Whether a wide pointer's address precedes its metadata.
pub const ADDRESS_COMES_FIRST: bool = {
    let null = core::ptr::slice_from_raw_parts(core::ptr::null::<u8>(), 1);
    // SAFETY: neither word has provenance, so both are valid integers.
    unsafe { core::mem::transmute::<*const [u8], [usize; 2]>(null)[0] == 0 }
};
