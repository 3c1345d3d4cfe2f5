//! The numbers that some arguments of helpers and markers stand for.

/// An enum that travels as its position.
macro_rules! code {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($(#[$about])* $variant,)* }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$variant,)*];
        }
    };
}

code! {
    /// What a step of a checkpoint does to foreign memory.
    Watch {
        Read,
        Set,
        /// Writes what depends on the old value.
        Update,
    }
}

code! {
    /// What an instruction does to memory that may be a cell of a shared argument.
    CellUse {
        Declare,
        Read,
        WriteActive,
        WriteConstant,
    }
}

code! {
    /// How a float depends on two others, by which of its second derivatives can be other than zero.
    Join {
        /// None.
        Sum,
        /// The mixed one.
        Product,
        /// The mixed one, and that in the second operand.
        Quotient,
        /// Any.
        Curve,
    }
}

code! {
    /// The integer operation of an [`edit`].
    EditOp {
        Other,
        And,
        Or,
        Xor,
        Add,
        Sub,
        ShiftLeft,
        ShiftRight,
    }
}

/// The first argument of the `edit` helper: an operation, a width, and any of these flags.
pub mod edit {
    use super::EditOp;

    /// The shadows of floats are tickets.
    pub const TICKETS: u64 = 1 << 16;
    /// An operand may be an address.
    pub const ADDRESSES: u64 = 1 << 17;
    /// Each half of an operand may be an `f32`.
    pub const PAIRS: u64 = 1 << 18;
    /// An enclosing derivative may find a slope in a tangent of zero.
    pub const NESTED: u64 = 1 << 19;
    /// The left operand is converted to a float, as far as the right one has bits set.
    pub const READ: u64 = 1 << 20;
    /// It is an inner derivative's, which adds distances to addresses and subtracts addresses.
    pub const INNER: u64 = 1 << 21;
    /// It only notes where a float's bytes are not those of one ticket.
    pub const TORN: u64 = 1 << 22;

    /// So few leading bits of a mantissa are a step function, like a rounded number.
    pub const MOST_INDEX_BITS: u32 = 12;
    /// So many are the number itself, as they are in an `f32`.
    pub const LEAST_NUMBER_BITS: u32 = 23;

    /// How many leading bits of a mantissa of `digits` are among those `kept`.
    #[inline]
    pub const fn leading(kept: u64, digits: u32) -> u32 {
        (kept << (64 - digits)).leading_ones()
    }

    /// `width` is that of the floats in bytes, or zero if the operands hold only pieces of them.
    pub const fn code(op: EditOp, width: u64) -> u64 {
        op as u64 | width << 8
    }

    #[inline]
    pub const fn op(code: u64) -> EditOp {
        EditOp::ALL[code as usize % EditOp::ALL.len()]
    }

    #[inline]
    pub const fn width(code: u64) -> usize {
        code as usize >> 8 & 0xff
    }
}

/// The last argument of the `fork` helper.
pub mod fork {
    /// `width` is that of a summed result in bytes. `is_split` says that the context may end on another thread.
    pub const fn code(width: u64, directions: u64, is_split: bool) -> u64 {
        width | directions << 8 | (is_split as u64) << 32
    }

    pub const fn parts(code: u64) -> (usize, usize, bool) {
        (code as u8 as usize, (code as u32 >> 8) as usize, code >> 32 != 0)
    }
}

/// The flags of the `visit` helper, which say what an atomic instruction does.
pub mod visit {
    pub const READS: usize = 1;
    pub const WRITES: usize = 2;
    /// What it writes may be active.
    pub const PUBLISHES: usize = 4;
    /// The memory that it guards may be active.
    pub const GUARDS: usize = 8;
}

/// For the `detach_bytes` marker: what becomes of the floats that a value only borrows.
pub mod borrows {
    /// They are no part of the value, and stay as they are.
    pub const KEPT: u8 = 0;
    /// They should be constant, so it is an error if they are active.
    pub const REFUSED: u8 = 1;
    /// They are constant when read through the value, which cannot write them.
    pub const HIDDEN: u8 = 2;
}

/// What else may lead to the memory behind a reference.
pub mod holding {
    /// Other pointers may, and it may have cells.
    pub const SHARED: u8 = 0;
    /// Nothing does, so the engine always adopts it.
    pub const EXCLUSIVE: u8 = 1;
    /// Other pointers may, but nothing changes it.
    pub const FROZEN: u8 = 2;
}
