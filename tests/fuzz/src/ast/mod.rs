//! The programs that are generated.
//!
//! Every function has the same variables, declared where it mentions them. So a program still
//! compiles after any part of it is removed, and only the oracle has to say whether it is valid.

mod expressions;
mod statements;

pub use expressions::*;
pub use statements::*;

/// The length of `array` and `TABLE`, and the most that an input has.
pub const CAPACITY: usize = 8;
pub const TABLE: [f64; CAPACITY] = [0.5, -1.25, 0.0, 0.75, 1.0, -0.375, 0.0, 1.5];
/// What second derivatives multiply the Hessian by.
pub const DIRECTION: [f64; CAPACITY] = [1.0, -0.5, 0.75, 0.0, -1.0, 0.25, 0.0, 0.5];
pub const INDICES: [usize; CAPACITY] = [3, 0, 3, 1, 4, 4, 2, 0];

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

/// Where the differentiated function's store lives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Home {
    Local,
    ConstArgument,
    /// In a `RefCell`, behind a shared reference.
    Cell,
    ThreadLocal,
}

/// A way to multiply the Hessian by `DIRECTION`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Nesting {
    Hvp,
    Hessian,
    ForwardOverForward,
    ReverseOverForward,
    ReverseOverReverse,
}

/// The derivatives to take. Each costs about as much to build as another program would.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Modes {
    /// The batch width of each mode, or zero for none.
    First {
        reverse: usize,
        forward: usize,
    },
    Second(Nesting),
}

/// The rules that functions have. Their bodies have slope zero, so a rule that is ignored shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rules {
    Both,
    Reverse,
    Forward,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub x: Vec<f64>,
    pub work: Work,
    pub helpers: Vec<Function>,
    pub entry: Function,
    pub home: Home,
    pub modes: Modes,
    pub rules: Rules,
    /// Whether it is also built with the engine's fast paths off, and called plainly in release.
    pub is_thorough: bool,
    /// Whether its sums, its updates and its calls run on other threads.
    pub is_parallel: bool,
}

impl Program {
    pub fn new(x: Vec<f64>, result: Expr, modes: Modes) -> Program {
        Program {
            x,
            work: Work::Local,
            helpers: Vec::new(),
            entry: Function { is_never_inlined: false, body: Vec::new(), result },
            home: Home::Local,
            modes,
            rules: Rules::Both,
            is_thorough: false,
            is_parallel: false,
        }
    }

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
