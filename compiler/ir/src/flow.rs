//! The shape of control flow: order, dominators and loops.

use std::hash::Hash;

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::{Block, Function, Terminator, Value};

/// The block of each instruction.
pub type Homes = SecondaryMap<Value, Option<Block>>;

pub fn homes(function: &Function, blocks: &[Block]) -> Homes {
    let mut homes = Homes::new();
    for &block in blocks {
        function[block].body.iter().for_each(|&value| homes[value] = Some(block));
    }
    homes
}

type Edges = SecondaryMap<Block, SmallVec<[Block; 2]>>;

/// `roots`, and all that `next` leads to from them.
pub fn closure<T: Copy + Eq + Hash, Next: IntoIterator<Item = T>>(
    roots: impl IntoIterator<Item = T>,
    mut next: impl FnMut(T) -> Next,
) -> FxHashSet<T> {
    let (mut found, mut pending) = (FxHashSet::default(), Vec::from_iter(roots));
    while let Some(item) = pending.pop() {
        if found.insert(item) {
            pending.extend(next(item));
        }
    }
    found
}

fn follow(edges: &Edges, mut pending: Vec<Block>) -> EntitySet<Block> {
    let mut seen = EntitySet::new();
    while let Some(block) = pending.pop() {
        if seen.insert(block) {
            pending.extend(&edges[block]);
        }
    }
    seen
}

/// A graph over some of a function's blocks, with its dominator tree.
pub struct Graph {
    /// Reverse postorder from the root, so a block comes after its dominators.
    pub order: Vec<Block>,
    pub successors: Edges,
    pub predecessors: Edges,
    /// One more than the position in `order`, or zero outside the graph.
    rank: SecondaryMap<Block, u32>,
    dominator: SecondaryMap<Block, Option<Block>>,
    /// A block's number in a preorder of the dominator tree, and the size of its subtree.
    subtree: SecondaryMap<Block, (u32, u32)>,
}

impl Graph {
    /// Every block that can run, landing blocks included.
    pub fn whole(function: &Function) -> Graph {
        Graph::whole_from(function, function.entry)
    }

    /// Every block that can run after `root`.
    pub fn whole_from(function: &Function, root: Block) -> Graph {
        Graph::new(root, |block| function.all_successors(block))
    }

    /// The blocks on the paths from the entry to a return that pass no panic. The entry is in the
    /// graph even if there is no such path.
    pub fn returning(function: &Function) -> Graph {
        let normal = Graph::new(function.entry, |block| function[block].end.successors());
        let is_exit = |block: &Block| matches!(function[*block].end, Terminator::Return(_));
        let returns = normal.leading_to(normal.order.iter().copied().filter(is_exit));
        Graph::new(function.entry, |block| {
            normal.successors[block]
                .iter()
                .copied()
                .filter(|&next| returns.contains(next))
                .collect()
        })
    }

    pub fn new(root: Block, mut edges: impl FnMut(Block) -> SmallVec<[Block; 2]>) -> Graph {
        let mut graph = Graph {
            order: Vec::new(),
            successors: Edges::new(),
            predecessors: Edges::new(),
            rank: SecondaryMap::new(),
            dominator: SecondaryMap::new(),
            subtree: SecondaryMap::new(),
        };
        let mut seen = SecondaryMap::<Block, bool>::new();
        let mut path = vec![(root, 0)];
        seen[root] = true;
        graph.successors[root] = edges(root);
        while let Some((block, visited)) = path.pop() {
            let Some(&next) = graph.successors[block].get(visited) else {
                graph.order.push(block);
                continue;
            };
            path.push((block, visited + 1));
            graph.predecessors[next].push(block);
            if !std::mem::replace(&mut seen[next], true) {
                graph.successors[next] = edges(next);
                path.push((next, 0));
            }
        }
        graph.order.reverse();
        for (rank, &block) in (1..).zip(&graph.order) {
            graph.rank[block] = rank;
        }
        graph.find_dominators();
        graph
    }

    /// The iterative algorithm of Cooper, Harvey and Kennedy.
    fn find_dominators(&mut self) {
        let root = self.order[0];
        // The last search that climbed through each block. So a chain of tests is climbed only once.
        let (mut changed, mut climbed, mut search) = (true, SecondaryMap::<Block, u32>::new(), 0);
        while std::mem::take(&mut changed) {
            for position in 1..self.order.len() {
                let block = self.order[position];
                search += 1;
                let known = |from: &Block| *from == root || self.dominator[*from].is_some();
                let sources = self.predecessors[block].iter().copied().filter(known);
                let dominator = sources.reduce(|above, mut source| {
                    while self.rank[source] > self.rank[above] {
                        if std::mem::replace(&mut climbed[source], search) == search {
                            return above;
                        }
                        source = self.dominator[source].expect("only the root has no dominator");
                    }
                    self.common_dominator(above, source)
                });
                changed |= std::mem::replace(&mut self.dominator[block], dominator) != dominator;
            }
        }
        for &block in self.order.iter().rev() {
            self.subtree[block].1 += 1;
            if let Some(parent) = self.dominator[block] {
                self.subtree[parent].1 += self.subtree[block].1;
            }
        }
        let mut used = SecondaryMap::<Block, u32>::new();
        for &block in &self.order {
            if let Some(parent) = self.dominator[block] {
                self.subtree[block].0 = self.subtree[parent].0 + 1 + used[parent];
                used[parent] += self.subtree[block].1;
            }
        }
    }

    pub fn common_dominator(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            let later = if self.rank[a] > self.rank[b] { &mut a } else { &mut b };
            *later = self.dominator[*later].expect("only the root has no dominator");
        }
        a
    }

    /// `starts`, and the blocks that can run after one of them.
    pub fn reach(&self, starts: impl IntoIterator<Item = Block>) -> EntitySet<Block> {
        follow(&self.successors, starts.into_iter().collect())
    }

    /// `ends`, and the blocks that can run before one of them.
    pub fn leading_to(&self, ends: impl IntoIterator<Item = Block>) -> EntitySet<Block> {
        follow(&self.predecessors, ends.into_iter().collect())
    }

    /// The blocks that can run on the way to `end`, since `start` last did.
    pub fn between(&self, start: Block, end: Block) -> FxHashSet<Block> {
        let before =
            |it: Block| self.predecessors[it].iter().copied().filter(move |&it| it != start);
        closure(before(end), before)
    }

    pub fn contains(&self, block: Block) -> bool {
        self.rank[block] != 0
    }

    /// Grows along `order`.
    pub fn rank(&self, block: Block) -> u32 {
        self.rank[block]
    }

    pub fn dominator(&self, block: Block) -> Option<Block> {
        self.dominator[block]
    }

    /// Whether every path to `later` passes `earlier`. A block dominates itself.
    pub fn dominates(&self, earlier: Block, later: Block) -> bool {
        let (start, size) = self.subtree[earlier];
        self.contains(later) && (start..start + size).contains(&self.subtree[later].0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

pub struct LoopData {
    pub header: Block,
    pub parent: Option<Loop>,
    /// One for an outermost loop.
    pub depth: u32,
    /// In the graph's order, with those of inner loops.
    pub blocks: Vec<Block>,
}

/// The natural loops of a graph, outer ones first.
pub struct Loops {
    pub all: PrimaryMap<Loop, LoopData>,
    innermost: SecondaryMap<Block, Option<Loop>>,
}

impl Loops {
    pub fn new(graph: &Graph) -> Loops {
        let mut loops = Loops { all: PrimaryMap::new(), innermost: SecondaryMap::new() };
        for &header in &graph.order {
            let sources = graph.predecessors[header].iter().copied();
            let mut pending: Vec<_> = sources.filter(|&at| graph.dominates(header, at)).collect();
            if pending.is_empty() {
                continue;
            }
            let (id, parent) = (loops.all.next_key(), loops.innermost[header]);
            let depth = loops.depth(header) + 1;
            let mut blocks = vec![header];
            loops.innermost[header] = Some(id);
            while let Some(block) = pending.pop() {
                if loops.innermost[block].replace(id) != Some(id) {
                    blocks.push(block);
                    pending.extend(&graph.predecessors[block]);
                }
            }
            blocks.sort_unstable_by_key(|&block| graph.rank(block));
            loops.all.push(LoopData { header, parent, depth, blocks });
        }
        loops
    }

    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost[block]
    }

    /// The loops around a block, innermost first.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Loop> + '_ {
        std::iter::successors(self.innermost[block], |&inner| self.all[inner].parent)
    }

    pub fn contains(&self, id: Loop, block: Block) -> bool {
        self.around(block).any(|outer| outer == id)
    }

    pub fn depth(&self, block: Block) -> u32 {
        self.innermost[block].map_or(0, |id| self.all[id].depth)
    }

    /// The loop that `block` is the header of.
    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.innermost[block].filter(|&id| self.all[id].header == block)
    }
}
