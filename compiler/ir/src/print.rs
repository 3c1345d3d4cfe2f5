//! Writes functions as text, which [`Function::parse`] reads back.
//!
//! ```text
//! function "square" (v0: ptr) -> (f64) {
//!     v3: f64 = const 2.0
//! block0:
//!     v1: f64 = load align 8 (v0)
//!     v2: f64 = fmul (v1, v1) @loc7
//!     v4: f64 = fmul relaxed (v2, v3)
//!     return (v4)
//! }
//! ```
//!
//! The entry comes first. Only the blocks that it reaches, and the constants they use, are written.

use std::fmt::{self, Display, Formatter};

use crate::flow::Graph;
use crate::{
    Access, Callee, Cast, Constant, Effect, Flags, Function, IntOp, IntPredicate, Op, Scalar,
    Terminator, Type, Value, Width,
};

pub(crate) const INT_OPS: &[(IntOp, &str)] = &[
    (IntOp::Add, "add"),
    (IntOp::Sub, "sub"),
    (IntOp::Mul, "mul"),
    (IntOp::UnsignedDiv, "udiv"),
    (IntOp::SignedDiv, "sdiv"),
    (IntOp::UnsignedRem, "urem"),
    (IntOp::SignedRem, "srem"),
    (IntOp::And, "and"),
    (IntOp::Or, "or"),
    (IntOp::Xor, "xor"),
    (IntOp::ShiftLeft, "shl"),
    (IntOp::ShiftRight, "lshr"),
    (IntOp::ShiftRightSigned, "ashr"),
];

pub(crate) const INT_PREDICATES: &[(IntPredicate, &str)] = &[
    (IntPredicate::Equal, "eq"),
    (IntPredicate::NotEqual, "ne"),
    (IntPredicate::UnsignedLess, "ult"),
    (IntPredicate::UnsignedLessOrEqual, "ule"),
    (IntPredicate::UnsignedGreater, "ugt"),
    (IntPredicate::UnsignedGreaterOrEqual, "uge"),
    (IntPredicate::SignedLess, "slt"),
    (IntPredicate::SignedLessOrEqual, "sle"),
    (IntPredicate::SignedGreater, "sgt"),
    (IntPredicate::SignedGreaterOrEqual, "sge"),
];

/// By number.
pub(crate) const FLOAT_PREDICATES: [&str; 16] = [
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult",
    "ule", "une", "true",
];

pub(crate) const CASTS: &[(Cast, &str)] = &[
    (Cast::Bits, "bitcast"),
    (Cast::Truncate, "truncate"),
    (Cast::ZeroExtend, "zero_extend"),
    (Cast::SignExtend, "sign_extend"),
    (Cast::PointerToInt, "pointer_to_int"),
    (Cast::IntToPointer, "int_to_pointer"),
    (Cast::SignedToFloat, "signed_to_float"),
    (Cast::UnsignedToFloat, "unsigned_to_float"),
    (Cast::FloatToSigned, "float_to_signed"),
    (Cast::FloatToUnsigned, "float_to_unsigned"),
];

pub(crate) const FLAGS: &[(Flags, &str)] = &[
    (Flags::NO_UNSIGNED_WRAP, "nuw"),
    (Flags::NO_SIGNED_WRAP, "nsw"),
    (Flags::EXACT, "exact"),
    (Flags::RELAXED, "relaxed"),
];

pub(crate) const EFFECTS: &[(Effect, &str)] = &[
    (Effect::Discrete, "discrete"),
    (Effect::Pure, "pure"),
    (Effect::Barrier, "barrier"),
    (Effect::Swap, "swap"),
    (Effect::Update, "update"),
    (Effect::CompareSwap, "compare_swap"),
    (Effect::Landing, "landing"),
    (Effect::Unknown, "unknown"),
];

fn word<T: PartialEq>(table: &[(T, &'static str)], item: &T) -> &'static str {
    table.iter().find(|entry| entry.0 == *item).map_or("?", |entry| entry.1)
}

fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.scalar {
            Scalar::Void => write!(f, "void"),
            Scalar::Int(bits) => write!(f, "i{bits}"),
            Scalar::Float(width) => write!(f, "f{}", 8 * width.bytes()),
            Scalar::Pointer => write!(f, "ptr"),
        }?;
        self.lanes.map_or(Ok(()), |lanes| write!(f, "x{lanes}"))
    }
}

/// Each flag, after a space.
impl Display for Flags {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        FLAGS.iter().filter(|flag| self.has(flag.0)).try_for_each(|flag| write!(f, " {}", flag.1))
    }
}

impl Display for Access {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "align {}{}", self.align, if self.volatile { " volatile" } else { "" })?;
        if self.ordering != 0 {
            write!(f, " ordering {}", self.ordering)?;
        }
        self.class.map_or(Ok(()), |class| write!(f, " class {class}"))
    }
}

impl Display for Callee {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Callee::Direct(symbol, template) => write!(f, "{symbol} {template}"),
            Callee::Indirect(template) => write!(f, "indirect {template}"),
            Callee::Derived(function) => write!(f, "{function}"),
            Callee::Runtime(helper) => write!(f, "runtime {}", helper.name()),
            Callee::Marker(marker) => write!(f, "{}", marker.name()),
        }
    }
}

/// A lane's bits, as the number that they are if it reads back exactly.
fn number(bits: u128, ty: Type) -> String {
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits as u64));
    match ty.scalar {
        Scalar::Float(Width::F32) if single.is_finite() => format!("{single:?}"),
        Scalar::Float(Width::F64) if double.is_finite() => format!("{double:?}"),
        Scalar::Int(width @ 8..=128) => {
            let signed = (bits as i128) << (128 - width) >> (128 - width);
            if signed.unsigned_abs() < 1 << 32 { signed.to_string() } else { format!("{bits:#x}") }
        }
        _ if bits < 10 && ty.width().is_none() => bits.to_string(),
        _ => format!("{bits:#x}"),
    }
}

fn write_op(f: &mut Formatter, op: &Op, ty: Type) -> fmt::Result {
    match op {
        Op::Constant(Constant::Bits(bits)) => write!(f, "const {}", number(*bits, ty)),
        Op::Constant(Constant::Lanes(lanes)) => {
            write!(f, "const [{}]", list(lanes.iter().map(|&bits| number(bits, ty))))
        }
        Op::Constant(Constant::Address(symbol, offset)) => write!(f, "const {symbol} {offset}"),
        Op::Constant(Constant::Function(function)) => write!(f, "const {function}"),
        Op::Constant(Constant::Text(text)) => write!(f, "const {text:?}"),
        Op::Constant(Constant::Opaque(template)) => write!(f, "const {template}"),
        Op::Parameter(index) => write!(f, "parameter {index}"),
        Op::Result(index) => write!(f, "result {index}"),
        Op::Phi(from) => write!(f, "phi [{}]", list(from)),
        Op::Get(variable) => write!(f, "get {variable}"),
        Op::Set(variable) => write!(f, "set {variable}"),
        Op::Int(op, flags) => write!(f, "{}{flags}", word(INT_OPS, op)),
        Op::Math(math, flags, None) => write!(f, "{}{flags}", math.name()),
        Op::Math(math, flags, Some(template)) => write!(f, "{}{flags} {template}", math.name()),
        Op::IntCompare(predicate) => write!(f, "icmp {}", word(INT_PREDICATES, predicate)),
        Op::FloatCompare(predicate) => {
            write!(f, "fcmp {}", FLOAT_PREDICATES.get(usize::from(predicate.0)).unwrap_or(&"?"))
        }
        Op::Select => write!(f, "select"),
        Op::Cast(cast, flags) => write!(f, "{}{flags}", word(CASTS, cast)),
        Op::Freeze => write!(f, "freeze"),
        Op::ByteSwap => write!(f, "byte_swap"),
        Op::ExtractLane => write!(f, "extract_lane"),
        Op::InsertLane => write!(f, "insert_lane"),
        Op::Shuffle(mask) => write!(f, "shuffle [{}]", list(mask)),
        Op::Offset(flags) => write!(f, "offset{flags}"),
        Op::Stack { bytes, align } => write!(f, "stack {bytes} align {align}"),
        Op::Load(access) => write!(f, "load {access}"),
        Op::Store(access) => write!(f, "store {access}"),
        Op::Copy { access, may_overlap: false } => write!(f, "copy {access}"),
        Op::Copy { access, may_overlap: true } => write!(f, "move {access}"),
        Op::Fill(access) => write!(f, "fill {access}"),
        Op::Call(call) => {
            write!(f, "call {} [{}]", call.callee, list(&call.results))?;
            call.unwind.map_or(Ok(()), |block| write!(f, " unwind {block}"))
        }
        Op::Opaque { template, effect, results } => {
            write!(f, "opaque {} {template} [{}]", word(EFFECTS, effect), list(results))
        }
        Op::ThreadLocal(symbol) => write!(f, "thread_local {symbol}"),
    }
}

impl Display for Terminator {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Terminator::Unreachable => write!(f, "unreachable"),
            Terminator::Jump(target) => write!(f, "jump {target}"),
            Terminator::Branch(test, then, otherwise) => {
                write!(f, "branch {test}, {then}, {otherwise}")
            }
            Terminator::Switch(value, cases, default) => {
                let cases = list(cases.iter().map(|(bits, target)| format!("{bits}: {target}")));
                write!(f, "switch {value} [{cases}] {default}")
            }
            Terminator::Return(values) => write!(f, "return ({})", list(values)),
            Terminator::Resume(values) => write!(f, "resume ({})", list(values)),
        }
    }
}

impl Function {
    /// One instruction, as its line of the function's text.
    pub fn display(&self, value: Value) -> impl Display + '_ {
        fmt::from_fn(move |f| {
            let instruction = &self[value];
            match instruction.ty {
                Type::VOID => write!(f, "{value} = "),
                ty => write!(f, "{value}: {ty} = "),
            }?;
            write_op(f, &instruction.op, instruction.ty)?;
            if !instruction.args.is_empty() {
                write!(f, " ({})", list(&instruction.args))?;
            }
            instruction.location.map_or(Ok(()), |location| write!(f, " @{location}"))
        })
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "function {:?}", self.name)?;
        if let Some(origin) = self.origin {
            write!(f, " from {origin}")?;
        }
        let parameters = list(self.parameters.iter().map(|&it| format!("{it}: {}", self[it].ty)));
        writeln!(f, " ({parameters}) -> ({}) {{", list(&self.results))?;
        for (variable, ty) in &self.variables {
            writeln!(f, "    {variable}: {ty}")?;
        }
        let order = Graph::whole(self).order;
        let mut used: Vec<Value> = Vec::new();
        for data in order.iter().map(|&block| &self[block]) {
            used.extend(
                data.body.iter().flat_map(|&value| &self[value].args).chain(data.end.args()),
            );
        }
        used.retain(|&value| {
            self.values.get(value).is_some_and(|it| matches!(it.op, Op::Constant(_)))
        });
        used.sort_unstable();
        used.dedup();
        for constant in used {
            writeln!(f, "    {}", self.display(constant))?;
        }
        for block in order {
            writeln!(f, "{block}:")?;
            for &value in &self[block].body {
                writeln!(f, "    {}", self.display(value))?;
            }
            writeln!(f, "    {}", self[block].end)?;
        }
        writeln!(f, "}}")
    }
}
