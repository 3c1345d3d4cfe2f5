//! Arithmetic on adjoints of either width, by their addresses.

use core::ops::Add;
use core::{ptr, slice};

/// So many floats are tested for zero at once.
const RUN: usize = 64;

/// # Safety
///
/// A float of `width` must lie at the address, and no other thread use it.
pub unsafe fn get(address: usize, width: usize) -> f64 {
    // SAFETY: the caller's promise.
    unsafe {
        match width {
            4 => ptr::with_exposed_provenance::<f32>(address).read_unaligned().into(),
            _ => ptr::with_exposed_provenance::<f64>(address).read_unaligned(),
        }
    }
}

/// # Safety
///
/// As for [`get`].
pub unsafe fn set(address: usize, width: usize, number: f64) {
    // SAFETY: the caller's promise.
    unsafe {
        match width {
            4 => ptr::with_exposed_provenance_mut::<f32>(address).write_unaligned(number as f32),
            _ => ptr::with_exposed_provenance_mut::<f64>(address).write_unaligned(number),
        }
    }
}

/// Adds `bytes` of floats to those at `to`, and leaves zeros.
///
/// # Safety
///
/// As for [`get`], of all of them. Those at `from` must be aligned.
pub unsafe fn drain(to: usize, from: usize, bytes: usize, width: usize) {
    unsafe fn of<F: Copy + Default + PartialEq + Add<Output = F>>(
        to: usize,
        from: usize,
        bytes: usize,
    ) {
        let (to, zero) = (ptr::with_exposed_provenance_mut::<F>(to), F::default());
        let from = ptr::with_exposed_provenance_mut::<F>(from);
        // SAFETY: the caller's promise.
        unsafe {
            for (number, terms) in
                slice::from_raw_parts_mut(from, bytes / size_of::<F>()).chunks_mut(RUN).enumerate()
            {
                // A lane mostly touches only a part of a large allocation.
                if terms.iter().fold(false, |any, &term| any | (term != zero)) {
                    for (at, term) in terms.iter_mut().enumerate() {
                        let sum = to.add(number * RUN + at);
                        sum.write_unaligned(sum.read_unaligned() + core::mem::take(term));
                    }
                }
            }
        }
    }
    // SAFETY: the caller's promise.
    unsafe { if width == 4 { of::<f32>(to, from, bytes) } else { of::<f64>(to, from, bytes) } }
}
