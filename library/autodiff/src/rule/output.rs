//! How a result reaches a rule, and how its derivative comes back.

use super::combine::add_derivatives;
use crate::Differentiable;
use crate::lanes::{Extent, Lanes, Part, copy_of};
use crate::shape::Check;

/// The activity of a result of type `R`. The defaults are those of a constant.
///
/// # Safety
///
/// `enter` must be sound with lanes for the result's `extent`.
pub unsafe trait Output<R>: Copy {
    #[inline]
    fn extent(_result: &R) -> Extent {
        Extent::default()
    }

    /// The seed of one direction.
    #[inline]
    fn load(_lanes: &Lanes, _result: &R, _direction: usize) -> Option<R> {
        None
    }

    /// Takes the tangent of one direction. Panics if that has the wrong shape.
    #[inline]
    fn store(_: &mut Part, _result: &R, _tangent: Option<R>, _rule: &str, _direction: usize) {}

    /// Moves the result out, with its floats made inputs.
    ///
    /// # Safety
    ///
    /// Only a chosen function may call this. The caller gives the result up, and keeps its slot.
    #[inline]
    unsafe fn enter(_lanes: *const Lanes, result: *const R) -> R {
        // SAFETY: the caller gives the result up.
        unsafe { result.read() }
    }

    /// What a stand-in for the body returns.
    ///
    /// # Safety
    ///
    /// The original must not be dropped until `merge` has been given this.
    unsafe fn imitate(result: &R) -> R {
        // SAFETY: only one of the two is dropped.
        unsafe { core::ptr::read(result) }
    }

    /// Adds the derivatives that the rule has given an equal value to those of the body's result.
    fn merge(_result: &mut R, ruled: R, is_imitation: bool, _rule: &'static str) {
        if is_imitation {
            core::mem::forget(ruled);
        }
    }
}

/// An activity whose result can be kept for a reverse rule.
pub trait Keep<R>: Output<R> {
    fn keep(result: &R) -> R;
}

/// A `Const` result, or none.
#[derive(Clone, Copy)]
pub struct Fixed;

// SAFETY: the result is only moved.
unsafe impl<R> Output<R> for Fixed {}

impl<R: Clone> Keep<R> for Fixed {
    #[inline]
    fn keep(result: &R) -> R {
        result.clone()
    }
}

/// A differentiated result.
#[derive(Clone, Copy)]
pub struct Varied;

// SAFETY: the extent is that of the result.
unsafe impl<R: Differentiable> Output<R> for Varied {
    #[inline]
    fn extent(result: &R) -> Extent {
        Extent::of(result)
    }

    #[inline]
    fn load(lanes: &Lanes, result: &R, direction: usize) -> Option<R> {
        let mut seed = result.zeroed();
        lanes.read(direction, &mut seed);
        Some(seed)
    }

    #[inline]
    fn store(lanes: &mut Part, result: &R, tangent: Option<R>, rule: &str, direction: usize) {
        let Some(tangent) = tangent else { unreachable!("a forward rule returns a tangent") };
        Check::Tangent.enforce(rule, "result", result, &tangent);
        lanes.write(direction, &tangent);
    }

    #[inline]
    unsafe fn enter(lanes: *const Lanes, result: *const R) -> R {
        // SAFETY: the lanes fit the result, whose slot is only read.
        unsafe { Lanes::enter::<R, false>(lanes, result).read() }
    }

    unsafe fn imitate(result: &R) -> R {
        copy_of(result)
    }

    fn merge(result: &mut R, ruled: R, _: bool, rule: &'static str) {
        add_derivatives(result, &ruled, rule);
    }
}

impl<R: Differentiable> Keep<R> for Varied {
    #[inline]
    fn keep(result: &R) -> R {
        copy_of(result)
    }
}
