//! Finds the blocks that only make room in a collection, which are seldom run.
//!
//! The optimiser then keeps a loop's floats in registers, and saves them only around those blocks.

use autodiff_analysis::InstanceData;
use autodiff_ir::{Block, Op, Role, Value};

/// Each block that reallocates, and those before it that do nothing but work out the size.
pub fn growth_blocks(data: &InstanceData) -> Vec<Block> {
    let function = data.function();
    let ops = |block: Block| function[block].body.iter().map(|&value| &function[value].op);
    let reallocates = |&call: &Value| matches!(data.role(call), Some(Role::Reallocate { .. }));
    let only_counts = |block: &Block| {
        data.graph.predecessors[*block].len() == 1
            && ops(*block).all(|op| !op.has_effect() && !matches!(op, Op::Math(..)))
    };
    let mut found = Vec::new();
    for &block in
        data.graph.order.iter().filter(|&&block| function[block].body.iter().any(reallocates))
    {
        let before = |block: &Block| data.graph.dominator(*block).filter(only_counts);
        found.extend(std::iter::successors(Some(block), before));
    }
    found
}
