//! Smooth functions that their crates compute by cases.
//!
//! A wrapper keeps the crate's value. Near a special point it computes a *model*, which is the same
//! function without the cases, and gives the value the model's derivatives.
//!
//! The series below give `None` away from the angle zero, where the crate's own formula is accurate.

#[repr(C)]
pub struct Rules<T> {
    /// `(value, model)`: the value, with the derivatives of the model if that is finite.
    pub with_slopes: fn(T, T) -> T,
    /// `[cos θ, sin θ / θ]` from `θ²`. A negative square gives the hyperbolic functions.
    pub cos_sinc: fn(T) -> Option<[T; 2]>,
    /// `atan2(y, x) / y` from `(y², x)`.
    pub angle_ratio: fn(T, T) -> Option<T>,
    /// `θ²` from `cos θ`.
    pub acos_squared: fn(T) -> Option<T>,
    /// `(angle, model of its square)`: the angle, which has a kink at zero, as a root. Whoever squares it
    /// then gets the derivatives of the model.
    pub as_root: fn(T, Option<T>) -> T,
    /// `sin tθ / sin θ`, and its slope in `cos θ`, from `(cos θ, t)`.
    pub slerp_weight: fn(T, T) -> Option<[T; 2]>,
    /// `(value, x)`: the value, with the derivatives of this function at `x`. So are those below.
    pub erf: fn(T, T) -> T,
    pub erfc: fn(T, T) -> T,
    pub erf_inv: fn(T, T) -> T,
    pub erfc_inv: fn(T, T) -> T,
    pub gamma: fn(T, T) -> T,
    pub ln_gamma: fn(T, T) -> T,
}

seam!();
