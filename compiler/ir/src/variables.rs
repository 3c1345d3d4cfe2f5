//! Chooses where each variable is set to zero.
//!
//! Promoting a variable takes time proportional to the blocks through which it lives, so starting
//! them all in the entry block would take quadratic time in a long function.

use cranelift_entity::SecondaryMap;

use crate::flow::Graph;
use crate::{Block, Function, Op, Variable};

/// For each block, the variables that start there: it runs at most once, and before all their uses.
pub fn starts(function: &Function, graph: &Graph) -> SecondaryMap<Block, Vec<Variable>> {
    let mut homes = SecondaryMap::<Variable, Option<Block>>::new();
    for &block in graph.order.iter().rev() {
        for &value in &function[block].body {
            if let Op::Get(variable) | Op::Set(variable) = function[value].op {
                let home = homes[variable].map_or(block, |it| graph.common_dominator(it, block));
                homes[variable] = Some(home);
            }
        }
    }
    // A block on a cycle lies, in the graph's order, between the ends of an edge that goes back.
    let mut once = SecondaryMap::<Block, Option<Block>>::new();
    let mut cycle_end = 0;
    for &block in &graph.order {
        let sources = graph.predecessors[block].iter().map(|&from| graph.rank(from));
        cycle_end = sources.fold(cycle_end, u32::max);
        once[block] = match graph.dominator(block) {
            Some(above) if graph.rank(block) <= cycle_end => once[above],
            _ => Some(block),
        };
    }
    let mut starts = SecondaryMap::<Block, Vec<Variable>>::new();
    for (variable, home) in homes.iter() {
        home.and_then(|home| once[home]).into_iter().for_each(|block| starts[block].push(variable));
    }
    starts
}
