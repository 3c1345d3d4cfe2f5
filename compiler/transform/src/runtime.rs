//! The engine's side of the runtime's interface. The library's `runtime` module has the other.

use autodiff_ir::{Builder, Callee, Type, Value, Width};

/// The entries of the runtime's table, in its order. All but `Enter`, `Prefetch`, `MoveAdjoints*` and `Refuse`
/// take the call's context first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Helper {
    /// `(body, data)`: runs `body(data, context)`.
    Enter,
    /// `(top, bytes) -> top`: makes room on the tape, which may move it.
    Reserve,
    /// `(bytes) -> twin`: zeroed, and lasts as long as the call.
    LastingTwin,
    /// `(bytes) -> twin`: zeroed, and can be freed.
    FreeableTwin,
    /// `(twin or null)`
    FreeTwin,
    /// `(floats, tangents, bytes) -> tangents`, copied if they are the floats themselves.
    DistinctTwin,
    /// `(pointer, bytes, align)`: frees primal memory when the call ends.
    FreeLater,
    /// `(to twin, to primal, from twin, from primal, bytes)`. Without a twin a side is in the
    /// pages of its primal address, and without either it is zero.
    CopyShadow,
    /// `(to, from, bytes)`: the transpose of a copy. Either pointer may be null.
    MoveAdjoints32,
    MoveAdjoints64,
    /// `(width) -> ticket`
    Issue,
    /// `(width, ticket) -> adjoint`
    Collect,
    /// `(width, ticket, adjoint)`
    Redeem,
    /// `(width, tickets, bytes) -> first ticket`
    IssueRun,
    /// `(width, first ticket, adjoints or null, bytes)`
    CollectRun,
    /// `(width, tickets, adjoints or null, bytes)`: also clears the adjoints.
    RedeemRun,
    /// `(edit, a, a's shadow, b, b's shadow, result, text, length) -> result's shadow`
    Edit,
    /// `(tangent)`: refuses one that an edit spoiled.
    Check,
    /// `(tangents, bytes)`
    CheckRun,
    /// `(text, length)`: panics.
    Refuse,
    /// `(top, bytes)`: starts fetching that much of the tape below its top.
    Prefetch,
}

impl Helper {
    fn result(self) -> Option<Type> {
        use Helper::*;
        match self {
            Reserve | LastingTwin | FreeableTwin | DistinctTwin => Some(Type::POINTER),
            Issue | IssueRun | Edit => Some(Type::I64),
            Collect => Some(Type::F64),
            _ => None,
        }
    }

    pub fn callee(self) -> Callee {
        Callee::Runtime(self as u32)
    }

    pub fn run(self, builder: &mut Builder, args: &[Value]) {
        builder.call(self.callee(), args, self.result().as_slice(), None);
    }

    pub fn get(self, builder: &mut Builder, args: &[Value]) -> Value {
        builder.call(self.callee(), args, self.result().as_slice(), None)[0]
    }
}

/// A float's width as the runtime takes it.
pub fn width_argument(builder: &mut Builder, width: Width) -> Value {
    builder.size(width.bytes())
}

/// The operation in the low byte of [`Helper::Edit`]'s first argument. The second byte is the
/// width of the floats in bytes, or zero if the lanes hold only pieces of them.
#[derive(Clone, Copy)]
pub enum EditOp {
    Other,
    And,
    Or,
    Xor,
    Add,
    Sub,
    ShiftLeft,
    ShiftRight,
}

/// Set in an edit if float shadows are tickets.
pub const EDIT_TICKETS: u64 = 1 << 16;
/// Set in an edit if an operand may be an address.
pub const EDIT_ADDRESSES: u64 = 1 << 17;

/// The alias classes of a derivative's accesses.
pub mod class {
    pub const TAPE: u32 = 0;

    pub fn primal(class: u32) -> u32 {
        1 + 2 * class
    }

    pub fn shadow(region: u32) -> u32 {
        2 + 2 * region
    }

    pub fn is_shadow(class: u32) -> bool {
        class != TAPE && class.is_multiple_of(2)
    }
}
