//! The shape of an LLVM function's control flow.

use autodiff_ir::Block;
use autodiff_ir::flow::Graph;
use cranelift_entity::{EntitySet, PrimaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::api::{BasicBlock, Node, Opcode};

pub struct Shape {
    blocks: PrimaryMap<Block, BasicBlock>,
    numbers: FxHashMap<BasicBlock, Block>,
    graph: Graph,
    returning: EntitySet<Block>,
}

impl Shape {
    pub fn new(function: Node) -> Shape {
        let blocks: PrimaryMap<Block, BasicBlock> = function.blocks().collect();
        let numbers: FxHashMap<_, _> =
            blocks.iter().map(|(number, &block)| (block, number)).collect();
        let graph = Graph::new(Block::from_u32(0), |block| {
            // Backwards, so that the order follows the source where it can.
            let mut next: SmallVec<_> = blocks[block].successors().map(|it| numbers[&it]).collect();
            next.sort_unstable_by(|a: &Block, b| b.cmp(a));
            next.dedup();
            next
        });
        let returns = |&block: &Block| blocks[block].terminator().opcode() == Opcode::LLVMRet;
        let returning = graph.leading_to(graph.order.iter().copied().filter(returns));
        Shape { blocks, numbers, graph, returning }
    }

    /// The blocks that can run, each after its dominators.
    pub fn order(&self) -> impl Iterator<Item = BasicBlock> + '_ {
        self.graph.order.iter().map(|&block| self.blocks[block])
    }

    pub fn has_one_predecessor(&self, block: BasicBlock) -> bool {
        self.graph.predecessors[self.numbers[&block]].len() == 1
    }

    pub fn can_return(&self, block: BasicBlock) -> bool {
        self.returning.contains(self.numbers[&block])
    }

    fn retreating_edges(&self) -> impl Iterator<Item = (Block, Block)> + '_ {
        let graph = &self.graph;
        let edges_from = |&from: &Block| graph.successors[from].iter().map(move |&to| (from, to));
        graph
            .order
            .iter()
            .flat_map(edges_from)
            .filter(|&(from, to)| graph.rank(to) <= graph.rank(from))
    }

    pub fn has_loops(&self) -> bool {
        self.retreating_edges().next().is_some()
    }

    /// A block of each cycle that has more than one way in.
    fn irreducible_blocks(&self) -> impl Iterator<Item = Block> + '_ {
        self.retreating_edges().filter(|&(from, to)| !self.graph.dominates(to, from)).map(|it| it.1)
    }

    /// Blocks that cannot return do not count, since they are only copied.
    pub fn is_reducible(&self) -> bool {
        self.irreducible_blocks().all(|block| !self.returning.contains(block))
    }

    /// LLVM cannot reroute the edge to a landing pad, so none may lie on such a cycle.
    pub fn can_become_reducible(&self) -> bool {
        self.irreducible_blocks().all(|block| {
            let after = self.graph.reach([block]);
            let before = self.graph.leading_to([block]);
            !self
                .blocks
                .iter()
                .any(|(at, block)| after.contains(at) && before.contains(at) && block.is_landing())
        })
    }
}
