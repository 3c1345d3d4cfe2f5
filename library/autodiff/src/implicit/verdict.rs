//! Decides whether a solution is close enough to a simple root to have its derivative.
//!
//! The size of a residual means nothing, since an equation can be scaled at will. The Newton step
//! estimates the error in the solution's own units.

use core::panic::Location;

/// The user's call of `implicit`.
pub type Caller = &'static Location<'static>;

/// The relative error that a loose solver may leave.
const LOOSE: f64 = 1e-2;
/// A root at or near zero has no size to compare with. There the error may be this much if the Newton
/// step leads to zero, and otherwise this much, or a thousand rounding errors of 1.
const AT_ZERO: f64 = 1e-3;
const NEAR_ZERO: f64 = 1e-6;
/// Over the Newton step to a multiple root, the Jacobian changes by at least a half.
const MOST_CHANGE: f64 = 0.25;

/// Whether a few rounding errors could make a matrix of this condition number singular.
#[inline]
pub fn is_singular(condition: f64, epsilon: f64) -> bool {
    condition.is_nan() || condition * epsilon >= 0.25
}

/// Why there is no derivative.
#[derive(Clone, Copy)]
pub enum Fault {
    Counts { unknowns: usize, equations: usize },
    ValueNotFinite,
    SlopeNotFinite,
    Singular,
    Far { error: f64, size: f64 },
    Unsteady { change: f64 },
    Unsolved,
}

impl Fault {
    #[cold]
    #[inline(never)]
    pub fn raise(self, caller: Caller) -> ! {
        let fail = |cause: core::fmt::Arguments, help: &str| -> ! {
            panic!("cannot differentiate this `implicit`: {cause}\n --> {caller}\nhelp: {help}")
        };
        match self {
            Self::Counts { unknowns, equations } => fail(
                format_args!(
                    "the solution has {unknowns} floats, but the residual has {equations}"
                ),
                "give the residual one equation for each unknown",
            ),
            Self::ValueNotFinite => fail(
                format_args!(
                    "the residual is far from zero: it or the solution is NaN or infinite"
                ),
                "check that the solver converges",
            ),
            Self::SlopeNotFinite => fail(
                format_args!("the residual's Jacobian is NaN or infinite at the solution"),
                "write the equation without the operation that has no slope there, such as a \
                 `sqrt` of zero",
            ),
            Self::Singular => fail(
                format_args!(
                    "the residual's Jacobian is singular at the solution, within rounding"
                ),
                "if the solution is not unique, replace a redundant equation by one that pins it \
                 down; a multiple root has no derivative",
            ),
            Self::Far { error, size } => fail(
                format_args!(
                    "the residual is far from zero: a Newton step would move the solution by \
                     {error:.1e}, and its size is {size:.1e}"
                ),
                "check that the solver converges, and that `residual` is the equation that it \
                 solves; for a fixed point of `g`, that is `y - g(y)`",
            ),
            Self::Unsteady { change } => fail(
                format_args!(
                    "the residual is far from zero, or its Jacobian is singular at the root: a \
                     Newton step would change the Jacobian by {:.0}%",
                    100.0 * change
                ),
                "tighten the solver's tolerance; a multiple root has no derivative",
            ),
            Self::Unsolved => fail(
                format_args!(
                    "the residual's Jacobian is singular or badly conditioned: iteration does not \
                     converge, and it is too dense to factorise"
                ),
                "precondition the equations in `residual`, or give the solver a `#[rule]`",
            ),
        }
    }
}

/// The largest magnitude, or NaN if there is one.
#[inline]
pub fn largest(entries: &[f64]) -> f64 {
    entries
        .iter()
        .fold(0.0, |most, it| if it.abs() > most || it.is_nan() { it.abs() } else { most })
}

/// Judges `point`, where the residual is `value`.
///
/// `solve` applies the inverse Jacobian, and `slope(at, direction)` gives the Jacobian at another point
/// times a direction.
#[inline]
pub fn judge<V: AsRef<[f64]> + AsMut<[f64]> + Clone>(
    point: &V,
    value: V,
    epsilon: f64,
    solve: impl Fn(V) -> V,
    slope: impl Fn(&V, &V) -> V,
) -> Result<(), Fault> {
    let plus = |mut sum: V, factor: f64, term: &V| {
        sum.as_mut().iter_mut().zip(term.as_ref()).for_each(|(sum, term)| *sum += factor * term);
        sum
    };
    let step = solve(value);
    let (error, size) = (largest(step.as_ref()), largest(point.as_ref()));
    if error <= 16.0 * epsilon * size {
        return Ok(());
    }
    let is_near = error <= LOOSE * size;
    if !is_near {
        let is_at_zero = largest(plus(point.clone(), -1.0, &step).as_ref()) <= LOOSE * error;
        let allowed = if is_at_zero { AT_ZERO } else { NEAR_ZERO.max(1e3 * epsilon) };
        if error.is_nan() || error > allowed {
            return Err(Fault::Far { error, size });
        }
    }
    // A problem in tiny units passes for one near zero, so there the Jacobian must hardly change.
    let allowed = if is_near { MOST_CHANGE } else { LOOSE };
    let mut direction = step.clone();
    direction.as_mut().iter_mut().for_each(|it| *it /= error);
    let here = slope(point, &direction);
    let mut change = f64::INFINITY;
    // A kink, or the edge of the residual's domain, lies on one side only.
    for side in [-1.0, 1.0] {
        let there = slope(&plus(point.clone(), side, &step), &direction);
        change = change.min(largest(solve(plus(there, -1.0, &here)).as_ref()));
        if change <= allowed {
            return Ok(());
        }
    }
    Err(Fault::Unsteady { change })
}
