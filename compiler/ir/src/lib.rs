//! The engine's SSA intermediate representation.
//!
//! It is small on purpose. Aggregates are flattened, addresses are byte offsets, an `invoke` is a
//! call that names its landing block, and whatever the engine need not understand is an opaque
//! instruction that the host clones back out. Nothing here knows LLVM's API or any calculus.

#![forbid(unsafe_code)]

mod affine;
mod builder;
pub mod flow;
mod function;
pub mod induction;
mod instruction;
mod math;
mod parse;
mod print;
mod program;
mod types;
pub mod variables;
mod verify;

pub use affine::Affine;
pub use builder::Builder;
pub use function::{Block, BlockData, Function, Terminator, Value, Variable};
pub use instruction::{
    Access, Arguments, Call, Callee, Cast, Constant, Effect, Flags, FloatPredicate, Instruction,
    IntOp, IntPredicate, Op,
};
pub use math::Math;
pub use program::{
    Derivative, Finding, FunctionId, Location, Marker, Pointee, Position, Program, Refusal, Remark,
    Role, Symbol, Template,
};
pub use types::{Scalar, Type, Width};
pub use verify::verify;
