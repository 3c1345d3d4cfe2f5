//! Finds the calls of std and of the C library after which another thread's result may be there.

use autodiff_ir::{Pause, Role};
use rustc_hash::FxHashSet;

use crate::api::{AtomicOp, Node, Opcode, Ordering};
use crate::prepare::Shape;
use crate::{Host, known};

impl Host {
    /// As [`autodiff_ir::Program::pause`].
    pub(crate) fn judge_pause(&self, call: Node) -> Option<Pause> {
        known::pause(call.callee()).filter(|&pause| {
            let mut functions = call.arguments().filter(|it| it.is_function()).peekable();
            pause != Pause::AtExit || functions.peek().is_none() || functions.any(may_hand_over)
        })
    }
}

/// Whether a destructor could give another thread a value. Safe code needs a lock or an atomic for
/// that, and one that only frees has none but the counts of `Arc`s.
fn may_hand_over(destructor: Node) -> bool {
    let (mut seen, mut pending) = (FxHashSet::default(), vec![destructor]);
    while let Some(function) = pending.pop() {
        if !seen.insert(function) || known::role(function) != Role::Defined {
            continue;
        }
        let shape = Shape::new(function);
        let returning = shape.order().filter(|&block| shape.can_return(block));
        for instruction in returning.flat_map(|block| block.instructions()) {
            let synchronises = match instruction.opcode() {
                Opcode::LLVMAtomicCmpXchg => true,
                Opcode::LLVMAtomicRMW => instruction.atomic_op() != AtomicOp::LLVMAtomicRMWBinOpSub,
                Opcode::LLVMStore => {
                    instruction.ordering() != Ordering::LLVMAtomicOrderingNotAtomic
                }
                Opcode::LLVMCall | Opcode::LLVMInvoke => {
                    let callee = instruction.callee();
                    let is_direct = callee.is_function();
                    pending.extend(Some(callee).filter(|it| is_direct && !it.is_declaration()));
                    !is_direct && !callee.is_assembly()
                }
                _ => false,
            };
            if synchronises {
                return true;
            }
        }
    }
    false
}
