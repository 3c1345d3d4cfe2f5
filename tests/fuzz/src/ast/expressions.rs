//! Variables and expressions.

use std::ops;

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
    /// An array in a struct, which can be moved into a callee.
    Taps,
    /// A `Vec` of the store, as is the next. This one starts with room to spare.
    History,
    Spare,
}

impl Buffer {
    pub const COUNT: usize = Buffer::Spare as usize + 1;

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
    SameBits(Box<Expr>, Box<Expr>),
    HasSignBit(Box<Expr>),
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
    /// Negates by a mask that the compiler does not know.
    Flip,
    /// An `abs` whose operand no other kink or test can be seen to share.
    LoneAbs,
    /// This and those below are smooth, but are spelled with kinks that cancel at zero.
    Asinh,
    Softplus,
    Sigmoid,
    SoftSign,
    /// The sum of the positive and the negative part.
    Rejoin,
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
    /// Smooth, but spelled with kinks that cancel on a tie.
    LogAddExp,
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
    /// Beside narrow integers, in an enum.
    Flagged,
    /// Past a `Display` impl that computes with it.
    Logged,
    /// Through a cell that a `Display` impl fills.
    Cached,
}

/// A `String`.
#[derive(Clone, Debug)]
pub enum Text {
    Literal(f64),
    /// The integer and a half.
    Number(Int),
    Shown(Box<Expr>),
    /// Is no number.
    Message(Int),
}

/// How a value gets from where it is made to where it is used.
#[derive(Clone, Copy, Debug)]
pub enum Route {
    Direct,
    Closure,
    /// Returned by a function that is not inlined, as it is in the next.
    Apart,
    Optional,
}

/// An enum that holds `success`, or else what comes of a text, in the same memory.
#[derive(Clone, Debug)]
pub struct Attempt<T> {
    pub test: Condition,
    pub success: T,
    pub failure: Text,
    pub route: Route,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reduction {
    Sum,
    Product,
    Min,
    Max,
    Horner,
}

impl Reduction {
    /// Whether rayon may compute it, in any order.
    pub fn is_unordered(self) -> bool {
        matches!(self, Reduction::Sum | Reduction::Product)
    }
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
    /// Keeps `subject` as bits, tests them, and binds `p` to their float in either arm.
    Keyed {
        subject: Box<Expr>,
        key: f64,
        equal: Box<Expr>,
        other: Box<Expr>,
    },
    /// A `Result` of a float or of parsing a text. An error counts as a quarter.
    Parsed(Box<Attempt<Expr>>),
    /// `tanh`, by a function with rules.
    Ruled(Box<Expr>),
    Fold(Box<Fold>),
    ItemWeight,
    ItemsWeight,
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
