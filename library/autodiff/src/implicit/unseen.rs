//! Runs code outside every enclosing derivative, so that none of them has to analyse or rewrite it.

use core::mem::{ManuallyDrop, MaybeUninit};

use crate::markers::{self, Surroundings, call_chosen};
use crate::{Differentiable, stop_gradient};

/// Runs `work`, whose result is constant.
///
/// # Safety
///
/// It must not write or free memory that a derivative reads or has allocated.
#[inline]
pub unsafe fn unseen<R>(work: impl FnOnce() -> R) -> R {
    leave::<_, _, true>((0, |_| work()))
}

/// The solution, as a constant. It has a call of its own, so that its threads reach nothing of the residual's.
#[inline(never)]
pub fn solved<X: Differentiable>(solve: impl FnOnce() -> X) -> X {
    // SAFETY: the function is never inlined, and its result is detached.
    unsafe { markers::inactive() };
    stop_gradient(solve())
}

/// The number of enclosing derivatives. A structural one counts twice, as it may speak for a Hessian.
#[inline]
pub fn depth() -> usize {
    leave::<_, _, true>((0, |depth| depth))
}

/// Runs `work` as the function of a rule is run: the engine finds what it writes, and refuses if that
/// is active.
#[inline]
pub fn probed(work: impl FnOnce()) {
    leave::<_, _, false>((0, |_| work()));
}

/// Gives `work` the number of derivatives that have been left.
#[inline]
fn leave<W: FnOnce(usize) -> R, R, const IS_TRUSTED: bool>(task: (usize, W)) -> R {
    let one: fn(_) -> R = leave_one::<W, R, IS_TRUSTED>;
    call_chosen(task, |(left, work)| work(left), [one; 2], [one; 2])
}

struct Errand<W, R> {
    task: ManuallyDrop<(usize, W)>,
    result: *mut R,
}

fn leave_one<W: FnOnce(usize) -> R, R, const IS_TRUSTED: bool>((left, work): (usize, W)) -> R {
    let mut result = MaybeUninit::<R>::uninit();
    // SAFETY: the marker only answers.
    let is_structural = unsafe { markers::graph(0) } != 0;
    let task = ManuallyDrop::new((left + 1 + usize::from(is_structural), work));
    let mut errand = Errand { task, result: result.as_mut_ptr() };
    let mut surroundings = Surroundings::UNKNOWN;
    // SAFETY: only the engine chooses this function. `go_on` fills in the result, or unwinds.
    unsafe {
        if const { IS_TRUSTED } {
            markers::operate(&raw mut surroundings);
            markers::overwritten(errand.result.cast(), size_of::<R>(), 1);
        }
        markers::outside(go_on::<W, R, IS_TRUSTED>, (&raw mut errand).cast());
        result.assume_init()
    }
}

unsafe extern "C-unwind" fn go_on<W: FnOnce(usize) -> R, R, const IS_TRUSTED: bool>(data: *mut u8) {
    // SAFETY: `leave_one` passes such an errand, gives up its task, and waits.
    unsafe {
        let Errand { task, result } = data.cast::<Errand<W, R>>().read();
        result.write(leave::<W, R, IS_TRUSTED>(ManuallyDrop::into_inner(task)));
    }
}
