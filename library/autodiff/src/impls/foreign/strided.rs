//! What the arrays and matrices of all crates share: entries that lie a stride apart on each axis.
//!
//! An array and its shadow need equal shapes, but may differ in their strides.

use core::fmt;

use crate::difference::Difference;
use crate::differentiable::{Contents, Differentiable, Walker, walk_items};
use crate::layout::confirm;

/// # Safety
///
/// The methods must lead to exactly the entries.
pub unsafe trait Strided {
    type Item: Differentiable;

    /// Whether it is a matrix, whose axes are its columns and then its rows.
    const IS_MATRIX: bool;

    fn first(&self) -> *const Self::Item;

    fn axis_count(&self) -> usize;

    /// The length and the stride of an axis. A walk goes along the last one fastest.
    fn axis(&self, at: usize) -> (usize, isize);
}

#[inline]
fn axes<A: Strided + ?Sized>(array: &A) -> impl DoubleEndedIterator<Item = (usize, isize)> {
    (0..array.axis_count()).map(|at| array.axis(at))
}

#[inline]
fn count<A: Strided + ?Sized>(array: &A) -> usize {
    axes(array).map(|(length, _)| length).product()
}

/// The entry that a walk meets at `position`, given the first.
#[inline]
fn entry<A: Strided + ?Sized>(array: &A, first: *const A::Item, position: usize) -> *const A::Item {
    let (mut rest, mut offset) = (position, 0);
    for (length, stride) in axes(array).rev() {
        offset += (rest % length).cast_signed() * stride;
        rest /= length;
    }
    first.wrapping_offset(offset)
}

struct Shape<'a, A: ?Sized>(&'a A);

impl<A: Strided + ?Sized> fmt::Display for Shape<'_, A> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if A::IS_MATRIX {
            return write!(formatter, "is {} by {}", self.0.axis(1).0, self.0.axis(0).0);
        }
        formatter.write_str("has shape ")?;
        formatter.debug_list().entries(axes(self.0).map(|(length, _)| length)).finish()
    }
}

#[inline]
pub fn compare<A, S, E>(array: &A, shadow: &S) -> Result<(), E>
where
    A: Strided + ?Sized,
    S: Strided<Item = A::Item> + ?Sized,
    E: Difference,
{
    if !axes(array).map(|axis| axis.0).eq(axes(shadow).map(|axis| axis.0)) {
        return Err(E::new(format_args!("{}", Shape(array)), format_args!("{}", Shape(shadow))));
    }
    if const { matches!(A::Item::CONTENTS, Contents::Mixed) } {
        for at in 0..count(array) {
            // SAFETY: both have an entry at this position.
            let (ours, theirs) =
                unsafe { (&*entry(array, array.first(), at), &*entry(shadow, shadow.first(), at)) };
            ours.compare_shape(theirs).map_err(|e: E| e.within(format_args!(".iter()[{at}]")))?;
        }
    }
    Ok(())
}

/// As [`compare`]. It panics if entries of the view share memory, since they would share a twin too.
#[inline]
pub fn compare_view<A, S, E>(view: &A, shadow: &S) -> Result<(), E>
where
    A: Strided + ?Sized,
    S: Strided<Item = A::Item> + ?Sized,
    E: Difference,
{
    // Each step along an axis must clear all that the axes with shorter strides span.
    let sized =
        || axes(view).map(|(length, stride)| (stride.unsigned_abs(), length)).zip(0_usize..);
    let clears = |((stride, length), at)| {
        let inner = sized().filter(|&((other, _), position)| (other, position) < (stride, at));
        length == 1
            || inner.map(|((stride, length), _)| stride * (length - 1)).sum::<usize>() < stride
    };
    assert!(
        count(view) == 0 || sized().all(clears),
        "cannot differentiate a view whose entries may share memory, as a broadcast's do\n\
         help: differentiate what it views, and make the view inside the function; or pass a copy"
    );
    compare(view, shadow)
}

/// Walks the entries, in runs as long as both arrays allow.
///
/// # Safety
///
/// As [`Differentiable::walk`]. `first` must have the address of the first entry.
#[inline]
pub unsafe fn walk_entries<A, S, W>(array: &A, first: *const A::Item, shadow: &S, walker: W)
where
    A: Strided + ?Sized,
    S: Strided<Item = A::Item> + ?Sized,
    W: Walker,
{
    let mut run = 1_usize;
    for at in (0..array.axis_count()).rev() {
        let ((length, ours), (_, theirs)) = (array.axis(at), shadow.axis(at));
        if length != 1 && [ours, theirs] != [run.cast_signed(); 2] {
            break;
        }
        run *= length;
    }
    let (mut position, count) = (0, count(array));
    while position < count {
        let pair = (entry(array, first, position), entry(shadow, shadow.first(), position));
        // SAFETY: the next `run` entries are neighbours in both.
        unsafe { walk_items(pair.0, pair.1, run, walker) };
        position += run;
    }
}

/// Declares all from the view's lowest entry to its highest, and walks the entries.
///
/// # Safety
///
/// As [`Differentiable::walk`]. `cell` must lie within the view.
#[inline]
pub unsafe fn walk_view<A, S, W>(
    view: *const A,
    cell: *const *const u8,
    shadow: *const S,
    walker: W,
) where
    A: Strided + ?Sized,
    S: Strided<Item = A::Item> + ?Sized,
    W: Walker,
{
    // SAFETY: the entries lie in one allocation, and so does what is between them.
    unsafe {
        let first = (*view).first();
        confirm(*cell == first.cast(), "view");
        let (mut before, mut span) = (0, 0);
        if count(&*view) > 0 {
            span = 1;
            for (length, stride) in axes(&*view) {
                let reach = (length - 1) * stride.unsigned_abs();
                span += reach;
                before += if stride < 0 { reach } else { 0 };
            }
        }
        let lowest = walker.allocation(first.sub(before).cast(), span * size_of::<A::Item>());
        let first = lowest.cast::<A::Item>().add(before);
        walker.pointer(cell, first.cast());
        walk_entries(&*view, first, &*shadow, walker);
    }
}

/// Makes a view a part of an argument. `$walk` goes on from `$this`, as [`walk_view`] does.
macro_rules! view {
    (
        impl[$($generics:tt)*] $view:ty, $access:ident, gradient in $writable:ty,
        |$this:ident, $shadow:ident, $walker:ident| $walk:expr
    ) => {
        impl<$($generics)*> $crate::borrow::part::Part for $view {
            type Writable = $writable;

            const BORROW: Option<u8> = Some($crate::borrow::part::access::$access);
        }

        // SAFETY: the view's pointers are declared, and every entry is walked.
        unsafe impl<$($generics)*, Shadow> $crate::borrow::part::Shadowed<Shadow> for $view
        where
            Shadow: Strided<Item = <Self as Strided>::Item>,
        {
            #[inline]
            fn compare<E: Difference>(&self, shadow: &Shadow) -> Result<(), E> {
                strided::compare_view(self, shadow)
            }

            #[inline]
            unsafe fn walk_with<W: Walker>($this: *const Self, $shadow: *const Shadow, $walker: W) {
                // SAFETY: the contracts are the same.
                unsafe { $walk }
            }
        }
    };
}

pub(super) use view;

/// Lets the functions on closures take a shared view. `$writable` is a view of all of the gradient.
macro_rules! view_input {
    (
        impl[$($generics:tt)*] $view:ty $(where [$($bounds:tt)*])?,
        gradient $owned:ty = |$it:ident| $zeroed:expr, |$gradient:ident| $writable:expr
    ) => {
        const _: () = {
            use $crate::borrow::form::{Behind, Leaf};
            use $crate::borrow::part::access::READ;
            use $crate::boundary::borrowing::Borrowing;
            use $crate::boundary::outcome::Outcome;
            use $crate::boundary::{Site, differentiate};

            impl<$($generics)*> $crate::ReverseInput for $view $(where $($bounds)*)? {
                type Gradient = $owned;

                #[inline]
                fn __pull_back<Y, Out: Outcome<Y>>(
                    &self,
                    site: impl Site,
                    outcome: Out,
                    f: impl FnOnce(&Self) -> Y,
                ) -> (Out::Returned, $owned) {
                    let $it = self;
                    let mut $gradient = $zeroed;
                    let shadow = &mut $writable;
                    // SAFETY: the view is only read, and its shadow is writable.
                    let role = unsafe {
                        Borrowing::<Behind<Leaf<READ>>, _, 1, false>::new("x", [&raw const shadow])
                    };
                    let (value, ()) = differentiate(site, self, role, outcome, f);
                    (value, $gradient)
                }
            }

            impl<$($generics)*> $crate::ForwardInput for $view {
                #[inline]
                fn __push_forward<Y, Out: Outcome<Y>>(
                    &self,
                    tangent: &Self,
                    site: impl Site,
                    outcome: Out,
                    f: impl FnOnce(&Self) -> Y,
                ) -> Out::Returned {
                    // SAFETY: the view is only read.
                    let role = unsafe {
                        Borrowing::<Behind<Leaf<READ>>, _, 1, true>::new("x", [&raw const tangent])
                    };
                    differentiate(site, self, role, outcome, f).0
                }
            }
        };
    };
}

pub(super) use view_input;
