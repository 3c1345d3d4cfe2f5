//! The markers through which the library talks to the engine, and safe ways to ask it a question.

pub use autodiff_abi::markers::*;

/// Calls the function that [`choose`] gives. Each pair is for forward and for reverse mode.
#[inline(always)]
pub fn call_chosen<I, R>(
    input: I,
    plain: fn(I) -> R,
    asked: [fn(I) -> R; 2],
    picked: [fn(I) -> R; 2],
) -> R {
    // SAFETY: the marker returns one of its arguments, and that is called at once.
    unsafe {
        let chosen =
            choose(plain as _, asked[0] as _, asked[1] as _, picked[0] as _, picked[1] as _);
        core::mem::transmute::<*const (), fn(I) -> R>(chosen)(input)
    }
}

/// Whether a derivative sees this code.
///
/// The rules of an [`Operation`](crate::Operation) run outside their own derivative. So there it tells
/// whether another one encloses that, to which a tangent or an adjoint of zero can still have a slope.
/// The answer is settled at the link, and costs nothing at run time.
///
/// ```
/// use autodiff::{grad, is_differentiated};
///
/// let scale = |x: &f64| if is_differentiated() { 2.0 * x } else { *x };
/// assert_eq!((scale(&1.0), grad(scale, &1.0)), (1.0, 2.0));
/// ```
#[inline(always)]
pub fn is_differentiated() -> bool {
    // A chosen function without a marker or a derivative would give way to the plain one.
    fn within((): ()) -> bool {
        // SAFETY: the argument is 1.
        unsafe { width(1) > 0 }
    }

    call_chosen((), |()| false, [within; 2], [within; 2])
}
