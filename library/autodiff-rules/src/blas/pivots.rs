//! The rows that an LU factorisation has exchanged, as LAPACK lists them.

use alloc::vec::Vec;
use core::ffi::c_int;
use core::mem::MaybeUninit;

use autodiff::ViewMut;

use crate::Real;
use crate::seam::Run;

/// For each of the first `count` rows in turn, the row that it was exchanged with.
pub unsafe fn read(ipiv: *const c_int, count: usize, rows: usize) -> Vec<usize> {
    let partner = |row| {
        // SAFETY: there are this many. They count from one.
        let partner = (unsafe { *ipiv.add(row) } as usize).wrapping_sub(1);
        assert!(partner < rows, "cannot differentiate LAPACK unless its pivots are 32-bit rows");
        partner
    };
    (0..count).map(partner).collect()
}

/// Exchanges the rows of a matrix as the factorisation did, or takes that back.
pub fn exchange<T: Real>(partners: &[usize], matrix: ViewMut<T>, is_undone: bool) {
    for step in 0..partners.len() {
        let row = if is_undone { partners.len() - 1 - step } else { step };
        for column in 0..matrix.columns() {
            let (here, there) = (matrix.get(row, column), matrix.get(partners[row], column));
            matrix.set(row, column, there);
            matrix.set(partners[row], column, here);
        }
    }
}

/// Runs a routine that has room for a pivot. Gives its `info`, and whether it has written that.
pub unsafe fn watch(ipiv: *mut c_int, run: Run<c_int>) -> (c_int, bool) {
    let first = ipiv.cast::<MaybeUninit<c_int>>();
    // SAFETY: the caller's promise. No pivot is zero.
    unsafe {
        let (old, info) = (first.replace(MaybeUninit::new(0)), run());
        let is_written = *ipiv != 0;
        if !is_written {
            *first = old;
        }
        (info, is_written)
    }
}
