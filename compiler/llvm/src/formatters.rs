//! Tells the formatters that only read and print from those that change what the program sees.
//!
//! std's formatting calls back into the program. Nearly always it need not be differentiated, and
//! following it would take long, so this proves the common case from the code of the callbacks.

use autodiff_ir::Role;
use rustc_hash::FxHashSet;

use crate::Host;
use crate::api::{Node, Opcode};
use crate::known::Special;
use crate::prepare::Shape;
use crate::uses::addresses_in;

impl Host {
    /// As [`autodiff_ir::Program::only_formats`].
    pub(crate) fn judge_formatter(&mut self, function: Node) -> bool {
        if let Some(&known) = self.formatters.get(&function) {
            return known;
        }
        let (mut seen, mut pending) = (FxHashSet::default(), vec![function]);
        let mut is_harmless = true;
        while is_harmless && let Some(global) = pending.pop() {
            is_harmless = !seen.insert(global) || self.is_harmless(global, &mut pending);
        }
        self.formatters.insert(function, is_harmless);
        is_harmless
    }

    /// Whether a global changes nothing by itself. Adds the globals that it leads to.
    fn is_harmless(&mut self, global: Node, named: &mut Vec<Node>) -> bool {
        let facts = self.facts(global);
        // A vtable lists a destructor, which only code that writes has a reason to call.
        let is_excused =
            matches!(facts.special, Some(Special::Destructor | Special::StartsBuilder));
        match facts.role {
            _ if facts.maths.is_some() || is_excused => true,
            Role::Formatting { .. } | Role::Inactive { writes: 0 } | Role::MutableData => true,
            // Nothing can be freed that was not taken from its owner by a write, or made here.
            Role::Free { .. } => true,
            Role::ConstantData => {
                named.extend(addresses_in(self.module, global).into_iter().map(|it| it.1));
                true
            }
            Role::Defined => self.prepare(global).is_ok_and(|copy| {
                let shape = Shape::new(copy.function);
                let returning = shape.order().filter(|&block| shape.can_return(block));
                let mut instructions = returning.flat_map(|block| block.instructions());
                instructions.all(|instruction| self.stays_in_frame(instruction, named))
            }),
            _ => false,
        }
    }

    /// Whether an instruction writes only its own function's stack.
    fn stays_in_frame(&mut self, instruction: Node, named: &mut Vec<Node>) -> bool {
        let module = self.module;
        let is_local =
            |at: u32| module.strip_offsets(instruction.operand(at)).0.is(Opcode::LLVMAlloca);
        let globals = instruction.operands().map(|operand| module.strip_offsets(operand).0);
        named.extend(globals.filter(|it| it.is_global() && it.intrinsic_name().is_none()));
        match instruction.opcode() {
            Opcode::LLVMStore => is_local(1),
            Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg => false,
            Opcode::LLVMCall | Opcode::LLVMInvoke => match self.direct_callee(instruction) {
                Some(callee) => match callee.intrinsic_name().as_deref() {
                    Some("memcpy" | "memmove" | "memset") => is_local(0),
                    Some(
                        "lifetime.start"
                        | "lifetime.end"
                        | "assume"
                        | "experimental.noalias.scope.decl",
                    ) => true,
                    Some(_) => callee.touches_no_memory(),
                    None if self.facts(callee).special == Some(Special::Destructor) => false,
                    None => callee.result_bytes().is_none() || is_local(0),
                },
                // The target is the sink's, or lies among what the formatter was given.
                None => !instruction.callee().is_assembly(),
            },
            _ => true,
        }
    }
}
