//! Foresees that a derivative will be too large to optimise, before any copy is made for it.

use autodiff_ir::Role;
use autodiff_ir::flow::closure;

use crate::Host;
use crate::api::{BasicBlock, Node, Opcode};

/// So many instructions in functions that multiply floats make a derivative of several times more.
const VAST: usize = 60_000;

impl Host {
    /// Follows only direct calls, and stops where a built-in rule may take over. So it errs on the low side.
    pub(crate) fn reaches_vast_code(&mut self, thunk: Node) -> bool {
        let mut size = 0;
        closure([thunk], |function| {
            let callee = |it: Node| it.is_call().then(|| self.direct_callee(it)).flatten();
            let asks_for_rules = |block: BasicBlock| {
                block.instructions().filter_map(callee).any(|it| self.stand_ins.is_seam(it))
            };
            let blocks = closure(function.blocks().next(), |block| {
                let goes_on = !asks_for_rules(block);
                block.successors().filter(move |_| goes_on)
            });
            let instructions = || blocks.iter().flat_map(|it| it.instructions());
            if instructions().any(|it| it.is(Opcode::LLVMFMul)) {
                size += instructions().count();
            }
            let mut callees = Vec::from_iter(instructions().filter_map(callee));
            callees.retain(|&it| self.facts(it).role == Role::Defined);
            callees
        });
        tracing::info!(size, "reached directly");
        size > VAST
    }
}
