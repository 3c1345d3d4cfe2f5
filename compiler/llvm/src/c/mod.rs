//! Turns what C and C++ programs ask of Enzyme into what the library would have written.
//!
//! A call becomes a request with a thunk, and a rule a function that is chosen by mode. All of it
//! happens on clang's unoptimised code, so the opt-level changes nothing.

mod arguments;
mod bridges;
mod calls;
mod emit;
mod rules;
mod thunk;

use std::collections::BTreeSet;

use autodiff_ir::Marker;
use rustc_hash::FxHashSet;

use crate::api::{Linkage, Node, Place};
use crate::built_in::link;
use crate::structs::Structs;
use crate::uses::calls_of;
use crate::{Fault, Host, known};

impl Host {
    /// Makes requests of the calls in a C or C++ program, and gives what is wrong with them.
    pub fn take_c_calls(&mut self, is_optimised: bool) -> Vec<Fault> {
        (self.optimised, self.has_c, self.is_c) = (is_optimised, true, true);
        let (has_rules, mut faults) = rules::install(self.module);
        self.session.run_on_module("globaldce");
        self.structs = Some(Structs::new(self.module));
        bridges::add(self.module);
        faults.extend(calls::replace_all(self.session, self.module, has_rules));
        // Programs declare the markers, and never define them.
        let is_undefined = |it: &Node| it.is_declaration() && known::enzyme_marker(*it).is_some();
        for marker in self.module.variables().filter(is_undefined) {
            marker.set_initializer(marker.content_type().zero());
            marker.make_internal();
        }
        faults
    }

    /// The bitcode of all that the module exports, for C programs to link in as their runtime.
    pub fn export(&self) -> Vec<u8> {
        self.module.read_bodies();
        // The runtime has a hook of its own, and this code would be most of what each link compiles.
        for function in
            Vec::from_iter(self.module.functions().filter(|it| known::leads_to_backtrace(*it)))
        {
            let stub = emit::Writer::like(function, function, "abort");
            stub.function.set_convention(function.convention());
            stub.call_named("abort", self.module.context().void(), &[]);
            stub.unreachable();
            function.replace_uses(stub.function);
        }
        self.session.run_on_module("globaldce");
        self.module.bitcode()
    }

    /// The functions without a body that a derivative may call, and all that the program declares.
    pub fn undefined(&self) -> [BTreeSet<String>; 2] {
        let is_undefined = |it: &Node| it.is_declaration() && it.intrinsic_name().is_none();
        let declared = || self.module.functions().filter(is_undefined);
        let thunks = declared().filter(|&it| known::marker(it) == Some(Marker::Describe));
        let mut pending: Vec<Node> = thunks.flat_map(calls_of).map(Node::function).collect();
        if !pending.is_empty() {
            // A pointer to it may be handed to the derivative.
            pending.extend(declared().filter(|it| it.users().len() > calls_of(*it).len()));
        }
        let (mut seen, mut reached) = (FxHashSet::default(), BTreeSet::new());
        while let Some(next) = pending.pop() {
            if !next.is_constant() || !seen.insert(next) {
                continue;
            }
            if !next.is_function() {
                pending.extend(next.operands());
            } else if !is_undefined(&next) {
                pending.extend(next.instructions().flat_map(Node::operands));
            } else if !self.stand_ins.is_for_foreign(&next.name()) {
                reached.insert(next.name());
            }
        }
        let variables = self.module.variables().filter(|it| it.is_declaration());
        let used = declared().chain(variables).filter(|it| it.first_use().is_some());
        [reached, used.map(Node::name).collect()]
    }

    /// Links in C or C++ that takes the place of a native object. All that it defines stays visible,
    /// so the linker never asks for that object, and each static exists once.
    pub fn add_c(&mut self, files: &[Vec<u8>]) -> Result<(), String> {
        let context = self.module.context();
        self.has_c = true;
        for bitcode in files {
            let unit = context.parse(bitcode).ok_or("LLVM cannot read its bitcode")?;
            for function in unit.functions().filter(|it| !it.is_declaration()) {
                function.add_attribute(Place::Function, context.text_attribute(known::FROM_C, ""));
                // Another unit may need it.
                if function.linkage() == Linkage::LLVMLinkOnceODRLinkage {
                    function.set_linkage(Linkage::LLVMWeakODRLinkage);
                }
            }
            link(self.module, unit, false)?;
        }
        bridges::add(self.module);
        Ok(())
    }
}
