//! Says what an instruction does to memory, in the same words for every analysis.

use autodiff_ir::{Access, Callee, Cast, Effect, Function, IntOp, Marker, Op, Type, Value, Width};

use crate::memory::{Extent, Offsets};

/// What an instruction puts in the bytes that it writes.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    Value(Value),
    /// The bytes behind this pointer.
    Memory(Value),
    /// Differentiated inputs.
    Inputs(Width),
    /// Nothing that has a derivative.
    Constants,
}

#[derive(Clone, Copy, Debug)]
pub enum Touch {
    Read {
        pointer: Value,
        extent: Extent,
    },
    /// `also_reads` is true of atomic exchanges, whose first result is the old value.
    Write {
        pointer: Value,
        extent: Extent,
        source: Source,
        also_reads: bool,
    },
}

impl Touch {
    pub fn pointer(self) -> Value {
        let (Touch::Read { pointer, .. } | Touch::Write { pointer, .. }) = self;
        pointer
    }

    pub fn extent(self) -> Extent {
        let (Touch::Read { extent, .. } | Touch::Write { extent, .. }) = self;
        extent
    }
}

/// Whether an instruction's [`touch`] is of primal bytes. Most markers touch only shadows.
pub fn touches_primal(op: &Op) -> bool {
    op.marker().is_none_or(|it| matches!(it, Marker::Compute(_) | Marker::Overwritten))
}

pub fn touch(function: &Function, value: Value) -> Option<Touch> {
    let instruction = &function[value];
    let args = &instruction.args;
    let write =
        |extent, source, also_reads| Touch::Write { pointer: args[0], extent, source, also_reads };
    let of_value =
        |of: Value, access: &Access| Extent::fixed(function[of].ty.bytes(), access.align);
    Some(match &instruction.op {
        Op::Load(access) => Touch::Read { pointer: args[0], extent: of_value(value, access) },
        Op::Store(access) => write(of_value(args[1], access), Source::Value(args[1]), false),
        Op::Copy { access, .. } => {
            write(run(function, args[2], 1, access.align), Source::Memory(args[1]), false)
        }
        Op::Fill(access) => {
            write(run(function, args[2], 1, access.align), Source::Constants, false)
        }
        Op::Opaque { effect: Effect::Swap | Effect::Update | Effect::CompareSwap, .. } => {
            let new = *args.last()?;
            let bytes = function[new].ty.bytes();
            write(Extent::fixed(bytes, bytes), Source::Value(new), true)
        }
        Op::Call(call) => {
            let Callee::Marker(marker) = call.callee else { return None };
            let floats =
                |count: Value, width: Width| run(function, count, width.bytes(), width.bytes());
            match marker {
                Marker::Link => {
                    let bytes = Type::POINTER.bytes();
                    write(Extent::fixed(bytes, bytes), Source::Value(args[1]), false)
                }
                Marker::Seed(width) => write(floats(args[2], width), Source::Inputs(width), false),
                Marker::Detach(width) => write(floats(args[1], width), Source::Constants, false),
                Marker::Overwritten | Marker::DetachBytes => {
                    write(run(function, args[1], 1, 1), Source::Constants, false)
                }
                // To all but points-to, it is a copy of whole floats, however many.
                Marker::Compute(width) => {
                    let extent = Extent { bytes: None, grain: width.bytes(), align: width.bytes() };
                    write(extent, Source::Memory(args[1]), false)
                }
                Marker::Harvest(width) => {
                    Touch::Read { pointer: args[0], extent: floats(args[2], width) }
                }
                Marker::Vacate => {
                    Touch::Read { pointer: args[0], extent: floats(args[1], Width::F64) }
                }
                Marker::Export(width) => {
                    Touch::Read { pointer: args[0], extent: message(function, args[2], width) }
                }
                Marker::Import(width) => {
                    let source = width.map_or(Source::Constants, Source::Inputs);
                    write(message(function, args[2], width), source, false)
                }
                _ => return None,
            }
        }
        _ => return None,
    })
}

/// The extent of what is exported or imported. Other data than floats may cut those anywhere.
fn message(function: &Function, bound: Value, width: Option<Width>) -> Extent {
    let bytes = function.bits_of(bound).filter(|&it| it != 0).map(|it| it as u64);
    let grain = width.map_or(1, Width::bytes);
    Extent { bytes, grain, align: grain }
}

/// The extent of `count` pieces of `unit` bytes. A typed copy's length is a multiple of its
/// alignment. But the optimiser also raises the alignment of a copy of bytes, so a derivative tests
/// a length that is only presumed to be typed.
pub fn run(function: &Function, count: Value, unit: u64, align: u64) -> Extent {
    match function.bits_of(count) {
        Some(count) => Extent::fixed((count as u64).saturating_mul(unit), align),
        None => {
            let grain = match unit == 1 && is_presumed_typed(function, count) {
                true => align,
                false => Offsets::of(function, count).alignment() * unit,
            };
            Extent { bytes: None, grain, align }
        }
    }
}

/// Whether a length in bytes is taken for a multiple of its copy's alignment, without proof.
pub fn is_presumed_typed(function: &Function, length: Value) -> bool {
    Offsets::of(function, length).alignment() == 1 && may_be_scaled(function, length, 4)
}

/// Whether a length may come from a number of elements or from two addresses, as a typed copy's does.
fn may_be_scaled(function: &Function, length: Value, depth: u32) -> bool {
    let any = |args: &[Value]| {
        depth == 0 || args.iter().any(|&it| may_be_scaled(function, it, depth - 1))
    };
    match function.parts(length) {
        (Op::Constant(_) | Op::Load(_) | Op::Parameter(_), _) => false,
        (Op::Phi(_) | Op::Int(IntOp::Add, _) | Op::Cast(Cast::ZeroExtend, _), args) => any(args),
        (Op::Select, args) => any(&args[1..]),
        _ => true,
    }
}
