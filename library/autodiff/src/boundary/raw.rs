//! How a raw pointer crosses the boundary.
//!
//! One to flat data may be used at any offset, since its shadow is its twin. Any other must lead to
//! one valid value, and is treated as a reference to that.

use core::marker::PhantomData;

use super::role::{Borrowed, Mutable, Role};
use crate::Differentiable;
use crate::differentiable::{Contents, Walker};
use crate::primitive::Primitive;
use crate::shape::Check;
use crate::walk::redirect;

/// A differentiated `*const T`.
///
/// # Safety
///
/// `shadow` must be valid wherever the function uses the pointer, and overlap nothing that is
/// written. Unless `T` is flat, both must lead to a valid value, and the function may use no other.
#[inline]
pub unsafe fn raw_shared<'p, T: Differentiable + ?Sized + 'p, const FORWARD: bool>(
    name: &'static str,
    shadow: *const T,
) -> impl Role<*const T, Gradient = ()> + use<'p, T, FORWARD> {
    Raw::<T, &'p T, _>::new(shadow, Borrowed::<'p>::new(name, shadow, check(FORWARD)))
}

/// A differentiated `*mut T`.
///
/// # Safety
///
/// As [`raw_shared`].
#[inline]
pub unsafe fn raw_mutable<'p, T: Differentiable + ?Sized + 'p, const FORWARD: bool>(
    name: &'static str,
    shadow: *mut T,
) -> impl Role<*mut T, Gradient = ()> + use<'p, T, FORWARD> {
    let role = Mutable::<'p, T, FORWARD>(Borrowed::new(name, shadow, check(FORWARD)));
    Raw::<T, &'p mut T, _>::new(shadow, role)
}

const fn check(is_forward: bool) -> Check {
    if is_forward { Check::Tangent } else { Check::Shadow }
}

/// Unless `T` is flat, it acts as `role` does for the reference `V`.
struct Raw<T: ?Sized, V, R> {
    shadow: *const T,
    role: R,
    reference: PhantomData<V>,
}

impl<T: Differentiable + ?Sized, V, R> Raw<T, V, R> {
    const IS_FLAT: bool = T::CONTENTS.is_flat();

    #[inline]
    fn new(shadow: *const T, role: R) -> Self {
        const {
            assert!(
                !matches!(T::CONTENTS, Contents::Plain),
                "a differentiated raw pointer must lead to floats; cast it before the call"
            );
        }
        Self { shadow, role, reference: PhantomData }
    }
}

macro_rules! raw_role {
    ($pointer:ty, $reference:ty) => {
        // SAFETY: whoever made the role vouched for the shadow, and that a pointer to other data
        // than flat is as good as a reference.
        unsafe impl<'p, T, R> Role<$pointer> for Raw<T, $reference, R>
        where
            T: Differentiable + ?Sized,
            R: Role<$reference>,
        {
            type Gradient = ();
            type Entered = Option<R::Entered>;

            const IS_OUTPUT: bool = R::IS_OUTPUT;
            const IS_UNBOUNDED: bool = Self::IS_FLAT;

            #[inline]
            fn check(&self, derivative: &str, value: &$pointer) {
                if const { !Self::IS_FLAT } {
                    assert!(
                        !value.is_null() && !self.shadow.is_null(),
                        "`{derivative}`: a differentiated pointer or its shadow is null"
                    );
                    // SAFETY: as above.
                    self.role.check(derivative, unsafe { &*(&raw const *value).cast() });
                }
            }

            #[inline]
            fn show_shadow<W: Walker>(&self, value: &$pointer, walker: W) {
                if const { !Self::IS_FLAT } {
                    // SAFETY: as above.
                    self.role.show_shadow(unsafe { &*(&raw const *value).cast() }, walker);
                }
            }

            #[inline]
            unsafe fn enter(this: *mut Self, value: *const $pointer) -> ($pointer, Self::Entered) {
                // SAFETY: as above.
                unsafe {
                    if const { Self::IS_FLAT } {
                        (lend_raw(value.read(), (*this).shadow), None)
                    } else {
                        let (reference, entered) = R::enter(&raw mut (*this).role, value.cast());
                        (reference, Some(entered))
                    }
                }
            }

            #[inline]
            unsafe fn settle(this: *mut Self, derivative: &str, value: *const $pointer) {
                if const { !Self::IS_FLAT } {
                    // SAFETY: as above.
                    unsafe { R::settle(&raw mut (*this).role, derivative, value.cast()) }
                }
            }

            #[inline]
            unsafe fn harvest(this: *mut Self, entered: Self::Entered) {
                if const { !Self::IS_FLAT } {
                    // SAFETY: as above, and `enter` has taken the same branch.
                    unsafe { R::harvest(&raw mut (*this).role, entered.unwrap_unchecked()) }
                }
            }

            #[inline]
            fn gradient(self) {}
        }
    };
}

raw_role!(*const T, &'p T);
raw_role!(*mut T, &'p mut T);

#[inline]
unsafe fn lend_raw<T: Differentiable + ?Sized>(floats: *const T, shadow: *const T) -> *mut T {
    // SAFETY: the caller passes a flat type, and keeps the marker's contract.
    let lent = unsafe {
        if const { matches!(T::CONTENTS, Contents::F32) } {
            f32::lend_raw(floats.cast(), shadow.cast()).cast()
        } else {
            f64::lend_raw(floats.cast(), shadow.cast()).cast()
        }
    };
    redirect(floats, lent)
}
