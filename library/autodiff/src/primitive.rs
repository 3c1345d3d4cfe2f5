//! The arithmetic and the markers that go with each float type.

use crate::markers::{self, Found};

/// Seals [`Float`](crate::Float). The unsafe functions are the markers of the same names, with their contracts.
pub trait Primitive: Copy + 'static {
    const ONE: Self;

    fn widen(self) -> f64;
    fn narrow(value: f64) -> Self;
    fn plus(self, other: Self) -> Self;
    fn stop(self) -> Self;

    unsafe fn lend(floats: *const Self, shadow: *const Self, count: usize) -> *mut Self;
    unsafe fn lend_raw(floats: *const Self, shadow: *const Self) -> *mut Self;
    unsafe fn seed(floats: *const Self, shadow: *const Self, count: usize);
    unsafe fn harvest(floats: *const Self, shadow: *mut Self, count: usize);
    unsafe fn detach(floats: *mut Self, count: usize);
    unsafe fn compute(to: (*mut Self, usize), from: (*mut Self, usize), found: *mut Found);
}

macro_rules! float {
    ($float:ty: $lend:ident, $lend_raw:ident, $seed:ident, $harvest:ident, $detach:ident, $stop:ident, $compute:ident) => {
        impl Primitive for $float {
            const ONE: Self = 1.0;

            #[inline]
            fn widen(self) -> f64 {
                self.into()
            }

            #[inline]
            fn narrow(value: f64) -> Self {
                value as Self
            }

            #[inline]
            fn plus(self, other: Self) -> Self {
                self + other
            }

            #[inline(always)]
            fn stop(self) -> Self {
                // SAFETY: the marker gives its argument back.
                unsafe { markers::$stop(self) }
            }

            #[inline(always)]
            unsafe fn lend(floats: *const Self, shadow: *const Self, count: usize) -> *mut Self {
                // SAFETY: the caller keeps the marker's contract.
                unsafe { markers::$lend(floats, shadow, count) }
            }

            #[inline(always)]
            unsafe fn lend_raw(floats: *const Self, shadow: *const Self) -> *mut Self {
                // SAFETY: the caller keeps the marker's contract.
                unsafe { markers::$lend_raw(floats, shadow) }
            }

            #[inline(always)]
            unsafe fn seed(floats: *const Self, shadow: *const Self, count: usize) {
                // SAFETY: the caller keeps the marker's contract.
                unsafe { markers::$seed(floats, shadow, count) }
            }

            #[inline(always)]
            unsafe fn harvest(floats: *const Self, shadow: *mut Self, count: usize) {
                // SAFETY: the caller keeps the marker's contract.
                unsafe { markers::$harvest(floats, shadow, count) }
            }

            #[inline(always)]
            unsafe fn detach(floats: *mut Self, count: usize) {
                // SAFETY: the caller keeps the marker's contract.
                unsafe { markers::$detach(floats, count) }
            }

            #[inline(always)]
            unsafe fn compute(to: (*mut Self, usize), from: (*mut Self, usize), found: *mut Found) {
                // SAFETY: the caller keeps the marker's contract.
                unsafe { markers::$compute(to.0, from.0, found, from.1, to.1) }
            }
        }
    };
}

float!(f32: lend_f32, lend_raw_f32, seed_f32, harvest_f32, detach_f32, stop_f32, compute_f32);
float!(f64: lend_f64, lend_raw_f64, seed_f64, harvest_f64, detach_f64, stop_f64, compute_f64);
