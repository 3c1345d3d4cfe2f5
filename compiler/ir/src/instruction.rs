//! What instructions mean. Where they sit is the function's business.

use smallvec::SmallVec;

use crate::{
    Block, FunctionId, Helper, Layout, Location, Marker, Math, Symbol, Template, Type, Value,
    Variable,
};

pub type Arguments = SmallVec<[Value; 3]>;

/// An instruction, which is also the one value that it defines.
#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    pub op: Op,
    pub args: Arguments,
    /// `VOID` for stores, and for calls and opaque instructions, whose results `Op::Result` reads.
    pub ty: Type,
    pub location: Option<Location>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Sits in no block.
    Constant(Constant),
    /// Sits in no block.
    Parameter(u32),
    /// Result number n of its one argument, a call or an opaque instruction in the same block.
    Result(u32),
    /// One argument for each listed predecessor, each listed once. Phis open their block.
    Phi(Vec<Block>),
    /// Reads a variable, which is zero until set. The host turns variables into SSA values.
    Get(Variable),
    Set(Variable),

    Int(IntOp, Flags),
    /// Without a template the host picks an instruction, an intrinsic or the C library's function.
    /// A template is the original call, of the same operands, so that its bits stay the same.
    Math(Math, Flags, Option<Template>),
    /// Compares integers or pointers.
    IntCompare(IntPredicate),
    FloatCompare(FloatPredicate),
    /// `[condition, then, otherwise]`, where the condition is a scalar or has a lane each.
    Select,
    Cast(Cast, Flags),
    /// Its argument, but never poison.
    Freeze,
    ByteSwap,
    /// `[vector, index]`
    ExtractLane,
    /// `[vector, lane, index]`
    InsertLane,
    /// `[left, right]`, whose lanes are numbered through.
    Shuffle(Vec<u32>),

    /// `[pointer, bytes: i64]`
    Offset(Flags),
    /// Uninitialised stack memory for the whole call. Sits in the entry block.
    Stack {
        bytes: u64,
        align: u64,
    },
    /// `[pointer]`
    Load(Access),
    /// `[pointer, value]`
    Store(Access),
    /// `[to, from, bytes: i64]`. The access gives the lesser alignment of the two.
    Copy {
        access: Access,
        may_overlap: bool,
    },
    /// `[to, byte: i8, bytes: i64]`
    Fill(Access),

    Call(Box<Call>),
    /// A clone of the template, with these arguments as its flattened operands.
    Opaque {
        template: Template,
        effect: Effect,
        results: Vec<Type>,
    },
    /// `[]`: the address of a thread-local global in this thread.
    ThreadLocal(Symbol),
}

/// Undefined and poison values are lifted as zero.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// These bits in every lane, zero-extended, whatever the type.
    Bits(u128),
    /// The bits of each lane.
    Lanes(Vec<u128>),
    /// An address, as a pointer or as an `i64`.
    Address(Symbol, i64),
    /// The address of a function that the engine wrote, to be called by the C ABI.
    Function(FunctionId),
    /// The address of this text's UTF-8 bytes.
    Text(String),
    /// A constant that only the host can spell.
    Opaque(Template),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntOp {
    Add,
    Sub,
    Mul,
    UnsignedDiv,
    SignedDiv,
    UnsignedRem,
    SignedRem,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
}

impl IntOp {
    /// Whether it traps on some operands.
    pub fn is_division(self) -> bool {
        use IntOp::*;
        matches!(self, UnsignedDiv | SignedDiv | UnsignedRem | SignedRem)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntPredicate {
    Equal,
    NotEqual,
    UnsignedLess,
    UnsignedLessOrEqual,
    UnsignedGreater,
    UnsignedGreaterOrEqual,
    SignedLess,
    SignedLessOrEqual,
    SignedGreater,
    SignedGreaterOrEqual,
}

/// The outcomes for which a float comparison is true, as a set of bits, numbered as in LLVM.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FloatPredicate(pub u8);

impl FloatPredicate {
    pub const EQUAL: Self = Self(1);
    pub const GREATER: Self = Self(2);
    pub const LESS: Self = Self(4);
    pub const LESS_OR_GREATER: Self = Self(2 | 4);
    pub const ORDERED: Self = Self(1 | 2 | 4);
    pub const UNORDERED: Self = Self(8);
    /// Rust's `!=`, which is true of NaN.
    pub const NOT_EQUAL: Self = Self(2 | 4 | 8);

    pub fn holds_if(self, outcome: Self) -> bool {
        self.0 & outcome.0 != 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cast {
    /// Between types of the same size, neither of them a pointer.
    Bits,
    Truncate,
    ZeroExtend,
    SignExtend,
    /// To `i64` lanes.
    PointerToInt,
    /// From `i64` lanes.
    IntToPointer,
    SignedToFloat,
    UnsignedToFloat,
    FloatToSigned,
    FloatToUnsigned,
}

/// What an instruction may assume.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(pub u8);

impl Flags {
    pub const NONE: Flags = Flags(0);
    pub const NO_UNSIGNED_WRAP: Flags = Flags(1);
    pub const NO_SIGNED_WRAP: Flags = Flags(2);
    /// A division or shift drops no bit, an `or` has disjoint operands, an offset stays in bounds,
    /// or an unsigned cast's operand is not negative.
    pub const EXACT: Flags = Flags(4);
    /// Float arithmetic may reassociate, contract and ignore the sign of zero. NaN and infinity
    /// still count, and a division stays a division.
    pub const RELAXED: Flags = Flags(8);

    pub fn has(self, flags: Flags) -> bool {
        self.0 & flags.0 == flags.0
    }
}

impl std::ops::BitOr for Flags {
    type Output = Flags;
    fn bitor(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }
}

/// How memory is accessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub align: u64,
    pub volatile: bool,
    /// The host's number for an atomic ordering, or zero.
    pub ordering: u8,
    /// Within one call of a derivative, accesses of different classes never alias.
    pub class: Option<u32>,
    pub owner: Owner,
    pub layout: Option<Layout>,
}

/// Whose an access is. An inner derivative says so for the one that encloses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    /// It may be anyone's.
    Program,
    /// It is to a shadow or in the runtime. That never splices a float, whatever its size.
    Derivative,
    /// Likewise, but it is to the tape. A load finds nothing that a store of another number put there.
    Slot(u32),
}

impl Access {
    pub fn aligned(align: u64) -> Access {
        Access {
            align,
            volatile: false,
            ordering: 0,
            class: None,
            owner: Owner::Program,
            layout: None,
        }
    }

    /// Whether it is atomic, but orders no other access.
    pub fn is_relaxed(&self) -> bool {
        matches!(self.ordering, 1 | 2)
    }

    /// Whether it can be dropped or repeated.
    pub fn is_plain(&self) -> bool {
        !self.volatile && self.ordering == 0
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub callee: Callee,
    pub results: Vec<Type>,
    /// Where a panic lands. Such a block has no phis: it gets values through variables, or from
    /// instructions before every call that lands there.
    pub unwind: Option<Block>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    /// A function of the program. The template is the original call and gives the ABI.
    Direct(Symbol, Template),
    /// As `Direct`, with the target as an extra first argument.
    Indirect(Template),
    /// A function that the engine wrote.
    Derived(FunctionId),
    /// By the C ABI. It may unwind.
    Runtime(Helper),
    /// Never `Request`, `Describe` or `Outside`, which the host deals with. In a derivative, only
    /// those that are for every level.
    Marker(Marker),
}

/// All that the engine knows of an opaque instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    /// Pure, and piecewise constant in any float: comparisons, masks, counts, casts to integers.
    Discrete,
    /// Pure, with no known derivative.
    Pure,
    /// Must be kept, but changes no byte that the program can see: fences, `black_box`'s
    /// assembly, prefetches, traps.
    Barrier,
    /// `[_, pointer, ..]`: as `Barrier`, and may sleep until another thread changes that memory.
    Wait,
    /// `[pointer, new] -> [old]`, atomically.
    Swap,
    /// `[pointer, operand] -> [old]`: atomic integer arithmetic.
    Update,
    /// `[pointer, expected, new] -> [old, succeeded]`
    CompareSwap,
    /// Opens a block where panics land, and gives what `Terminator::Resume` takes.
    Landing,
    /// Anything at all, to what its arguments reach: inline assembly and unknown intrinsics.
    Unknown,
}

impl Op {
    /// Whether the result depends on the arguments alone, and nothing else happens.
    pub fn is_pure(&self) -> bool {
        match self {
            Op::Opaque { effect, .. } => matches!(effect, Effect::Discrete | Effect::Pure),
            Op::Phi(_) | Op::Get(_) | Op::Set(_) | Op::Stack { .. } | Op::Call(_) => false,
            Op::Load(_) | Op::Store(_) | Op::Copy { .. } | Op::Fill(_) => false,
            _ => true,
        }
    }

    /// Whether it atomically reads what its first argument points to.
    pub fn reads_atomically(&self) -> bool {
        match self {
            Op::Load(access) => access.ordering != 0,
            Op::Opaque { effect, .. } => {
                matches!(effect, Effect::Swap | Effect::Update | Effect::CompareSwap)
            }
            _ => false,
        }
    }

    pub fn is_atomic(&self) -> bool {
        self.reads_atomically() || matches!(self, Op::Store(access) if access.ordering != 0)
    }

    /// Whether it must run even if nothing uses it.
    pub fn has_effect(&self) -> bool {
        match self {
            Op::Phi(_) | Op::Get(_) | Op::Stack { .. } => false,
            Op::Load(access) => !access.is_plain(),
            _ => !self.is_pure(),
        }
    }

    /// Whether it belongs to no block.
    pub fn is_floating(&self) -> bool {
        matches!(self, Op::Constant(_) | Op::Parameter(_))
    }

    pub fn marker(&self) -> Option<Marker> {
        match self {
            Op::Call(call) if let Callee::Marker(marker) = call.callee => Some(marker),
            _ => None,
        }
    }

    pub fn unwind(&self) -> Option<Block> {
        match self {
            Op::Call(call) => call.unwind,
            _ => None,
        }
    }
}
