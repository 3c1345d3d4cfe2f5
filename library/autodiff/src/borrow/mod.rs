//! Arguments that borrow their floats: views, and references inside tuples, slices and the like.
//!
//! They cannot be `Differentiable`, since no value of their type can receive a gradient. So their
//! shadow may have another type, and the two are taken apart in step.

pub mod form;
pub mod part;
