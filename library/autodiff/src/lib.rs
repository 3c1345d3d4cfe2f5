//! Automatic differentiation of ordinary Rust.
//!
//! Put [`#[autodiff]`](macro@autodiff) on a function, or hand a closure to [`grad`], and build with
//! `cargo +enzyme`. Any toolchain can check such code, but only that one can link it.
//!
//! ```
//! use autodiff::autodiff;
//!
//! #[autodiff(df, Reverse, Duplicated, Active)]
//! fn f(x: &[f64]) -> f64 {
//!     x.iter().map(|v| v * v).sum()
//! }
//!
//! let mut gradient = [0.0; 2];
//! assert_eq!(df(&[1.0, 2.0], &mut gradient, 1.0), 5.0);
//! assert_eq!(gradient, [2.0, 4.0]);
//! ```

#![no_std]
#![warn(missing_docs)]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

// Lets the macros' `::autodiff` paths resolve in this crate too.
extern crate self as autodiff;

mod borrow;
mod boundary;
mod checkpoint;
mod difference;
mod differentiable;
pub mod exchange;
mod float;
mod foreign_field;
mod functions;
mod implicit;
mod impls;
mod inactive;
mod input;
mod lanes;
mod layout;
mod markers;
mod operation;
mod parameters;
mod primitive;
mod rule;
#[doc(hidden)]
pub mod runtime;
mod schedule;
mod shape;
mod sparse;
mod stand_in;
mod walk;

pub use boundary::inputs::{ForwardInput, ReverseInput};
pub use checkpoint::{checkpoint, checkpoint_while};
pub use differentiable::Differentiable;
pub use float::Float;
pub use functions::{
    GradientMismatch, Matrix, check_gradient, grad, hessian, hvp, jacobian, jacobian_of, jvp,
    stop_gradient, try_value_and_grad, value_and_grad, value_and_grad_with, vjp,
};
pub use implicit::implicit;
pub use input::Input;
pub use markers::is_differentiated;
pub use operation::{
    Call, Dense, Links, Operand, Operation, OperationMismatch, Outcome, Saved, Undefined, View,
    ViewMut, apply, check_operation, overwrites, overwrites_numbers,
};
pub use parameters::Parameters;
pub use runtime::release_memory;
pub use sparse::{
    Pattern, SparseMatrix, hessian_sparsity, sparse_hessian, sparse_jacobian, sparsity,
};

/// Defines a derivative beside a function: `#[autodiff(NAME, MODE, [WIDTH,] ACTIVITY...)]`.
///
/// `MODE` is `Reverse` or `Forward`. One activity follows for each parameter, `self` included, and
/// one for the result if there is one. The derivative has the function's visibility and generics.
/// For an associated function that mentions neither `self` nor `Self`, write `Self::NAME`.
///
/// # Reverse mode
///
/// | Parameter | Adds after it | Meaning |
/// |---|---|---|
/// | `Const` | nothing | No derivative is asked for. |
/// | `Active` or `ActiveOnly`, by value | nothing | Its gradient is returned. |
/// | `Duplicated` or `Dup`, on `&T` | `&mut T` | The gradient is added into the shadow. |
/// | `Duplicated`, on `&mut T` | `&mut T` | The shadow holds the seed of the final value on entry, and the gradient of the initial value on return. |
/// | `DuplicatedOnly` | `&mut T` | As `Duplicated`; the floats left in the argument are unspecified. |
///
/// | Result | Adds last | Returns |
/// |---|---|---|
/// | `Active` | `seed: R` | `R`, or `(R, gradients...)` |
/// | `ActiveOnly` | `seed: R` | nothing, one gradient, or a tuple of them |
/// | `Const` | nothing | `R`, or `(R, gradients...)` |
/// | none | nothing | nothing, one gradient, or a tuple of them |
///
/// ```
/// use autodiff::autodiff;
///
/// #[autodiff(d_energy, Reverse, Duplicated, Active, Active)]
/// fn energy(x: &[f64], stiffness: f64) -> f64 {
///     stiffness * x.iter().map(|v| v * v).sum::<f64>()
/// }
///
/// let mut dx = [0.0; 2];
/// let (value, d_stiffness) = d_energy(&[1.0, 2.0], &mut dx, 3.0, 1.0);
/// assert_eq!((value, dx, d_stiffness), (15.0, [6.0, 12.0], 5.0));
/// ```
///
/// # Forward mode
///
/// | Activity | Parameter | Result |
/// |---|---|---|
/// | `Const` | nothing is added | `R` |
/// | `Dual` | a tangent of the same type follows | `(R, R)`: value and tangent |
/// | `DualOnly` | as `Dual`; the floats written to it are unspecified | `R`: the tangent |
///
/// ```
/// use autodiff::autodiff;
///
/// #[autodiff(d_power, Forward, Dual, Const, Dual)]
/// fn power(x: f64, n: i32) -> f64 {
///     x.powi(n)
/// }
///
/// assert_eq!(d_power(2.0, 1.0, 3), (8.0, 12.0));
/// ```
///
/// # `Result`
///
/// The activity of a `Result<R, E>` that is not `Const` applies to the `R`. The derivative returns in
/// `Ok` what it would return for an `R`. On `Err` no shadow has changed.
///
/// # Views and references
///
/// A `Duplicated` or `Dual` parameter may be a view of ndarray, nalgebra or faer, or hold references,
/// as `&[&[f64]]` does. In its reverse-mode shadow each is mutable: `&mut [&mut [f64]]`.
///
/// # Batches
///
/// A width `N` of up to 64 after `MODE` gives `N` directions from one run of the function. Each
/// shadow or tangent parameter then appears `N` times, and the seed and each returned gradient
/// become `[_; N]`. A `Dual` result is `[R; N + 1]`, value first, and a `DualOnly` one `[R; N]`.
/// `Dualv` and `DualvOnly` take the tangents of a slice as one slice, `N` times as long.
///
/// ```
/// use autodiff::autodiff;
///
/// #[autodiff(d_area, Forward, 2, Dualv, Dual)]
/// fn area(sides: &[f64]) -> f64 {
///     sides[0] * sides[1]
/// }
///
/// assert_eq!(d_area(&[2.0, 3.0], &[1.0, 0.0, 0.0, 1.0]), [6.0, 3.0, 2.0]);
/// ```
///
/// # Panics
///
/// The derivative panics if a shadow, tangent or seed does not have the shape of its value, and in
/// reverse mode if the function changes the shape of a `&mut` argument.
pub use autodiff_macros::autodiff;

/// [`#[autodiff]`](macro@autodiff) in forward mode, spelled as in nightly's `std::autodiff`.
///
/// ```
/// use autodiff::autodiff_forward;
///
/// #[autodiff_forward(d_square, Dual, Dual)]
/// fn square(x: f64) -> f64 {
///     x * x
/// }
///
/// assert_eq!(d_square(3.0, 1.0), (9.0, 6.0));
/// ```
pub use autodiff_macros::autodiff_forward;

/// [`#[autodiff]`](macro@autodiff) in reverse mode, spelled as in nightly's `std::autodiff`.
///
/// ```
/// use autodiff::autodiff_reverse;
///
/// #[autodiff_reverse(d_square, Active, Active)]
/// fn square(x: f64) -> f64 {
///     x * x
/// }
///
/// assert_eq!(d_square(3.0, 1.0), (9.0, 6.0));
/// ```
pub use autodiff_macros::autodiff_reverse;

/// Gives a function a derivative that you write: `#[rule(NAME, MODE, ACTIVITY...)]`.
///
/// Wherever a derivative of that mode reaches the function, it calls the function at the path
/// `NAME`, once per direction, and does not look into the body. A mode without a rule differentiates
/// the body as usual, unless the library picked it: [`jacobian`], [`hvp`], [`hessian`] and
/// [`check_gradient`] transpose the other mode's rule, by one call for each output or input.
///
/// The rule takes the parameters that [`#[autodiff]`](macro@autodiff) gives a derivative with these
/// activities, and `&R`, the function's result, after them but before the seed. It returns only
/// derivatives: the result's tangent, or the gradients of the `Active` parameters. A `&mut` parameter
/// arrives as a scratch copy of its initial value.
///
/// The attribute also applies to an `extern` block that declares one function.
///
/// ```
/// use autodiff::{grad, jvp, rule};
///
/// #[rule(root_forward, Forward, Dual, Dual)]
/// #[rule(root_reverse, Reverse, Active, Active)]
/// fn root(x: f64) -> f64 {
///     (0..50).fold(x, |y, _| (y + x / y) / 2.0)
/// }
///
/// fn root_forward(_x: f64, dx: f64, y: &f64) -> f64 {
///     dx / (2.0 * y)
/// }
///
/// fn root_reverse(_x: f64, y: &f64, seed: f64) -> f64 {
///     seed / (2.0 * y)
/// }
///
/// assert_eq!(jvp(|x: &f64| root(*x), &4.0, &1.0), (2.0, 0.25));
/// assert_eq!(grad(|x: &f64| root(*x), &4.0), 0.25);
/// ```
///
/// The function and the rule run on copies. So a `Const` parameter passed by value must be `Clone`.
/// A reverse rule runs after the arguments are gone, so there a `Const` `&T` must be `ToOwned`, a
/// `Const` result `Clone`, and the types of all values `'static`. A `Const` reference to a slice, an
/// array or a `Vec` of `Copy` entries is copied only if the derivative may change it in between.
///
/// # Panics
///
/// The derivative panics if the rule gives a tangent or gradient of the wrong shape, and in reverse
/// mode if the function changes the shape of a `&mut` argument.
pub use autodiff_macros::rule;

/// Marks a function as computing only constants, so that no derivative looks into it.
///
/// Its result, and every float in a `&mut` argument, is constant afterwards. It may call anything:
/// foreign code, assembly or threads. The attribute also applies to an `extern` block that declares
/// one function.
///
/// ```
/// use autodiff::{grad, inactive};
///
/// #[inactive]
/// fn step_size(x: f64) -> f64 {
///     std::thread::spawn(move || x / 2.0).join().unwrap()
/// }
///
/// assert_eq!(grad(|x: &f64| x * step_size(*x), &3.0), 1.5);
/// ```
pub use autodiff_macros::inactive;

/// Has derivatives meet this function in the place of another: `#[instead_of(unsafe PATH)]`.
///
/// This *stand-in* has the signature of its target, with a method's `self` as the first parameter.
/// It takes the target's place wherever a derivative reaches that, also inside other crates and
/// through pointers. Ordinary code is unchanged. In the body, `original` is the target itself.
///
/// Put [`#[rule]`](macro@rule) or [`#[inactive]`](macro@inactive) on the stand-in, call [`apply`] in
/// it, or just write the function in a form that has the right slopes.
///
/// ```
/// use autodiff::{grad, instead_of, rule};
///
/// #[instead_of(unsafe f64::round)]
/// #[rule(straight_through, Reverse, Active, Active)]
/// fn round(x: f64) -> f64 {
///     original(x)
/// }
///
/// fn straight_through(_x: f64, _y: &f64, seed: f64) -> f64 {
///     seed
/// }
///
/// assert_eq!(grad(|x: &f64| 3.0 * x.round(), &1.25), 3.0);
/// ```
///
/// | Target | Attribute |
/// |---|---|
/// | A function or a method | `#[instead_of(unsafe other::Grid::nearest)]` |
/// | A trait's method, for one type | `#[instead_of(unsafe <Spline as Curve>::at)]` |
/// | One instance of a generic function | `#[instead_of(unsafe other::norm::<f64>)]` |
/// | Several, for a generic stand-in | `#[instead_of(unsafe other::norm::<T, N>, T = [f32, f64], N = [2, 3])]` |
/// | A C function, for an `extern "C" fn` | `#[instead_of(unsafe "erfcx")]` |
/// | The same in ordinary code too, if a derivative uses a static | `#[instead_of(unsafe "start", everywhere_if_used = STATE)]` |
/// | A C constant, for a `static` with its value | `#[instead_of(unsafe "ORDER")]` |
///
/// Instances that are not listed are differentiated as usual. A target can have one stand-in in a
/// program, which goes before a built-in rule.
///
/// A function that the stand-in calls meets the stand-in again if it calls the target, so pass it
/// `original`.
///
/// # Safety
///
/// A stand-in must do what its target does, and keep no borrow for longer, since `unsafe` code among
/// the target's callers may rely on that. One that only calls `original` always does. A call through
/// which no derivative passes may run either of the two.
///
/// # How the target is kept
///
/// `cargo +enzyme` looks for this attribute in the workspace and in its path dependencies, and keeps
/// functions with the targets' names from being inlined before the link. So a new name builds all
/// crates again. Where it cannot see a path, as in a macro or in a crate from a registry, the link
/// fails and says what to add to the variable `AUTODIFF_KEEP`. The standard library is already
/// compiled, so its own calls of a target may not be met.
pub use autodiff_macros::instead_of;

/// Implements [`Differentiable`](trait@Differentiable) for a struct or an enum.
///
/// A field marked `#[differentiable(skip)]` carries no derivative and needs only to be `Clone`.
///
/// A field of another crate's type can say where its floats are. `#[differentiable(fields(a, b))]`
/// lists its public fields that are `Differentiable`, and skips the rest.
/// `#[differentiable(unsafe as [f64; 3])]` promises that it is laid out as that type, and is sound
/// with any floats.
///
/// ```
/// use std::sync::Arc;
///
/// use autodiff::{Differentiable, grad};
///
/// #[derive(Differentiable)]
/// struct Model {
///     weights: Vec<f64>,
///     #[differentiable(skip)]
///     samples: Arc<[f64]>,
/// }
///
/// let model = Model { weights: vec![1.0, 2.0], samples: Arc::new([3.0, 4.0]) };
/// let gradient = grad(|m: &Model| m.weights[0] * m.samples[1], &model);
/// assert_eq!(gradient.weights, [4.0, 0.0]);
/// ```
pub use autodiff_macros::Differentiable;

/// What the macros' output calls. Not part of the interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::borrow::form::{Behind, Each, Leaf};
    pub use crate::borrow::part::{Part, access};
    pub use crate::boundary::borrowing::Borrowing;
    pub use crate::boundary::checked::{Checked, require_differentiable, require_float};
    pub use crate::boundary::fallible::{Returned, try_differentiate};
    pub use crate::boundary::outcome::{seeded, with_tangent};
    pub use crate::boundary::raw::{raw_mutable, raw_shared};
    pub use crate::boundary::references::{ScratchOf, SharedOf};
    pub use crate::boundary::role::{
        Constant, active, dual_mutable, dual_shared, dual_value, duplicated_mutable,
        duplicated_shared,
    };
    pub use crate::boundary::stacked::{split, split_mut};
    pub use crate::boundary::{Site, batch, differentiate};
    pub use crate::difference::{Difference, in_field, other_variant};
    pub use crate::differentiable::{Contents, Walker};
    pub use crate::foreign_field::{Listed, contents_like, skip_gap, zeroed_like};
    pub use crate::inactive::{DetachBytes, DetachFloats, DetachReferent, Probe, run_body};
    pub use crate::markers::{inactive, is_differentiated};
    pub use crate::rule::{
        ByValue, Cloned, Fixed, Mutable, Reference, Shared, Varied, begin_call, shorten,
    };
    pub use crate::runtime::TABLE;
    pub use crate::schedule::defer_or_start;
    pub use crate::shape::fit_tangent_by_replacing;
    pub use crate::stand_in::StandIn;
    pub use crate::walk::{locate_field, skip_field};
    pub use autodiff_abi::codes::borrows;
}
