//! Rules that work in place, on matrices of any layout.
//!
//! The engine is told only which memory an operation reads and writes. In return it says where the
//! shadows are, and which values will last. The function and its rule then run outside the derivative,
//! on the program's own memory.

mod check;
mod contract;
mod dense;
mod links;
mod shadow;
mod sweeps;
mod view;

pub use check::{OperationMismatch, check_operation};
pub use contract::{Call, Operand, Operation, Outcome, Undefined};
pub use dense::{Dense, Saved};
pub use links::Links;
pub use sweeps::{apply, overwrites, overwrites_numbers};
pub use view::{View, ViewMut};
