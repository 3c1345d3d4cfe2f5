//! Answers the engine's questions about the program.

use std::time::Instant;

use autodiff_ir::{
    Function, Location, Pointee, Position, Program, Refusal, Role, Symbol, Template,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::api::{Metadata, Module, Node, Opcode, Ty};
use crate::{Host, lift, markers, names};

/// The functions that a pointer can lead to, found before any copy is made.
#[derive(Default)]
pub struct Targets {
    by_signature: FxHashMap<Ty, Vec<Node>>,
    /// Each function in a constant global, with its offset there.
    slots: FxHashSet<(Node, u64)>,
}

impl Targets {
    pub fn find(module: Module) -> Targets {
        let mut targets = Targets::default();
        for function in
            module.functions().filter(|&it| is_address_taken(it) && !prints_backtrace(it))
        {
            targets.by_signature.entry(function.content_type()).or_default().push(function);
        }
        for table in module.variables().filter(|variable| variable.is_read_only()) {
            let addresses = addresses_in(module, table).into_iter();
            targets.slots.extend(addresses.filter(|it| it.1.is_function()).map(|it| (it.1, it.0)));
        }
        targets
    }
}

/// Only std's panic hook points to these, and they lead to more code than most programs have.
fn prints_backtrace(function: Node) -> bool {
    let symbol = function.name();
    let modules = ["std::sys::backtrace::", "std::backtrace_rs::"];
    let is_within = || {
        modules.iter().any(|it| names::readable(&symbol).trim_start_matches('<').starts_with(it))
    };
    symbol.contains("backtrace") && is_within()
}

fn is_address_taken(function: Node) -> bool {
    function.users().into_iter().any(|user| {
        if user.is_call() {
            let is_marker =
                user.callee().is_function() && markers::recognise(user.callee()).is_some();
            !is_marker && user.arguments().any(|argument| argument == function)
        } else if user.is_global() && !user.is_variable() {
            // The user is an alias, or a function that has this personality.
            !user.is_function() && is_address_taken(user)
        } else {
            true
        }
    })
}

/// The addresses in a variable's initial value: where each is stored, its base and its offset.
pub fn addresses_in(module: Module, variable: Node) -> Vec<(u64, Node, i64)> {
    let mut found = Vec::new();
    let mut pending = Vec::from_iter(variable.initializer().map(|value| (0, value)));
    while let Some((at, value)) = pending.pop() {
        let (base, offset) = module.strip_offsets(value);
        if base.is_global() {
            found.push((at, base, offset));
        } else if value.is_expression() {
            pending.extend(value.operands().map(|operand| (at, operand)));
        } else {
            // Plain data has no operands, and any other aggregate has its members.
            let start = |index| at + module.target().member_offset(value.ty(), index);
            pending
                .extend((0..).zip(value.operands()).map(|(index, member)| (start(index), member)));
        }
    }
    found.sort_by_key(|address| address.0);
    found
}

impl Host {
    /// The offset in a vtable from which a call's target was loaded.
    fn vtable_slot(&self, call: Node) -> Option<u64> {
        let load = Some(call.callee()).filter(|callee| callee.is(Opcode::LLVMLoad))?;
        load.metadata(self.module.context().metadata_kind("invariant.load"))?;
        let (table, offset) = self.module.strip_offsets(load.operand(0));
        // Loads from two slots may have been merged into one from a chosen address.
        let is_choice = table.is(Opcode::LLVMPHI) || table.is(Opcode::LLVMSelect);
        let is_computed = table.is(Opcode::LLVMGetElementPtr) || is_choice && offset == 0;
        u64::try_from(offset).ok().filter(|_| !is_computed)
    }
}

pub fn position(location: Metadata) -> Position {
    let scope = location.scope();
    let (directory, name) = scope.scope_file().map(Metadata::path).unwrap_or_default();
    // Names stay relative to where the compiler runs, as in rustc's own messages.
    let is_here = std::env::current_dir().is_ok_and(|here| here == directory);
    let file = if is_here { name } else { directory.join(name) };
    Position {
        function: names::readable(&scope.scope_function()),
        file: file.to_string_lossy().into_owned(),
        line: location.line(),
        column: location.column(),
    }
}

impl Program for Host {
    fn name(&self, symbol: Symbol) -> String {
        let global = self.symbols[symbol];
        let name = self.thunks.name(global).unwrap_or_else(|| names::readable(&global.name()));
        // `thread_local!` hides its static inside the item that the user named.
        match name.split_once("::{") {
            Some((outer, _)) if global.is_variable() && name.contains("::__RUST_STD_INTERNAL") => {
                outer.to_owned()
            }
            _ => name,
        }
    }

    fn role(&self, symbol: Symbol) -> Role {
        self.known[&self.symbols[symbol]].role
    }

    fn body(&mut self, function: Symbol) -> Result<Function, String> {
        let original = self.symbols[function];
        let has_body = matches!(self.role(function), Role::Defined | Role::Formatting { .. });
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
            && function.convention() == call.call_convention()
    }

    fn possible_targets(&mut self, template: Template) -> Vec<Symbol> {
        let call = self.templates[template];
        let mut targets =
            self.targets.by_signature.get(&call.call_type()).cloned().unwrap_or_default();
        targets.retain(|target| target.convention() == call.call_convention());
        if let Some(slot) = self.vtable_slot(call) {
            targets.retain(|&target| self.targets.slots.contains(&(target, slot)));
        }
        targets.into_iter().map(|target| self.symbol(target)).collect()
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
        let frames = std::iter::successors(Some(self.locations[location]), |at| at.inlined_at());
        frames.map(position).collect()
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
        Some(name) => match name.strip_prefix("x86.") {
            Some(name) => format!("the processor instruction `{name}`"),
            None => format!("the built-in operation `{name}`"),
        },
        None if callee.is_assembly() => "inline assembly".to_owned(),
        None if callee.is_global() => format!("the call to `{}`", names::readable(&callee.name())),
        None => "a call through a pointer".to_owned(),
    }
}
