//! Finds out why finite differences disagree, from traces of the forward derivative.

use autodiff_macros::library_site;

use crate::boundary::differentiate;
use crate::boundary::outcome::with_tangent;
use crate::boundary::role::dual_shared;
use crate::runtime::Trace;
use crate::{Differentiable, Float, markers};

/// A first pair of runs finds the stretch of this many decisions in which two paths part. Noting
/// every decision of a long run would take more memory than its tape.
const STRETCH: u64 = 1 << 12;

/// The derivative of `f` at `x` in the direction `dx`.
pub fn traced_tangent<X: Differentiable + ?Sized, Y: Float>(
    f: &mut impl FnMut(&X) -> Y,
    x: &X,
    dx: &X,
    trace: Option<&mut Trace>,
) -> f64 {
    library_site!(local transposing Traced, check_gradient, Forward, Dual, DualOnly);
    let trace = trace.map_or(core::ptr::null_mut(), core::ptr::from_mut);
    let traced = move |x: &X| {
        // SAFETY: the trace is borrowed until the derivative returns.
        unsafe { markers::trace(trace.cast()) };
        f(x)
    };
    differentiate(Traced, x, dual_shared("x", dx), with_tangent(), traced).0.1.widen()
}

/// The first decision that differs between two points: its number, and its place.
///
/// `run` traces the function at the first point, or else at the second.
pub fn first_difference(mut run: impl FnMut(bool, &mut Trace)) -> Option<(u64, &'static str)> {
    let mut compare = |start: u64, end: u64, stride: u64| {
        let [first, second] = [true, false].map(|is_first| {
            let mut trace = Trace::new(start..end, stride);
            run(is_first, &mut trace);
            trace
        });
        let mut pairs = (0..).zip(first.milestones().zip(second.milestones()));
        let (index, (milestone, _)) = pairs.find(|(_, (a, b))| a.digest != b.digest)?;
        Some((start + index * stride, milestone.place))
    };
    let (start, _) = compare(0, u64::MAX, STRETCH)?;
    compare(start, start + STRETCH, 1)
}
