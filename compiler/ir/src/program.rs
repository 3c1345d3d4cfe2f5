//! What the engine asks of the compiler that hosts it, and what it gives back.

use cranelift_entity::PrimaryMap;

use crate::{Function, FunctionId, Layout, Location, Symbol, Template, Width};

/// What a symbol is to the engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// A global that nothing writes.
    ConstantData,
    /// Any other global.
    MutableData,
    /// A function for which [`Program::body`] answers.
    Defined,
    /// A function whose body is not in the program.
    Bodiless,
    /// `(bytes, align, ..) -> pointer` for Rust's allocator; C's takes only `(bytes)`, or
    /// `(count, size)` if zeroed.
    Allocate { zeroed: bool, rust: bool },
    /// `(pointer, bytes, align, new bytes) -> pointer`; C's takes `(pointer, new bytes)`.
    Reallocate { rust: bool },
    /// `(pointer, bytes, align)`; C's takes `(pointer)`.
    Free { rust: bool },
    /// I/O or other bookkeeping that carries no derivative and keeps no pointer. Bit n of `writes`
    /// says that it may put integers behind argument n, where no float is ever kept.
    Inactive { writes: u32 },
    /// A function of std that formats. It calls the functions that its arguments reach, and writes
    /// text to what those in `writes` reach. [`Program::body`] answers for it.
    Formatting { writes: u32 },
    /// `(align, bytes)`: ends the program for want of memory, or panics if `align` is zero.
    OutOfMemory,
    /// `(thread, attributes, start, argument)`: runs `start(argument)` on a new thread.
    Threading,
    /// Passes data between processes, without a rule. If it is `blind`, it may meet data that is
    /// active on the other side, whatever it is given.
    Messaging { blind: bool },
    /// Lets other threads run for a while, or until one has ended. It writes nothing.
    Waiting,
    /// `(task, results, from, to, pool, threads, summed)`: runs the tasks with these numbers, which
    /// could as well run side by side. [`Program::body`] answers for it.
    Tasks,
    /// The library's `outside` marker, whose effects the engine is told to ignore.
    Outside,
}

/// How a call with [`Role::Inactive`] gives another thread the time to answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// It may block until something outside happens, as a read from a pipe does.
    Blocks,
    /// It asks for something that changes by itself, such as the time. Only a loop of that waits.
    Polls,
    /// It leaves code to run when its thread ends, and that code may hand a value over.
    AtExit,
}

/// An address in a constant global's initial value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointee {
    /// Where the address is stored.
    pub at: u64,
    pub symbol: Symbol,
    pub offset: i64,
}

/// A part of a [`Layout`]: some scalars of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub start: i64,
    pub bytes: u64,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Float(Width),
    Pointer,
    /// The pointer to a C++ string's characters.
    Text,
    /// Or padding.
    Integer,
    /// A union, say.
    Unknown,
}

/// One frame of a [`Location`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    /// Readable, never mangled.
    pub function: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl Position {
    /// Whether it lies in the standard library of Rust or of C++.
    pub fn is_std(&self) -> bool {
        let file = &self.file;
        file.starts_with("/rustc/")
            || file.starts_with("/rust/deps/")
            || file.contains("/rustlib/src/")
            || file.contains("/include/c++/")
    }

    /// Whether it lies in one of the core library's methods of `f32` and `f64`, such as `clamp`, or in
    /// a function of `std::arch`.
    pub fn is_in_float_method(&self) -> bool {
        ["core/src/num/f32.rs", "core/src/num/f64.rs"].iter().any(|it| self.file.ends_with(it))
            || self.file.contains("/core_arch/src/")
    }
}

/// The whole program, lifted on demand. Answers must be deterministic.
pub trait Program {
    /// A readable name, never a mangled one.
    fn name(&self, symbol: Symbol) -> String;

    fn role(&self, symbol: Symbol) -> Role;

    /// The simplified body of a [`Role::Defined`] function, or why it cannot be lifted.
    ///
    /// Its control flow is reducible where it can return. Its parameters and results are the flattened arguments and
    /// results of calls to it.
    fn body(&mut self, function: Symbol) -> Result<Function, String>;

    /// Whether a function, and all that it names, writes nothing but its own stack and a
    /// formatter's sink.
    fn only_formats(&mut self, function: Symbol) -> bool;

    /// Where the instruction stands that kept [`Program::body`] from answering, if one did.
    fn culprit(&mut self, function: Symbol) -> Option<Location>;

    /// The addresses inside a [`Role::ConstantData`] global.
    fn pointees(&mut self, global: Symbol) -> Vec<Pointee>;

    /// Whether `function` has the signature that the indirect `call` uses.
    fn accepts(&self, call: Template, function: Symbol) -> bool;

    /// Every function that the indirect `call` could reach, if nothing is known of its pointer.
    fn possible_targets(&mut self, call: Template) -> Vec<Symbol>;

    /// Whether any function has the marker `communicate`, so that a call may matter to another
    /// process although it is given only constants.
    fn may_communicate(&self) -> bool {
        false
    }

    /// The processor that a function is compiled for, if it has a body and the host knows.
    fn processor(&self, _function: Symbol) -> Option<String> {
        None
    }

    /// Whether the program is one in C or C++.
    fn is_c(&self) -> bool {
        false
    }

    /// Whether the program is sure never to have a second thread.
    fn is_alone(&self) -> bool {
        false
    }

    /// Whether code outside the program can name a global.
    fn is_linked(&self, _global: Symbol) -> bool {
        false
    }

    /// Whether a function is like `setjmp`.
    fn returns_twice(&self, _function: Symbol) -> bool {
        false
    }

    /// Fields overlap if the code takes the memory for several structs.
    fn fields(&self, _layout: Layout) -> Vec<Field> {
        Vec::new()
    }

    /// The least alignment with which C code loads or stores floats of this width, if it ever does.
    fn float_alignment(&self, _width: Width) -> Option<u64> {
        Some(1)
    }

    /// Whether the atomic operation or the pause at the start of a trace waits for what another thread
    /// has to say. The host knows that only of some libraries.
    fn waits(&self, _trace: &[Location]) -> Option<bool> {
        None
    }

    /// How a direct call may stand for waiting, although its role does not say so.
    fn pause(&self, _call: Template) -> Option<Pause> {
        None
    }

    /// What an opaque instruction is, in a user's words, such as "inline assembly".
    fn describe(&self, template: Template) -> String;

    /// The frames of a location, innermost first.
    fn positions(&self, location: Location) -> Vec<Position>;

    /// Where a trace, as that of a [`Refusal`], leads in the source, and from which line of the user's.
    fn locate(&self, trace: &[Location]) -> String;

    /// The text of a panic that gives `refusal` at run time. It starts "cannot differentiate".
    fn render(&self, refusal: &Refusal) -> String;
}

/// The functions that compute one derivative.
#[derive(Clone, Debug)]
pub struct Derivative {
    pub functions: PrimaryMap<FunctionId, Function>,
    /// Takes the thunk's place, and has its signature.
    pub entry: FunctionId,
    /// Whether accesses have alias classes, so that the entry must not be inlined.
    pub has_alias_classes: bool,
    /// Whether it is worth compiling a second time, for a processor with wider vectors.
    pub wants_wide_vectors: bool,
    /// The functions that should not be optimised, because there is too much code.
    pub unoptimised: Vec<FunctionId>,
    /// Those that pick one of many callees, of which none should be inlined.
    pub dispatchers: Vec<FunctionId>,
    /// Things that the user should know, in the form of a refusal without its opening words.
    pub warnings: Vec<Refusal>,
    pub remarks: Vec<Remark>,
    /// The most used first.
    pub slow_memory: Vec<SlowMemory>,
}

/// Something that decides how fast a derivative is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    pub finding: Finding,
    /// As that of a [`Refusal`].
    pub trace: Vec<Location>,
    /// How many loops repeat it, those of callers included. Zero for a tape that does not pile up.
    pub depth: u32,
}

/// Memory whose floats take the general path within a loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SlowMemory {
    /// The access that most loops repeat, and how many do.
    pub used: Vec<Location>,
    pub depth: u32,
    /// Where it is allocated or enters the derivative, unless it is foreign.
    pub made: Option<Vec<Location>>,
    /// The instruction that puts it on that path, and how it does.
    pub culprit: Vec<Location>,
    pub mixture: Mixture,
}

/// What keeps memory from holding its floats' derivatives directly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mixture {
    Addresses,
    Widths,
    Pieces,
    /// Nothing but that it gets an active float.
    Floats,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finding {
    /// A value of this many bytes goes on the tape each time that the code runs.
    Taped(u64),
    /// Each iteration of the loop is reversed as soon as it has run.
    Fused,
    /// Within a loop, derivatives go through tickets.
    Tickets,
    /// Within a loop, the runtime has to find a shadow, which may be in the pages.
    Pages,
    /// Within a loop, the runtime has to judge integer arithmetic on a float's bits.
    Bits,
}

/// What logic may ask of a refusal, whose words are only for the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefusalKind {
    /// A call of this [`Role::Bodiless`] function.
    Bodiless(Symbol),
    /// [`Program::body`] did not answer for this function.
    Unliftable(Symbol),
    Threads,
    /// A step of a checkpoint stores an active value outside its state.
    StrayWrite,
    /// A function with a rule overwrites active memory.
    Intrusion,
    Other,
}

/// Why something cannot be differentiated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub kind: RefusalKind,
    /// Completes "cannot differentiate …".
    pub subject: String,
    /// Stands beside the underlined code.
    pub cause: String,
    /// The next step.
    pub help: String,
    /// The guilty instruction, then the calls that lead to it, innermost first.
    pub trace: Vec<Location>,
}
