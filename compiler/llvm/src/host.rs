//! The whole program, and the numbers by which the engine refers to its parts.

use std::cell::RefCell;
use std::ops::Index;
use std::rc::Rc;
use std::time::Duration;

use autodiff_ir::{Location, Position, Refusal, Symbol, Template};
use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;

use crate::api::{Metadata, Module, Node, Session};
use crate::copies::Copies;
use crate::known::{Catalog, Facts};
use crate::lowered::{Derived, Lowered};
use crate::stand_ins::{Fault, StandIns};
use crate::structs::Structs;
use crate::targets::Targets;
use crate::thunks::{Thunk, Thunks};

/// Writes derivatives for a [`Host`].
pub trait Engine {
    /// Lowers the thunk's derivative, or reports why there is none. It is entered again when the
    /// thunk turns out to reach another.
    fn derive(&self, host: &mut Host, thunk: &Thunk) -> Option<Lowered>;

    /// Hears of each function that a derivative reaches, with the size of its simplified copy.
    fn reach(&self, _function: String, _size: usize) {}

    /// Reports a stand-in that cannot be used, or that may recurse.
    fn reject(&self, fault: Fault);

    /// What the user calls the thunk's derivative.
    fn name(&self, thunk: &Thunk) -> Option<String>;

    /// As [`autodiff_ir::Program::locate`].
    fn locate(&self, host: &Host, trace: &[Location]) -> String;

    /// As [`autodiff_ir::Program::render`], for the thunk that is being differentiated.
    fn render(&self, host: &Host, thunk: &Thunk, refusal: &Refusal) -> String;
}

/// The fat-LTO module, as the engine's [`autodiff_ir::Program`].
pub struct Host {
    pub(crate) session: Session,
    pub(crate) module: Module,
    /// Whether the build optimises.
    pub(crate) optimised: bool,
    /// Whether it has C or C++, which nothing has optimised yet.
    pub(crate) has_c: bool,
    /// Whether it is a C program, rather than one in Rust that calls C.
    pub(crate) is_c: bool,
    /// Whether it never has a second thread.
    pub(crate) is_alone: bool,
    /// Only where C asks for the derivatives, whose shadows are replicas.
    pub(crate) structs: Option<Structs>,
    pub(crate) symbols: Numbering<Symbol, Node>,
    pub(crate) templates: Numbering<Template, Node>,
    pub(crate) locations: Numbering<Location, Metadata>,
    /// Each message repeats the frames of all its callers, whose names are slow to demangle.
    pub(crate) positions: RefCell<FxHashMap<Location, Vec<Position>>>,
    pub(crate) catalog: Catalog,
    /// The functions that were asked whether they only format, with the answers.
    pub(crate) formatters: FxHashMap<Node, bool>,
    pub(crate) copies: Copies,
    pub(crate) thunks: Thunks,
    pub(crate) stand_ins: StandIns,
    pub(crate) targets: Targets,
    pub(crate) derived: Derived,
    pub(crate) engine: Option<Rc<dyn Engine>>,
    /// Time spent, in many small pieces that the engine asks for.
    pub(crate) preparing: Duration,
    pub(crate) lifting: Duration,
}

impl Host {
    pub(crate) fn new(session: Session, module: Module, optimised: bool) -> Host {
        autodiff_ir::set_pointer_bits(
            8 * module.target().size_of(module.context().pointer()) as u16,
        );
        Host {
            session,
            module,
            optimised,
            has_c: false,
            is_c: false,
            is_alone: false,
            structs: None,
            symbols: Numbering::new(),
            templates: Numbering::new(),
            locations: Numbering::new(),
            positions: RefCell::default(),
            catalog: Catalog::default(),
            formatters: FxHashMap::default(),
            copies: Copies::default(),
            thunks: Thunks::default(),
            stand_ins: StandIns::default(),
            targets: Targets::default(),
            derived: Derived::default(),
            engine: None,
            preparing: Duration::ZERO,
            lifting: Duration::ZERO,
        }
    }

    /// Says why the program's crates could not be merged.
    pub fn check_merging(&self) -> Result<(), String> {
        self.module.check_merging()
    }

    pub fn is_optimised(&self) -> bool {
        self.optimised
    }

    pub(crate) fn facts(&mut self, global: Node) -> Facts {
        self.catalog.facts(global)
    }

    pub(crate) fn symbol(&mut self, global: Node) -> Symbol {
        self.facts(global);
        self.symbols.number(global)
    }

    /// The function that a call names, perhaps through an alias, if it has the call's signature.
    pub(crate) fn direct_callee(&self, call: Node) -> Option<Node> {
        let (callee, offset) = self.module.strip_offsets(call.callee());
        (offset == 0 && callee.is_function() && callee.content_type() == call.call_type())
            .then_some(callee)
    }

    /// The LLVM IR of a function's simplified copy, if it has one.
    pub fn print_prepared(&self, function: Symbol) -> Option<String> {
        Some(self.copies.get(self.symbols[function])?.function.print_function())
    }
}

/// Numbers handles in the order in which they are first seen.
pub(crate) struct Numbering<Number: EntityRef, Handle> {
    handles: PrimaryMap<Number, Handle>,
    numbers: FxHashMap<Handle, Number>,
}

impl<Number: EntityRef, Handle: Copy + Eq + std::hash::Hash> Numbering<Number, Handle> {
    fn new() -> Self {
        Numbering { handles: PrimaryMap::new(), numbers: FxHashMap::default() }
    }

    pub fn number(&mut self, handle: Handle) -> Number {
        *self.numbers.entry(handle).or_insert_with(|| self.handles.push(handle))
    }
}

impl<Number: EntityRef, Handle> Index<Number> for Numbering<Number, Handle> {
    type Output = Handle;
    fn index(&self, number: Number) -> &Handle {
        &self.handles[number]
    }
}
