//! Writes functions and programs as text, which [`Function::parse`] and [`Listing::parse`] read back.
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
//! The alternate form `{:#}` writes all, also the `loose` instructions that are in no block.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use crate::flow::Graph;
use crate::{
    Access, Callee, Cast, Constant, Datum, Effect, Flags, Function, IntOp, IntPredicate, Listing,
    Op, Owner, Position, Role, Scalar, Symbol, SymbolData, TemplateData, Terminator, Type, Value,
    Width,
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
    (Effect::Wait, "wait"),
    (Effect::Swap, "swap"),
    (Effect::Update, "update"),
    (Effect::CompareSwap, "compare_swap"),
    (Effect::Landing, "landing"),
    (Effect::Unknown, "unknown"),
];

pub(crate) const ROLES: &[(Role, &str)] = &[
    (Role::ConstantData, "constant"),
    (Role::MutableData, "mutable"),
    (Role::Defined, "defined"),
    (Role::Bodiless, "bodiless"),
    (Role::Allocate { zeroed: false, rust: true }, "alloc"),
    (Role::Allocate { zeroed: true, rust: true }, "alloc_zeroed"),
    (Role::Reallocate { rust: true }, "realloc"),
    (Role::Free { rust: true }, "dealloc"),
    (Role::Allocate { zeroed: false, rust: false }, "c_malloc"),
    (Role::Allocate { zeroed: true, rust: false }, "c_calloc"),
    (Role::Reallocate { rust: false }, "c_realloc"),
    (Role::Free { rust: false }, "c_free"),
    (Role::Inactive { writes: 0 }, "inactive"),
    (Role::Formatting { writes: 0 }, "formatting"),
    (Role::OutOfMemory, "out_of_memory"),
    (Role::Threading, "threading"),
    (Role::Messaging { blind: false }, "messaging"),
    (Role::Messaging { blind: true }, "blind_messaging"),
    (Role::Waiting, "waiting"),
    (Role::Tasks, "tasks"),
    (Role::Outside, "outside"),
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
        match self.owner {
            Owner::Program => {}
            Owner::Derivative => write!(f, " own")?,
            Owner::Slot(slot) => write!(f, " slot {slot}")?,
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

fn spelled(constant: &Constant, ty: Type) -> String {
    match constant {
        Constant::Bits(bits) => number(*bits, ty),
        Constant::Lanes(lanes) => format!("[{}]", list(lanes.iter().map(|&bits| number(bits, ty)))),
        Constant::Address(symbol, offset) => format!("{symbol} {offset}"),
        Constant::Function(function) => function.to_string(),
        Constant::Text(text) => format!("{text:?}"),
        Constant::Opaque(template) => template.to_string(),
    }
}

fn write_op(f: &mut Formatter, op: &Op, ty: Type) -> fmt::Result {
    match op {
        Op::Constant(constant) => write!(f, "const {}", spelled(constant, ty)),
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
        let mut order = Graph::whole(self).order;
        let mut unplaced = BTreeSet::new();
        if f.alternate() {
            order = Vec::from_iter(self.blocks.keys());
            order.sort_by_key(|&block| block != self.entry);
            unplaced.extend(self.values.keys());
            self.blocks.values().flat_map(|it| &it.body).for_each(|it| _ = unplaced.remove(it));
        } else {
            for data in order.iter().map(|&block| &self[block]) {
                let args = data.body.iter().flat_map(|&value| &self[value].args);
                unplaced.extend(args.chain(data.end.args()));
            }
        }
        for value in unplaced {
            match self.values.get(value).map(|it| (&it.op, it.ty)) {
                Some((Op::Constant(_), _)) => writeln!(f, "    {}", self.display(value))?,
                // The second is what reading leaves in place of an unused number.
                None | Some((Op::Parameter(_), _) | (Op::Freeze, Type::VOID)) => {}
                _ if f.alternate() => writeln!(f, "    loose {}", self.display(value))?,
                _ => {}
            }
        }
        for block in order {
            let data = &self[block];
            let hints = [
                (data.is_cold, " cold"),
                (data.is_parallel, " parallel"),
                (data.is_unrolled, " unrolled"),
            ];
            let hints: String = hints.iter().filter(|it| it.0).map(|it| it.1).collect();
            writeln!(f, "{block}:{hints}")?;
            for &value in &data.body {
                writeln!(f, "    {}", self.display(value))?;
            }
            writeln!(f, "    {}", data.end)?;
        }
        writeln!(f, "}}")
    }
}

fn write_symbol(f: &mut Formatter, symbol: Symbol, data: &SymbolData) -> fmt::Result {
    let (role, writes) = match data.role {
        Role::Inactive { writes } => (Role::Inactive { writes: 0 }, writes),
        Role::Formatting { writes } => (Role::Formatting { writes: 0 }, writes),
        role => (role, 0),
    };
    write!(f, "symbol {symbol} {:?} {}", data.name, word(ROLES, &role))?;
    if writes != 0 {
        write!(f, " writes {writes}")?;
    }
    if data.only_formats {
        write!(f, " only_formats")?;
    }
    data.unliftable.iter().try_for_each(|why| write!(f, " unliftable {why:?}"))?;
    data.culprit.iter().try_for_each(|location| write!(f, " culprit {location}"))?;
    let end = data.contents.iter().map(|it| it.at + it.ty.bytes()).max().unwrap_or(0);
    let contents = data
        .contents
        .iter()
        .map(|Datum { at, ty, constant }| format!("at {at} {ty} {}", spelled(constant, *ty)));
    let padding = (data.bytes > end).then(|| format!("zeros {}", data.bytes - end));
    match list(contents.chain(padding)) {
        items if items.is_empty() => writeln!(f),
        items => writeln!(f, " [{items}]"),
    }
}

/// Everything is written by number, and in full, so that the engine treats the copy as the original.
impl Display for Listing {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.symbols.iter().try_for_each(|(&symbol, data)| write_symbol(f, symbol, data))?;
        for (&symbol, data) in &self.symbols {
            if let Some(mut function) = data.body.clone() {
                function.origin = Some(symbol);
                write!(f, "\n{function:#}")?;
            }
        }
        writeln!(f)?;
        for (template, data) in self.templates.iter().filter(|it| *it.1 != TemplateData::default())
        {
            write!(f, "{template} {:?}", data.description)?;
            data.meaning.iter().try_for_each(|meaning| write!(f, " {meaning}"))?;
            for (word, symbols) in [("accepts", &data.accepts), ("targets", &data.targets)] {
                if !symbols.is_empty() {
                    write!(f, " {word} [{}]", list(symbols))?;
                }
            }
            writeln!(f)?;
        }
        for (location, frames) in &self.locations {
            let frame = |it: &Position| {
                format!("{:?} {:?} {} {}", it.function, it.file, it.line, it.column)
            };
            writeln!(f, "{location} [{}]", list(frames.iter().map(frame)))?;
        }
        for ((key, trace), text) in &self.phrases {
            writeln!(f, "phrase {key:?} [{}] {text:?}", list(trace))?;
        }
        Ok(())
    }
}
