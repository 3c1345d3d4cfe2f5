//! The engine's side of the runtime's interface. The library's `runtime` module has the other.

use autodiff_ir::{Builder, Callee, Type, Value, Width};

use crate::batch::Batch;

/// The entries of the runtime's table, in its order. Those from `Reserve` to `CheckRun`, and from
/// `Derivatives` on, take the call's context first, but for `MoveAdjoints*`.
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
    /// `(width, directions) -> ticket`
    Issue,
    /// `(width, ticket, direction) -> adjoint`
    Collect,
    /// `(width, ticket, direction, derivative)`: adds to the ticket's slot.
    Redeem,
    /// `(width, directions, tickets, bytes) -> first ticket`
    IssueRun,
    /// `(width, directions, first ticket, adjoints or null, bytes)`
    CollectRun,
    /// `(width, directions, tickets, adjoints or null, bytes)`: also clears the adjoints.
    RedeemRun,
    /// `(edit, a, a's shadow, b, b's shadow, result, text, length) -> result's shadow`
    Edit,
    /// `(tangent)`: refuses one that an edit spoiled.
    Check,
    /// `(width, tangents, bytes)`
    CheckRun,
    /// `(text, length)`: panics.
    Refuse,
    /// `(top, bytes)`: starts fetching that much of the tape below its top.
    Prefetch,
    /// As `Enter`, with a context of its own, which an enclosing derivative can see all of.
    EnterAlone,
    /// `(forward, reverse, data)`: runs `forward(data, context, top)`, and leaves at the start of
    /// `data` what it takes to run `reverse(context, top)`.
    Suspend,
    /// `(plain, data)`: runs `plain(data)`.
    Run,
    /// `(bytes) -> twin`: as `LastingTwin`, and zeroed again for each further reverse sweep.
    Derivatives,
    /// `(width, ticket, direction) -> tangent`
    LookUp,
    /// `(width, directions, first ticket, tangents or null, bytes)`
    FillRun,
    /// `(width, directions, tickets, tangents or null, bytes)`
    LookUpRun,
    /// `(discard, data)`: runs `discard(data)` when the call ends.
    Keep,
    /// `() -> mark`: has the journal record what is overwritten from now on.
    OpenJournal,
    /// `(address, paged, bytes)`: journals memory, or without an address the pages of `paged`.
    Preserve,
    /// `(pointer, bytes, align, new bytes) -> pointer`: grows by copying, and frees later.
    ReallocateLater,
    /// `(mark, step, closure, closure's shadow, record, next)`: rolls the journal back, and runs
    /// `step(closure, record, context, shadow)` while `next(record)` holds.
    Replay,
    /// `(address, bytes, text, length)`: has the call end in a panic, unless the pages of that
    /// memory are all zeros.
    RequireConstant,
    /// `(trace)`: where the next two write.
    StartTrace,
    /// `(outcome, place, length)`
    Decide,
    /// `(whether a tangent is not finite, whether a slope is not, place, length)`
    NoteWild,
    /// `(address, bytes, kind, text, length)`: has the call end in a panic, if replayed steps read
    /// what they write.
    Watch,
    /// `(address, bytes, kind, path, text, length)`: has the call end in a panic, if a shared
    /// argument's cell is read by another path than the one that left an active value in it.
    UseCell,
    /// `(bytes, whether it holds adjoints) -> twin`: zeroed, and may be one that was retired.
    ReusedTwin,
    /// `(twin or null, bytes, whether it holds adjoints, whether they may not be zero)`
    RetireTwin,
    /// `(twin, bytes)`: the transpose of `ReusedTwin` for adjoints. It takes no context.
    ClearTwin,
    /// `(align, bytes)`: panics, unless `align` is zero. It takes no context.
    Exhausted,
    /// `(address, bytes)`: remembers the active bytes that have just been put in foreign memory.
    Witness,
    /// `(address, bytes, text, length)`: spoils the shadows of those that have changed since.
    Verify,
}

impl Helper {
    fn result(self) -> Option<Type> {
        use Helper::*;
        match self {
            Reserve | LastingTwin | FreeableTwin | DistinctTwin | Derivatives | ReallocateLater
            | ReusedTwin => Some(Type::POINTER),
            Issue | IssueRun | Edit | OpenJournal => Some(Type::I64),
            Collect | LookUp => Some(Type::F64),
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

/// Adds each lane of `derivative` to the slot that goes with it.
pub fn redeem(
    builder: &mut Builder,
    batch: Batch,
    context: Value,
    bytes: Value,
    derivative: Value,
) {
    let ty = builder.ty(derivative);
    let tickets = builder.reinterpret(bytes, batch.tickets_type(ty));
    let width = width_argument(builder, ty.width().expect("derivatives are floats"));
    for lane in 0..ty.lane_count() {
        let ([ticket, direction], part) =
            (batch.ticket(builder, tickets, lane), builder.lane(derivative, lane));
        let part = builder.convert(part, Type::F64);
        Helper::Redeem.run(builder, &[context, width, ticket, direction, part]);
    }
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
/// Set in an edit if each half of an operand may be an `f32`.
pub const EDIT_PAIRS: u64 = 1 << 18;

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
