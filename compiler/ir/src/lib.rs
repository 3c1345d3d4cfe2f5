//! The engine's SSA intermediate representation.
//!
//! It is small on purpose. Aggregates are flattened, addresses are byte offsets, an `invoke` is a
//! call that names its landing block, and whatever the engine need not understand is an opaque
//! instruction that the host clones back out. Nothing here knows LLVM's API or any calculus.

#![forbid(unsafe_code)]

mod affine;
pub mod bits;
mod builder;
pub mod class;
mod entities;
pub mod flow;
mod function;
pub mod induction;
mod instruction;
mod listing;
mod math;
mod parse;
mod print;
mod program;
mod record;
mod remap;
mod types;
pub mod variables;
mod verify;

pub use affine::Affine;
pub use autodiff_abi::codes;
pub use autodiff_abi::helpers::Helper;
pub use autodiff_abi::markers::{Found, Marker, Surroundings, Width};
pub use builder::Builder;
pub use entities::{Block, FunctionId, Layout, Location, Symbol, Template, Value, Variable};
pub use function::{BlockData, Function, Terminator};
pub use instruction::{
    Access, Arguments, Call, Callee, Cast, Constant, Effect, Flags, FloatPredicate, Instruction,
    IntOp, IntPredicate, Op, Owner,
};
pub use listing::{Datum, Listing, SymbolData, TemplateData};
pub use math::Math;
pub use program::{
    Derivative, Field, Finding, Kind, Mixture, Pause, Pointee, Position, Program, Refusal,
    RefusalKind, Remark, Role, SlowMemory,
};
pub use record::Recorder;
pub use remap::Remap;
pub use types::{Scalar, Type, set_pointer_bits};
pub use verify::verify;
