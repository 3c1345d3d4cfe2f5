//! Hides the rules' bookkeeping from an enclosing derivative, which would have to follow all of it.

use core::mem::MaybeUninit;

use crate::hidden::hide;
use autodiff::overwrites;

/// Runs code that no derivative looks into. What it gives is a constant.
///
/// # Safety
///
/// Of what a derivative reads, the code may write only new memory, and it must free none.
#[inline]
pub unsafe fn unseen<R>(mut code: impl FnMut() -> R) -> R {
    let mut result = MaybeUninit::<R>::uninit();
    let slot = result.as_mut_ptr();
    // SAFETY: the closure runs once, and fills the slot that has been declared.
    unsafe {
        overwrites(slot.cast(), size_of::<R>());
        hide(&mut || slot.write(code()));
        result.assume_init()
    }
}
