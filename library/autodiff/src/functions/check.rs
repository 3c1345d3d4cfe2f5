//! Compares both modes with finite differences.
//!
//! No one step suits every function, so an entry is right if a central difference at any of several
//! steps confirms it. Steps so small that rounding could confirm anything are left out.

use alloc::vec::Vec;
use core::borrow::{Borrow, BorrowMut};
use core::fmt;

use autodiff_macros::library_site;

use super::entries::{self, Entry};
use super::explain::{first_difference, traced_tangent};
use super::{Input, pull_back};
use crate::Float;
use crate::boundary::differentiate;
use crate::boundary::outcome::with_tangent;
use crate::boundary::role::dual_shared;
use crate::runtime::Trace;

/// The entry of a gradient that agrees least with finite differences.
///
/// ```
/// use autodiff::{check_gradient, stop_gradient};
///
/// let worst = check_gradient(|x: &[f64; 2]| x[0] + stop_gradient(x[1]), &[1.0, 2.0]).unwrap_err();
/// assert_eq!((worst.entry, worst.reverse, worst.forward), (1, 0.0, 0.0));
/// assert!((worst.finite_difference - 1.0).abs() < 1e-6);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct GradientMismatch {
    /// The position among the input's floats, counted from 0 in the order of fields and items.
    pub entry: usize,
    /// The derivative by reverse mode.
    pub reverse: f64,
    /// The derivative by forward mode.
    pub forward: f64,
    /// The central difference at the step that usually suits the precision best.
    pub finite_difference: f64,
    /// The first branch at which the function takes another path next to the point, as `file:line`,
    /// and the lines that lead to it.
    pub another_path: Option<&'static str>,
    /// Likewise the first line that makes the derivative NaN or infinite, if it is.
    pub not_finite: Option<&'static str>,
}

impl fmt::Display for GradientMismatch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { entry, reverse, forward, finite_difference, another_path, not_finite } = self;
        write!(
            formatter,
            "entry {entry} of the gradient is {reverse:?} in reverse mode and {forward:?} in \
             forward mode, but {finite_difference:?} by finite differences"
        )?;
        if let Some(place) = not_finite {
            write!(
                formatter,
                "\nnote: the derivative first becomes NaN or infinite at {place}\n\
                 help: keep that operation's argument inside its domain and off its edge, as \
                 `(x + 1e-12).sqrt()` does, or start from another point"
            )?;
        }
        if let Some(place) = another_path {
            write!(
                formatter,
                "\nnote: next to this point the function takes another path, first at {place}\n\
                 note: a derivative is the slope of the path taken, and a test has none\n\
                 help: wrap a solver in `autodiff::implicit`; give a search or a shortcut for a \
                 special value a `#[rule]`; at a kink or a jump, check at a point beside it"
            )?;
        }
        Ok(())
    }
}

impl core::error::Error for GradientMismatch {}

/// Checks the gradient of `f` at `x`, in both modes, against finite differences.
///
/// The relative tolerance is 10⁻⁶, or 10⁻² where the entry or the result is an `f32`. It calls `f`
/// up to 35 times per entry, and `f` should be smooth near `x`. A function that has a rule for only
/// one mode is checked by that rule.
///
/// # Errors
///
/// Names the worst entry, if any is out of tolerance or not finite. It also names the branch at which
/// `f` takes another path next to `x`, and the line that first makes the derivative NaN or infinite.
///
/// ```
/// autodiff::check_gradient(|x: &[f64]| x[0].sin() * x[1].exp(), &[0.3, 0.7][..])?;
/// # Ok::<(), autodiff::GradientMismatch>(())
/// ```
pub fn check_gradient<X: Input + ?Sized, Y: Float>(
    mut f: impl FnMut(&X) -> Y,
    x: &X,
) -> Result<(), GradientMismatch> {
    library_site!(local transposing Gradient, check_gradient, Reverse, Duplicated, Active);
    let (value, gradient) = pull_back(Gradient, &mut f, x);
    let gradient = entries::read::<X>(gradient.borrow());
    let point = entries::read(x);
    let mut probe = x.zero_gradient();
    let probe: &mut X = probe.borrow_mut();

    let mut worst = None;
    let mut worst_excess = 1.0;
    for (entry, (&coordinate, reverse)) in point.iter().zip(gradient).enumerate() {
        entries::write(probe, |position| f64::from(position == entry));
        let forward = traced_tangent(&mut f, x, probe, None);
        let precision = Precision::of::<Y>(coordinate);
        let slopes = Slopes::measure(coordinate, value.widen(), precision, |moved| {
            entries::write(probe, |i| if i == entry { moved } else { point[i].value });
            f(probe).widen()
        });
        let excess = slopes.excess(reverse.value).max(slopes.excess(forward));
        if excess > worst_excess {
            worst_excess = excess;
            let (reverse, finite_difference) = (reverse.value, slopes.usual.slope);
            let (another_path, not_finite) = (None, None);
            worst = Some(GradientMismatch {
                entry,
                reverse,
                forward,
                finite_difference,
                another_path,
                not_finite,
            });
        }
    }
    worst.map_or(Ok(()), |mismatch| Err(explained(&mut f, x, mismatch)))
}

fn explained<X: Input + ?Sized, Y: Float>(
    f: &mut impl FnMut(&X) -> Y,
    x: &X,
    mut mismatch: GradientMismatch,
) -> GradientMismatch {
    let (point, entry) = (entries::read(x), mismatch.entry);
    let (mut moved, mut direction) = (x.zero_gradient(), x.zero_gradient());
    entries::write::<X>(direction.borrow_mut(), |position| f64::from(position == entry));
    // The body's own slope says more about a wrong rule than that rule's transpose.
    library_site!(local transposing_if_refused Tangent, check_gradient, Forward, Dual, DualOnly);
    let role = dual_shared::<X>("x", direction.borrow());
    mismatch.forward = differentiate(Tangent, x, role, with_tangent(), &mut *f).0.1.widen();
    let mut run = |step: f64, trace: &mut Trace| {
        let coordinate = |i: usize| {
            if i == entry && step != 0.0 { point[i].value + step } else { point[i].value }
        };
        entries::write::<X>(moved.borrow_mut(), coordinate);
        traced_tangent(f, moved.borrow(), direction.borrow(), Some(trace));
    };
    if !(mismatch.reverse.is_finite() && mismatch.forward.is_finite()) {
        let mut trace = Trace::new(0..0, 1);
        run(0.0, &mut trace);
        // A zero tangent can hide from forward mode a slope that reverse mode meets.
        mismatch.not_finite = trace.wild_tangent.or(trace.wild_slope);
    }
    let step = Precision::of::<Y>(point[entry]).usual_step * point[entry].value.abs().max(1.0);
    let beside =
        |step: f64| first_difference(|is_here, trace| run(if is_here { 0.0 } else { step }, trace));
    mismatch.another_path = [step, -step].into_iter().filter_map(beside).min().map(|found| found.1);
    mismatch
}

#[derive(Clone, Copy)]
struct Precision {
    epsilon: f64,
    /// About the cube root of `epsilon`, where rounding and truncation balance.
    usual_step: f64,
    tolerance: f64,
}

impl Precision {
    fn of<Y: Float>(coordinate: Entry) -> Precision {
        if coordinate.single || size_of::<Y>() == 4 { SINGLE } else { DOUBLE }
    }
}

const SINGLE: Precision =
    Precision { epsilon: f32::EPSILON as f64, usual_step: 5e-3, tolerance: 1e-2 };
const DOUBLE: Precision = Precision { epsilon: f64::EPSILON, usual_step: 6e-6, tolerance: 1e-6 };

const RELATIVE_STEPS: [f64; 8] = [1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8];

#[derive(Clone, Copy)]
struct Secant {
    slope: f64,
    /// How much of the slope may be rounding error.
    noise: f64,
}

/// The central differences along one coordinate.
struct Slopes {
    usual: Secant,
    /// Coarsest first.
    others: Vec<Secant>,
    tolerance: f64,
}

impl Slopes {
    fn measure(at: Entry, value: f64, precision: Precision, mut f: impl FnMut(f64) -> f64) -> Self {
        let representable = |x: f64| if at.single { f64::from(x as f32) } else { x };
        let mut secant = |step: f64| {
            let (low, high) = (representable(at.value - step), representable(at.value + step));
            let width = high - low;
            let noise = 8.0 * precision.epsilon * value.abs() / width;
            Secant { slope: (f(high) - f(low)) / width, noise }
        };
        let magnitude = at.value.abs();
        let scale = magnitude.max(1.0);
        // A small coordinate may be small by accident, or set the scale of the function.
        let own_scale = (0.0 < magnitude && magnitude < 1.0).then_some(magnitude);
        let steps =
            [scale].into_iter().chain(own_scale).flat_map(|s| RELATIVE_STEPS.map(|r| r * s));
        Self {
            usual: secant(precision.usual_step * scale),
            others: steps.map(secant).collect(),
            tolerance: precision.tolerance,
        }
    }

    /// The least distance of `derivative` from a trustworthy slope, in units of what is allowed.
    fn excess(&self, derivative: f64) -> f64 {
        // At a flat point there is no slope to be relative to, so the surroundings give the scale.
        let surroundings =
            if derivative == 0.0 { self.others[0].slope.abs().min(1.0) } else { 0.0 };
        let allowed = self.tolerance * derivative.abs().max(surroundings) + self.usual.noise;
        (self.others.iter().chain([&self.usual]))
            .filter(|secant| secant.noise <= allowed)
            .map(|secant| (secant.slope - derivative).abs() / allowed.max(f64::MIN_POSITIVE))
            // `min` passes over NaN, so what is never confirmed stays infinitely wrong.
            .fold(f64::INFINITY, f64::min)
    }
}
