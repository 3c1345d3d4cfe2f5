//! The whole program, and the numbers by which the engine refers to its parts.

use std::ops::Index;
use std::time::Duration;

use autodiff_ir::{Location, Role, Symbol, Template};
use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::api::{Metadata, Module, Node, Session};
use crate::maths::{self, Known};
use crate::prepare::Copies;
use crate::program::Targets;
use crate::thunks::Thunks;
use crate::{names, roles};

/// The fat-LTO module, as the engine's [`autodiff_ir::Program`].
pub struct Host {
    pub(crate) session: Session,
    pub(crate) module: Module,
    /// Whether the build optimises.
    pub(crate) optimised: bool,
    pub(crate) symbols: Numbering<Symbol, Node>,
    pub(crate) templates: Numbering<Template, Node>,
    pub(crate) locations: Numbering<Location, Metadata>,
    pub(crate) known: FxHashMap<Node, Facts>,
    /// The functions that were asked whether they only format, with the answers.
    pub(crate) formatters: FxHashMap<Node, bool>,
    pub(crate) copies: Copies,
    pub(crate) thunks: Thunks,
    pub(crate) targets: Targets,
    /// Every function that was lowered, in order.
    pub(crate) derived: Vec<Node>,
    /// Those of them that are not worth the time to optimise.
    pub(crate) unoptimised: FxHashSet<Node>,
    pub(crate) texts: FxHashMap<String, Node>,
    /// Time spent, in many small pieces that the engine asks for.
    pub(crate) preparing: Duration,
    pub(crate) lifting: Duration,
}

/// What the name and the signature of a global say.
pub(crate) struct Facts {
    pub path: String,
    pub is_std: bool,
    pub role: Role,
    pub maths: Option<Known>,
}

impl Host {
    pub(crate) fn new(session: Session, module: Module, optimised: bool) -> Host {
        Host {
            session,
            module,
            optimised,
            symbols: Numbering::new(),
            templates: Numbering::new(),
            locations: Numbering::new(),
            known: FxHashMap::default(),
            formatters: FxHashMap::default(),
            copies: Copies::default(),
            thunks: Thunks::default(),
            targets: Targets::default(),
            derived: Vec::new(),
            unoptimised: FxHashSet::default(),
            texts: FxHashMap::default(),
            preparing: Duration::ZERO,
            lifting: Duration::ZERO,
        }
    }

    pub(crate) fn facts(&mut self, global: Node) -> &Facts {
        self.known.entry(global).or_insert_with(|| Facts {
            path: names::path(&global.name()),
            is_std: names::is_std(&global.name()),
            role: roles::of(global),
            maths: global.is_function().then(|| maths::recognise(global)).flatten(),
        })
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
        Some(self.copies.get(self.symbols[function])?.function.print())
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
