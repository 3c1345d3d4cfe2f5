//! Runs the engine's IR: the functions of a listing, and those of a derivative.
//!
//! Helpers are those of the library's own runtime, so addresses are real. But every allocation is
//! known, the runtime's too, and what would be undefined in compiled code is a [`Stop::Fault`]:
//!
//! - an access that is misaligned, out of bounds, or to memory that was freed or is constant;
//! - a wrong free, or a leak;
//! - a division by zero, or `unreachable`;
//! - a false claim that a loop is parallel, or that accesses do not alias.
//!
//! Fresh and freed memory holds garbage. Poison is not tracked, and relaxed arithmetic is strict.
//! Nothing here knows LLVM, or any calculus.

#![deny(unsafe_code)]

mod addresses;
mod arithmetic;
#[allow(unsafe_code)]
mod boundary;
mod claims;
mod heap;
mod lanes;
mod machine;
mod maths;
mod stop;

pub use addresses::Target;
pub use machine::Machine;
pub use maths::evaluate;
pub use stop::Stop;
