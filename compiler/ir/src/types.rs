//! Types say how many bytes a value has and which instructions take it, never what the bytes mean.

use std::sync::atomic::{AtomicU16, Ordering};

use autodiff_abi::helpers::Kind;
use autodiff_abi::markers::Width;

/// The host's, until the engine is told of a target. One process compiles for one target.
static POINTER_BITS: AtomicU16 = AtomicU16::new(usize::BITS as u16);

/// Says how wide the target's pointers are. It must come before any IR is made.
pub fn set_pointer_bits(bits: u16) {
    POINTER_BITS.store(bits, Ordering::Relaxed);
}

/// The type of one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Void,
    /// An integer of this many bits. Floats other than `f32` and `f64` travel as integers.
    Int(u16),
    Float(Width),
    Pointer,
}

/// A scalar, or a vector of `lanes` of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub scalar: Scalar,
    /// `None` for a scalar, which differs from a vector of one lane.
    pub lanes: Option<u16>,
}

impl Type {
    pub const VOID: Type = Type::of(Scalar::Void);
    pub const BOOL: Type = Type::int(1);
    pub const I8: Type = Type::int(8);
    pub const I32: Type = Type::int(32);
    pub const I64: Type = Type::int(64);
    pub const F32: Type = Type::float(Width::F32);
    pub const F64: Type = Type::float(Width::F64);
    pub const POINTER: Type = Type::of(Scalar::Pointer);

    /// The target's `usize`: the type of sizes, offsets, counts and distances to twins.
    pub fn word() -> Type {
        Type::POINTER.as_int()
    }

    /// Whether it is a pointer, or an integer of that size.
    pub fn is_word_sized(self) -> bool {
        self == Type::POINTER || self == Type::word()
    }

    pub const fn of(scalar: Scalar) -> Type {
        Type { scalar, lanes: None }
    }

    pub const fn int(bits: u16) -> Type {
        Type::of(Scalar::Int(bits))
    }

    pub const fn float(width: Width) -> Type {
        Type::of(Scalar::Float(width))
    }

    /// `count` lanes of `scalar`, where one lane is a plain scalar.
    pub fn packed(scalar: Scalar, count: u64) -> Type {
        Type { scalar, lanes: (count != 1).then_some(count as u16) }
    }

    /// As many lanes as `self` has, of another scalar.
    pub fn with_scalar(self, scalar: Scalar) -> Type {
        Type { scalar, ..self }
    }

    pub fn lane(self) -> Type {
        Type::of(self.scalar)
    }

    pub fn lane_count(self) -> u64 {
        self.lanes.map_or(1, u64::from)
    }

    pub fn lane_bits(self) -> u64 {
        match self.scalar {
            Scalar::Void => 0,
            Scalar::Int(bits) => bits.into(),
            Scalar::Float(width) => 8 * width.bytes(),
            Scalar::Pointer => POINTER_BITS.load(Ordering::Relaxed).into(),
        }
    }

    pub fn bits(self) -> u64 {
        self.lane_bits() * self.lane_count()
    }

    /// The bytes that a store of this type writes.
    pub fn bytes(self) -> u64 {
        self.bits().div_ceil(8)
    }

    pub fn width(self) -> Option<Width> {
        match self.scalar {
            Scalar::Float(width) => Some(width),
            _ => None,
        }
    }

    pub fn is_int(self) -> bool {
        matches!(self.scalar, Scalar::Int(_))
    }

    pub fn is_pointer(self) -> bool {
        self.scalar == Scalar::Pointer
    }

    /// The integer type with the same lanes and bits.
    pub fn as_int(self) -> Type {
        self.with_scalar(Scalar::Int(self.lane_bits() as u16))
    }
}

impl From<Kind> for Type {
    fn from(kind: Kind) -> Type {
        match kind {
            Kind::Pointer => Type::POINTER,
            Kind::Word => Type::word(),
            Kind::Bits => Type::I64,
            Kind::Float => Type::F64,
        }
    }
}
