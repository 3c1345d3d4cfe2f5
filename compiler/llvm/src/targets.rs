//! Finds the functions that a call through a pointer may reach.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::api::{Module, Node, Opcode, Place, Ty};
use crate::known;
use crate::uses::addresses_in;

const SLOT: &str = "autodiff.slot";

/// The functions that a pointer can lead to, found before any copy is made.
#[derive(Default)]
pub struct Targets {
    by_signature: FxHashMap<Ty, Vec<Node>>,
    /// Each function in a constant global, with its offset there.
    slots: FxHashSet<(Node, u64)>,
}

impl Targets {
    /// No unknown pointer comes from one of the `private` constants.
    pub fn find(module: Module, private: &FxHashSet<Node>) -> Targets {
        let mut targets = Targets::default();
        for function in module
            .functions()
            .filter(|&it| is_address_taken(it, private) && !known::prints_backtrace(it))
            .filter(|&it| !known::is_scheduler(it))
        {
            targets.by_signature.entry(function.content_type()).or_default().push(function);
        }
        for table in module.variables().filter(|variable| variable.is_read_only()) {
            let addresses = addresses_in(module, table).into_iter();
            targets.slots.extend(addresses.filter(|it| it.1.is_function()).map(|it| (it.1, it.0)));
        }
        targets
    }

    /// The functions that a call through a pointer may reach.
    pub fn of_call(&self, module: Module, call: Node) -> Vec<Node> {
        let mut targets = self.by_signature.get(&call.call_type()).cloned().unwrap_or_default();
        targets.retain(|&target| self.fits(module, call, target));
        targets
    }

    /// Whether all else that the call shows allows a function of its signature.
    pub fn fits(&self, module: Module, call: Node, target: Node) -> bool {
        let result = call.attribute(Place::Parameter(0), "sret");
        target.convention() == call.call_convention()
            && result
                .is_none_or(|it| target.result_bytes() == Some(module.target().size_of(it.ty())))
            && vtable_slot(module, call).is_none_or(|slot| self.slots.contains(&(target, slot)))
    }
}

fn is_address_taken(function: Node, private: &FxHashSet<Node>) -> bool {
    function.users_but_unread_calls().into_iter().any(|user| {
        if user.is_call() {
            let is_marker = user.callee().is_function() && known::marker(user.callee()).is_some();
            let mut passed = user.arguments().enumerate().filter(|it| it.1 == function);
            !is_marker && passed.any(|(at, _)| !only_calls(user.callee(), at))
        } else if user.is_global() && !user.is_variable() {
            // The user is an alias, or a function that has this personality.
            !user.is_function() && is_address_taken(user, private)
        } else {
            !lies_only_in(user, private)
        }
    })
}

/// Whether a function does nothing with a parameter but call it. So `catch_unwind` does with its closure, and
/// one of those leads to `main`.
fn only_calls(function: Node, at: usize) -> bool {
    let is_defined = function.is_function() && !function.is_declaration();
    let parameter = is_defined.then(|| function.parameters().nth(at)).flatten();
    parameter.is_some_and(|parameter| {
        let calls = |user: Node| user.is_call() && user.arguments().all(|it| it != parameter);
        parameter.users().into_iter().all(calls)
    })
}

/// Whether a value is one of the variables, or a part of nothing else.
fn lies_only_in(value: Node, variables: &FxHashSet<Node>) -> bool {
    if value.is_global() || value.is_instruction() {
        return variables.contains(&value);
    }
    value.users().into_iter().all(|user| lies_only_in(user, variables))
}

/// Has the copy of a call in a derivative remember the slot that the original went through. Its load has
/// lost what showed that, and an enclosing derivative would have to follow every function of its signature.
pub fn pass_slot_on(module: Module, original: Node, copy: Node) {
    if let Some(slot) = vtable_slot(module, original) {
        let context = module.context();
        let note = context.metadata_tuple(&[context.int(64).constant(slot.into()).as_metadata()]);
        copy.set_metadata(context.metadata_kind(SLOT), Some(context.metadata_value(note)));
    }
}

/// The offset in a vtable from which a call's target was loaded.
fn vtable_slot(module: Module, call: Node) -> Option<u64> {
    if let Some(note) = call.metadata(module.context().metadata_kind(SLOT)) {
        return note.operand(0).bits().map(|slot| slot as u64);
    }
    let load = Some(call.callee()).filter(|callee| callee.is(Opcode::LLVMLoad))?;
    load.metadata(module.context().metadata_kind("invariant.load"))?;
    let (table, offset) = module.strip_offsets(load.operand(0));
    // Loads from two slots may have been merged into one from a chosen address.
    let is_choice = table.is(Opcode::LLVMPHI) || table.is(Opcode::LLVMSelect);
    let is_computed = table.is(Opcode::LLVMGetElementPtr) || is_choice && offset == 0;
    u64::try_from(offset).ok().filter(|_| !is_computed)
}
