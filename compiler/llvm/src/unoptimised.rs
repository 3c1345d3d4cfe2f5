//! Shapes a derivative that LLVM will not optimise, so that its machine code is quick to make.

use rustc_hash::FxHashMap;

use crate::api::{Cursor, Node, Opcode, Session};

/// With `modify-cfg`, `sroa` would make a branch of each access that may have no twin.
const CLEAN_UP: &str = "sroa<preserve-cfg>,early-cse,adce,simplifycfg";

/// LLVM makes machine code a block at a time, in a time that grows with the square of its length.
const LONGEST_BLOCK: usize = 400;

pub fn tidy(session: Session, function: Node) {
    session.run_freely(function, CLEAN_UP);
    split_long_blocks(function);
    sink_offsets(function);
}

fn split_long_blocks(function: Node) {
    for block in function.blocks().collect::<Vec<_>>() {
        // Stack slots must stay in the first block, and phis at the start of theirs.
        let instructions: Vec<Node> = block.instructions().collect();
        let is_fixed = |it: &Node| it.is(Opcode::LLVMAlloca) || it.is(Opcode::LLVMPHI);
        let first = instructions.iter().rposition(is_fixed).unwrap_or(0);
        // From the end, so that each instruction is moved once.
        instructions[first..]
            .iter()
            .step_by(LONGEST_BLOCK)
            .skip(1)
            .rev()
            .for_each(|it| it.start_block());
    }
}

/// Repeats each constant offset of a pointer in the blocks that use it. There it becomes a part of the
/// access, while from another block it would take up a register all the way.
fn sink_offsets(function: Node) {
    for block in function.blocks() {
        let mut copies = FxHashMap::default();
        for user in block.instructions().filter(|it| !it.is(Opcode::LLVMPHI)) {
            repeat_offsets(user, &mut copies);
        }
    }
    let offsets = Vec::from_iter(function.instructions().filter(|&it| is_constant_offset(it)));
    offsets.into_iter().rev().filter(|it| it.first_use().is_none()).for_each(Node::erase);
}

fn repeat_offsets(user: Node, copies: &mut FxHashMap<Node, Node>) {
    for (at, operand) in (0..).zip(user.operands()) {
        if !is_constant_offset(operand) || operand.block() == user.block() {
            continue;
        }
        let copy = copies.get(&operand).copied().unwrap_or_else(|| {
            let copy = operand.duplicate();
            Cursor::before(user).insert(copy);
            repeat_offsets(copy, copies);
            copies.insert(operand, copy);
            copy
        });
        user.set_operand(at, copy);
    }
}

fn is_constant_offset(value: Node) -> bool {
    value.is(Opcode::LLVMGetElementPtr) && value.operands().skip(1).all(Node::is_constant)
}
