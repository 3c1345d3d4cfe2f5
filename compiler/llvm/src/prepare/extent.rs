//! Foresees that a derivative will be too large to optimise, before many copies are made for it.

use autodiff_ir::Role;
use autodiff_ir::flow::closure;

use crate::Host;
use crate::api::{BasicBlock, Node, Opcode};

/// So many instructions in functions that multiply floats make a derivative of several times more.
const VAST: usize = 60_000;
/// In a dev build those functions are tiny, and all that nothing has inlined yet count instead.
const VAST_FUNCTIONS: usize = 10_000;

impl Host {
    /// A dev build waits with this, since it has to read bodies that it may never need.
    pub(super) fn look_ahead(&mut self) {
        let thunk = self.copies.take_unexplored(self.optimised);
        if thunk.is_some_and(|it| self.reaches_vast_code(it)) {
            self.copies.expect_vast();
        }
    }

    /// Follows only direct calls, and stops where a built-in rule may take over. So it errs on the low side.
    fn reaches_vast_code(&mut self, thunk: Node) -> bool {
        let mut size = 0;
        let functions = closure([thunk], |function| {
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
        tracing::info!(size, functions = functions.len(), "reached directly");
        if self.optimised { size > VAST } else { functions.len() > VAST_FUNCTIONS }
    }
}
