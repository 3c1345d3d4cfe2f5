//! Answers the engine's questions about the program.

use std::time::Instant;

use autodiff_ir::{
    Field, Function, Layout, Location, Marker, Pause, Pointee, Position, Program, Refusal, Role,
    Symbol, Template, Width,
};

use crate::api::{Node, Opcode};
use crate::positions::positions;
use crate::uses::addresses_in;
use crate::{Host, known, lift};

impl Program for Host {
    fn name(&self, symbol: Symbol) -> String {
        let global = self.symbols[symbol];
        let global = self.stand_ins.target_of(global).unwrap_or(global);
        self.thunks.name(global).unwrap_or_else(|| known::name(global))
    }

    fn role(&self, symbol: Symbol) -> Role {
        self.catalog.get(self.symbols[symbol]).expect("`Host::symbol` made the symbol").role
    }

    fn body(&mut self, function: Symbol) -> Result<Function, String> {
        let original = self.symbols[function];
        let has_body =
            matches!(self.role(function), Role::Defined | Role::Tasks | Role::Formatting { .. });
        assert!(has_body, "`{}` has no body to lift", self.name(function));
        let copy = self.canonical_copy(original)?;
        self.thunks.note_lifted(function);
        let start = Instant::now();
        let lifted = lift::lift(self, function, copy);
        self.lifting += start.elapsed();
        lifted
    }

    fn only_formats(&mut self, function: Symbol) -> bool {
        self.judge_formatter(self.symbols[function])
    }

    fn culprit(&mut self, function: Symbol) -> Option<Location> {
        let copy = self.copies.get(self.symbols[function])?.function;
        let jump = copy.instructions().find(|it| it.is(Opcode::LLVMCallBr))?;
        Some(self.locations.number(jump.location()?))
    }

    fn pointees(&mut self, global: Symbol) -> Vec<Pointee> {
        let global = self.symbols[global];
        if !global.is_variable() {
            return Vec::new();
        }
        let addresses = addresses_in(self.module, global).into_iter();
        addresses
            .map(|(at, base, offset)| Pointee { at, symbol: self.symbol(base), offset })
            .collect()
    }

    fn accepts(&self, call: Template, function: Symbol) -> bool {
        let (call, function) = (self.templates[call], self.symbols[function]);
        function.is_function()
            && function.content_type() == call.call_type()
            && self.targets.fits(self.module, call, function)
    }

    fn possible_targets(&mut self, template: Template) -> Vec<Symbol> {
        let targets = self.targets.of_call(self.module, self.templates[template]);
        targets.into_iter().map(|target| self.symbol(target)).collect()
    }

    fn may_communicate(&self) -> bool {
        self.thunks.markers().iter().any(|it| it.1 == Marker::Communicate)
    }

    fn processor(&self, function: Symbol) -> Option<String> {
        let function =
            Some(self.symbols[function]).filter(|it| it.is_function() && !it.is_declaration())?;
        let names = ["target-cpu", "target-features", "min-legal-vector-width"];
        Some(names.map(|it| function.text_attribute(it).unwrap_or_default()).join(" "))
    }

    fn is_c(&self) -> bool {
        self.is_c
    }

    fn is_alone(&self) -> bool {
        self.is_alone
    }

    fn is_linked(&self, global: Symbol) -> bool {
        !self.symbols[global].is_private()
    }

    fn returns_twice(&self, function: Symbol) -> bool {
        self.symbols[function].has_flag("returns_twice")
    }

    fn fields(&self, layout: Layout) -> Vec<Field> {
        self.structs.as_ref().map_or_else(Vec::new, |it| it.fields(self.module.target(), layout))
    }

    fn float_alignment(&self, width: Width) -> Option<u64> {
        self.structs.as_ref()?.float_alignments[usize::from(width == Width::F64)]
    }

    fn waits(&self, trace: &[Location]) -> Option<bool> {
        known::waits(trace.iter().map(|&location| self.locations[location]))
    }

    fn pause(&self, call: Template) -> Option<Pause> {
        self.judge_pause(self.templates[call])
    }

    fn describe(&self, template: Template) -> String {
        let node = self.templates[template];
        if !node.is_instruction() {
            return "a constant".to_owned();
        }
        let text = match node.opcode() {
            Opcode::LLVMCall | Opcode::LLVMInvoke => return describe_call(node),
            Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg => "an atomic operation",
            Opcode::LLVMLandingPad => "a caught panic",
            Opcode::LLVMFence => "a memory fence",
            Opcode::LLVMVAArg => "a variadic argument",
            _ => "arithmetic on a float that is neither `f32` nor `f64`",
        };
        text.to_owned()
    }

    fn positions(&self, location: Location) -> Vec<Position> {
        let read = || positions(Some(self.locations[location]));
        self.positions.borrow_mut().entry(location).or_insert_with(read).clone()
    }

    fn locate(&self, trace: &[Location]) -> String {
        self.locate_for_user(trace)
    }

    fn render(&self, refusal: &Refusal) -> String {
        self.render_refusal(refusal)
    }
}

fn describe_call(call: Node) -> String {
    let callee = call.callee();
    match callee.intrinsic_name() {
        Some(name) => match name.split_once('.') {
            Some(("x86" | "aarch64" | "arm" | "wasm", name)) => {
                format!("the processor instruction `{name}`")
            }
            _ => format!("the built-in operation `{name}`"),
        },
        None if callee.is_assembly() => "inline assembly".to_owned(),
        None if callee.is_global() => format!("the call to `{}`", known::name(callee)),
        None => "a call through a pointer".to_owned(),
    }
}
