//! The programs that are generated.
//!
//! Every function has the same variables, declared where it mentions them. So a program still
//! compiles after any part of it is removed, and only the oracle has to say whether it is valid.

use std::ops;

/// The length of `array` and `TABLE`, and the most that an input has.
pub const CAPACITY: usize = 8;
pub const TABLE: [f64; CAPACITY] = [0.5, -1.25, 0.0, 0.75, 1.0, -0.375, 0.0, 1.5];
pub const INDICES: [usize; CAPACITY] = [3, 0, 3, 1, 4, 4, 2, 0];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Width {
    Single,
    Double,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    A,
    B,
    C,
    D,
    Single,
    Mass,
    Low,
    High,
    Boxed,
    /// Closures and iterators bind this and the next.
    P,
    Q,
}

impl Scalar {
    pub const COUNT: usize = Scalar::Q as usize + 1;

    pub fn width(self) -> Width {
        match self {
            Scalar::Single | Scalar::Low | Scalar::High => Width::Single,
            _ => Width::Double,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Buffer {
    Input,
    Table,
    Work,
    U,
    V,
    Z,
    Singles,
    Array,
    BoxedSlice,
    /// A field of each element of a `Vec<Record>`, as is the next.
    Masses,
    Lows,
    /// A `Vec<Vec<f64>>` of two rows, indexed as if it were flat.
    Rows,
}

impl Buffer {
    pub const COUNT: usize = Buffer::Rows as usize + 1;

    pub fn width(self) -> Width {
        if matches!(self, Buffer::Singles | Buffer::Lows) { Width::Single } else { Width::Double }
    }

    pub fn is_slice_of_doubles(self) -> bool {
        !matches!(self, Buffer::Singles | Buffer::Masses | Buffer::Lows | Buffer::Rows)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Counter {
    I,
    J,
    K,
}

#[derive(Clone, Debug)]
pub enum Int {
    Literal(usize),
    /// A literal behind `black_box`.
    Opaque(usize),
    Counter(Counter),
    Length(Buffer),
    Add(Box<Int>, Box<Int>),
    /// Saturates.
    Sub(Box<Int>, Box<Int>),
    Mul(Box<Int>, Box<Int>),
    Rem(Box<Int>, Box<Int>),
    /// An entry of `INDICES`.
    Listed(Box<Int>),
    Truncated(Box<Expr>),
}

#[derive(Clone, Debug)]
pub enum Condition {
    Less(Box<Expr>, Box<Expr>),
    Equal(Box<Expr>, Box<Expr>),
    Below(Int, Int),
    Differs(Int, Int),
}

#[derive(Clone, Debug)]
pub enum Slice {
    Whole(Buffer),
    Part(Buffer, Int, Int),
    Either(Condition, Buffer, Buffer),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unary {
    Neg,
    Abs,
    Floor,
    Sqrt,
    Recip,
    Sin,
    Cos,
    Tanh,
    Atan,
    Exp,
    Ln,
    Square,
    Cube,
    Power,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
    Hypot,
    CopySign,
}

/// A way to move a float that leaves it as it is.
#[derive(Clone, Copy, Debug)]
pub enum Carrier {
    BlackBox,
    Boxed,
    Shared,
    Optional,
    Tuple,
    Bits,
    Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reduction {
    Sum,
    Product,
    Min,
    Max,
    Horner,
}

/// An iterator chain, which binds `p` to each element and `q` to its partner.
#[derive(Clone, Debug)]
pub struct Fold {
    pub over: Slice,
    pub partner: Option<Slice>,
    pub is_reversed: bool,
    pub filter: Option<Condition>,
    pub term: Expr,
    pub reduction: Reduction,
}

/// A float, computed in the width of the place where it stands.
#[derive(Clone, Debug)]
pub enum Expr {
    Literal(f64),
    Scalar(Scalar),
    Load(Buffer, Int),
    Pick(Box<Slice>, Int),
    FromInt(Int),
    Unary(Unary, Box<Expr>),
    Binary(Binary, Box<Expr>, Box<Expr>),
    Select(Condition, Box<Expr>, Box<Expr>),
    In(Width, Box<Expr>),
    Carried(Carrier, Box<Expr>),
    /// Calls a closure of `p`.
    Apply {
        is_dynamic: bool,
        body: Box<Expr>,
        argument: Box<Expr>,
    },
    Fold(Box<Fold>),
    ItemWeight,
    ItemsWeight,
}

#[derive(Clone, Debug)]
pub enum Contents {
    Repeated(Expr, Int),
    /// Binds `k` to each index.
    Collected(Expr, Int),
    Copied(Slice),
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
    CopyWithin { from: Int, count: Int, to: Int },
    Reverse,
    Rotate,
    Sort,
    Extend(Slice),
    CopyFrom(Slice),
    CloneOf(Buffer),
    Exchange(Buffer),
    Take(Buffer),
}

#[derive(Clone, Debug)]
pub enum Item {
    Count(Int),
    Double(Expr),
    Pair(Expr, Expr),
    Boxed(Expr),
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
}

#[derive(Clone, Debug)]
pub enum Stepping {
    Up,
    Down,
    ByTwo,
    Inclusive,
    While(Option<Condition>),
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
}

#[derive(Clone, Debug)]
pub struct Function {
    pub is_never_inlined: bool,
    pub body: Vec<Statement>,
    pub result: Expr,
}

/// What `w` is to the differentiated function.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Work {
    Local,
    ConstScratch,
    Differentiated,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub x: Vec<f64>,
    pub work: Work,
    pub helpers: Vec<Function>,
    pub entry: Function,
    /// The batch width of the reverse derivative, as the next is of the forward one.
    pub reverse_lanes: usize,
    pub forward_lanes: usize,
}

impl Program {
    pub fn initial_work(&self) -> Vec<f64> {
        let length = if self.work == Work::Local { 0 } else { self.x.len() };
        (0..length).map(|index| 0.875 - 0.3125 * index as f64).collect()
    }

    /// The seed of `w`'s final value.
    pub fn weights(&self) -> Vec<f64> {
        let length = if self.work == Work::Differentiated { self.x.len() } else { 0 };
        TABLE[..length].to_vec()
    }
}

impl Expr {
    pub fn apply(self, operation: Unary) -> Expr {
        Expr::Unary(operation, Box::new(self))
    }

    pub fn with(self, operation: Binary, other: Expr) -> Expr {
        Expr::Binary(operation, Box::new(self), Box::new(other))
    }

    pub fn less_than(self, other: Expr) -> Condition {
        Condition::Less(Box::new(self), Box::new(other))
    }
}

macro_rules! operators {
    ($type:ty: $($name:ident $method:ident $build:expr),*) => {$(
        impl ops::$name for $type {
            type Output = $type;
            fn $method(self, other: $type) -> $type {
                $build(Box::new(self), Box::new(other))
            }
        }
    )*};
}

operators!(Int: Add add Int::Add, Sub sub Int::Sub, Mul mul Int::Mul, Rem rem Int::Rem);
operators!(Expr:
    Add add |a, b| Expr::Binary(Binary::Add, a, b),
    Sub sub |a, b| Expr::Binary(Binary::Sub, a, b),
    Mul mul |a, b| Expr::Binary(Binary::Mul, a, b),
    Div div |a, b| Expr::Binary(Binary::Div, a, b)
);
