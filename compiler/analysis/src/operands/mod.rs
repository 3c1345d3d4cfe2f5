//! Which operands of an instruction its derivative follows.

mod readings;
mod rounding;

use autodiff_ir::{Cast, Function, IntOp, Math, Op, Value};

pub use self::readings::{Reading, readings};
use self::rounding::is_rounding;

/// The operands of a register instruction whose derivatives reach its result.
pub fn moved_operands(function: &Function, value: Value) -> &[Value] {
    let args = &function[value].args;
    match function[value].op {
        Op::Math(Math::Round, ..) => &[],
        Op::Math(Math::StraightThrough, ..) => &args[..1],
        Op::Math(Math::Add | Math::Sub | Math::MulAdd, ..) if is_rounding(function, value) => &[],
        Op::Math(Math::PowI | Math::LdExp | Math::CopySign | Math::NextAfter, ..) => &args[..1],
        Op::Offset(_) if function.bits_of(args[0]) == Some(0) => &args[1..],
        Op::Int(IntOp::ShiftLeft | IntOp::ShiftRight | IntOp::ShiftRightSigned, _) => &args[..1],
        Op::Cast(Cast::FloatToSigned | Cast::FloatToUnsigned, _) => &[],
        Op::Offset(_) | Op::ExtractLane => &args[..1],
        Op::InsertLane => &args[..2],
        Op::Select => &args[1..],
        Op::Math(..) | Op::Int(..) | Op::Cast(..) | Op::Phi(_) | Op::Shuffle(_) => args,
        Op::Freeze | Op::ByteSwap => args,
        _ => &[],
    }
}
