//! Statements.

use super::{Attempt, Buffer, Condition, Counter, Expr, Int, Scalar, Slice};

#[derive(Clone, Debug)]
pub enum Contents {
    Repeated(Expr, Int),
    /// Binds `k` to each index.
    Collected(Expr, Int),
    Copied(Slice),
    /// Copied into a vector of this capacity.
    Reserved(Slice, Int),
    /// A `Result` of a vector or a message. An error counts as its length, once for each input.
    Attempted(Box<Attempt<Contents>>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Narrow {
    U8,
    U16,
    I16,
}

impl Narrow {
    pub fn bits(self) -> usize {
        if self == Narrow::U8 { 8 } else { 16 }
    }
}

/// Pairs each element with a narrow integer, and sorts stably by that.
#[derive(Clone, Copy, Debug)]
pub struct Tagging {
    pub narrow: Narrow,
    /// The tag is computed from the element's highest bits, or else is an entry of `INDICES`.
    pub is_from_bits: bool,
    pub uses_std_sort: bool,
}

/// A call of one of `Vec`'s or a slice's methods.
#[derive(Clone, Debug)]
pub enum Edit {
    Push(Expr),
    Insert(Int, Expr),
    Resize(Int, Expr),
    Fill(Expr),
    Pop(Scalar),
    Remove(Int, Scalar),
    Truncate(Int),
    Swap(Int, Int),
    CopyWithin {
        from: Int,
        count: Int,
        to: Int,
    },
    Reverse,
    Rotate,
    Sort,
    Extend(Slice),
    CopyFrom(Slice),
    CloneOf(Buffer),
    Exchange(Buffer),
    Take(Buffer),
    Reserve(Int),
    ShrinkToFit,
    /// Keeps the elements below this.
    Retain(f64),
    DropFront(Int),
    SortByTag(Tagging),
    /// Sends the elements through bytes that follow a header and end in a checksum.
    Packet {
        header: usize,
        checksum: Narrow,
    },
    /// Takes each element's sine, by a function with rules.
    Ruled,
}

#[derive(Clone, Debug)]
pub enum Item {
    Count(Int),
    Double(Expr),
    Pair(Expr, Expr),
    Boxed(Expr),
    List(Slice),
    Attempted(Box<Attempt<Item>>),
}

/// Moves whole structs and enums.
#[derive(Clone, Copy, Debug)]
pub enum Move {
    TurnRecord,
    RotateCells,
    SwapRows,
    Rebox,
    NextItem,
    PushItem,
    PopItem,
    ReverseItems,
    GrowItems,
}

#[derive(Clone, Debug)]
pub enum Stepping {
    Up,
    Down,
    ByTwo,
    Inclusive,
    While(Option<Condition>),
    /// The body writes only the state, and has no exit.
    Checkpoint {
        state: State,
        snapshots: usize,
    },
}

/// The variables that are gathered in a `Differentiable` struct for a while.
#[derive(Clone, Copy, Debug)]
pub struct State {
    pub value: Scalar,
    pub list: Option<Buffer>,
    /// Goes into a skipped field, and is not written there.
    pub skipped: Option<Scalar>,
}

#[derive(Clone, Copy, Debug)]
pub enum Consumer {
    Inlined,
    Apart,
    Recursive,
    Boxed,
}

/// Makes the struct of `Taps`, runs `body`, and moves the struct into a callee.
#[derive(Clone, Debug)]
pub struct Handover {
    /// Binds `k` to each index.
    pub fill: Expr,
    pub body: Vec<Statement>,
    pub consumer: Consumer,
    /// What the callee replaces each element `p` with, before it sums them up.
    pub update: Expr,
    /// Is multiplied by the sum.
    pub result: Scalar,
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub counter: Counter,
    pub from: Int,
    pub to: Int,
    pub stepping: Stepping,
    pub body: Vec<Statement>,
}

/// Outside a loop, all but `Return` do nothing.
#[derive(Clone, Debug)]
pub enum Exit {
    Break,
    Continue,
    BreakOutermost,
    Return(Expr),
}

/// A callee's `x` and `w`.
#[derive(Clone, Debug)]
pub enum Buffers {
    Apart(Slice, Buffer),
    EitherWork(Slice, Condition, Buffer, Buffer),
    Split(Buffer, Int),
}

#[derive(Clone, Debug)]
pub enum Callee {
    Direct(usize),
    /// The function itself, while its `depth` lasts.
    Recursive(usize),
    Pointer(Condition, usize, usize),
    /// A boxed closure. The first multiplies its result by a captured float.
    Dynamic(Condition, usize, Expr, usize),
}

#[derive(Clone, Debug)]
pub struct Call {
    pub result: Scalar,
    pub callee: Callee,
    pub buffers: Buffers,
    pub argument: Expr,
}

/// What a call that is not recursive passes as `depth`.
pub const DEPTH: usize = 2;

#[derive(Clone, Debug)]
pub enum Statement {
    Assign(Scalar, Expr),
    Store(Buffer, Int, Expr),
    /// Replaces each element `p`, whose partner is `q`, through `iter_mut`.
    Update(Buffer, Option<Slice>, Expr),
    Renew(Buffer, Contents),
    /// Hides a buffer behind a new one that ends with the block.
    Scoped(Buffer, Contents, Vec<Statement>),
    Edit(Buffer, Edit),
    SetItem(Item),
    Move(Move),
    If(Condition, Vec<Statement>, Vec<Statement>),
    Loop(Loop),
    ExitIf(Condition, Exit),
    Call(Box<Call>),
    Handover(Box<Handover>),
    /// Takes the sine of the state's value, by a function with rules.
    Ruled(State),
}
