//! Shapes loops so that they can be run backwards by counting.
//!
//! Among the blocks that can return, a shaped loop is entered from one *preheader*, which leads
//! nowhere else. It has one *latch*, which either goes back to the header or leaves for the loop's
//! one *exit*, which has no other predecessor. Ways out that only panic stay where they are.

use autodiff_ir::flow::{Graph, Homes, Loop, Loops, homes};
use autodiff_ir::{Block, Builder, Function, Op, Terminator, Type, Value, Variable};
use rustc_hash::FxHashMap;

pub fn shape(function: &mut Function) {
    let graph = Graph::returning(function);
    let loops = Loops::new(&graph);
    for (id, data) in loops.all.iter() {
        let sources = graph.predecessors[data.header].iter().copied();
        let entries: Vec<_> = sources.filter(|&from| !loops.contains(id, from)).collect();
        interpose(function, &entries, data.header);
    }
    // Merging a loop's ways out adds blocks to the loops around it, so the deepest go first.
    let deepest = loops.all.values().map(|data| data.depth).max().unwrap_or(0);
    for depth in (1..=deepest).rev() {
        shape_level(function, depth);
    }
}

/// Sends the edges from `sources` to `target` through one new block.
fn interpose(function: &mut Function, sources: &[Block], target: Block) -> Block {
    let between = function.add_block();
    function[between].end = Terminator::Jump(target);
    for &source in sources {
        function[source].end.map_successors(|next| if next == target { between } else { next });
    }
    for phi in function.phis(target).collect::<Vec<_>>() {
        let (moved, mut kept): (Vec<_>, Vec<_>) =
            function.incoming(phi).partition(|edge| sources.contains(&edge.0));
        let merged = match moved[..] {
            [(_, only)] => only,
            _ => function.add_phi(between, function[phi].ty, moved),
        };
        kept.push((between, merged));
        function.set_incoming(phi, kept);
    }
    between
}

/// An edge to a loop's header or out of the loop, now routed through the new latch.
struct Way {
    source: Block,
    between: Block,
    target: Block,
}

struct Merged {
    latch: Block,
    ways: Vec<Way>,
}

fn shape_level(function: &mut Function, depth: u32) {
    let graph = Graph::returning(function);
    let loops = Loops::new(&graph);
    let mut merged = FxHashMap::default();
    // Where the new blocks stand: a way's block with its source, an exit with what follows it.
    let mut stands_with = FxHashMap::default();
    for (id, data) in loops.all.iter().filter(|(_, data)| data.depth == depth) {
        let ends_iteration = |next: &Block| *next == data.header || !loops.contains(id, *next);
        let edges: Vec<(Block, Block)> = (data.blocks.iter())
            .flat_map(|&from| {
                let targets = graph.successors[from].iter().copied();
                targets.filter(ends_iteration).map(move |next| (from, next))
            })
            .collect();
        match edges[..] {
            [(a, first), (b, second)]
                if a == b && matches!(function[a].end, Terminator::Branch(..)) =>
            {
                let target = if first == data.header { second } else { first };
                stands_with.insert(interpose(function, &[a], target), a);
            }
            _ => {
                let result = merge_ways(function, data.header, &edges);
                stands_with.extend(result.ways.iter().map(|way| (way.between, way.source)));
                merged.insert(id, result);
            }
        }
    }
    if !merged.is_empty() {
        let mut repair = Repair {
            homes: homes(function, &graph.order),
            graph: &graph,
            loops: &loops,
            merged: &merged,
            stands_with: &stands_with,
            carried: FxHashMap::default(),
            spilled: FxHashMap::default(),
        };
        repair.run(function);
    }
}

fn merge_ways(function: &mut Function, header: Block, edges: &[(Block, Block)]) -> Merged {
    let (latch, exit) = (function.add_block(), function.add_block());
    let way = |&(source, target): &(Block, Block)| {
        let between = interpose(function, &[source], target);
        function[between].end = Terminator::Jump(latch);
        Way { source, between, target }
    };
    let ways: Vec<Way> = edges.iter().map(way).collect();
    let mut targets: Vec<Block> = ways.iter().map(|way| way.target).collect();
    targets.sort_unstable();
    targets.dedup();

    for &target in &targets {
        for phi in function.phis(target).collect::<Vec<_>>() {
            let zero = function.zero(function[phi].ty);
            let along = |way: &Way| function.incoming_from(phi, way.between).unwrap_or(zero);
            let through: Vec<_> = ways.iter().map(|way| (way.between, along(way))).collect();
            let is_other = |edge: &(Block, Value)| ways.iter().all(|way| way.between != edge.0);
            let mut kept: Vec<_> = function.incoming(phi).filter(is_other).collect();
            let carried = function.add_phi(latch, function[phi].ty, through);
            kept.push((if target == header { latch } else { exit }, carried));
            function.set_incoming(phi, kept);
        }
    }

    targets.retain(|&target| target != header);
    let mut by_way = |ty: Type, number: &dyn Fn(Block) -> u128| {
        let edges = ways.iter().map(|way| (way.between, function.bits(ty, number(way.target))));
        let edges: Vec<_> = edges.collect();
        function.add_phi(latch, ty, edges)
    };
    let again = by_way(Type::BOOL, &|target| (target == header).into());
    let which = by_way(Type::I32, &|target| targets.binary_search(&target).unwrap_or(0) as u128);
    function[latch].end = Terminator::Branch(again, header, exit);
    function[exit].end = match targets[..] {
        [only] => Terminator::Jump(only),
        _ => Terminator::Switch(which, (0..).zip(targets.clone()).skip(1).collect(), targets[0]),
    };
    Merged { latch, ways }
}

/// A value of a merged loop no longer dominates its uses after the loop. This carries it there.
struct Repair<'a> {
    homes: Homes,
    graph: &'a Graph,
    loops: &'a Loops,
    merged: &'a FxHashMap<Loop, Merged>,
    stands_with: &'a FxHashMap<Block, Block>,
    carried: FxHashMap<Value, Value>,
    spilled: FxHashMap<Value, Variable>,
}

impl Repair<'_> {
    fn run(&mut self, function: &mut Function) {
        let returning = Graph::returning(function);
        for block in Graph::whole(function).order {
            for user in function[block].body.clone() {
                for index in 0..function[user].args.len() {
                    let (at, before) = match &function[user].op {
                        Op::Phi(blocks) => (blocks[index], None),
                        _ => (block, Some(user)),
                    };
                    let value = function[user].args[index];
                    function[user].args[index] =
                        self.reach(function, &returning, value, at, before);
                }
            }
            for index in 0..function[block].end.args().len() {
                let value = function[block].end.args()[index];
                function[block].end.args_mut()[index] =
                    self.reach(function, &returning, value, block, None);
            }
        }
    }

    /// What stands for `value` in block `at`, ahead of the instruction `before` or at the end.
    fn reach(
        &mut self,
        function: &mut Function,
        returning: &Graph,
        value: Value,
        at: Block,
        before: Option<Value>,
    ) -> Value {
        let Some(home) = self.homes[value] else { return value };
        let Some(id) = self.loops.around(home).find(|id| self.merged.contains_key(id)) else {
            return value;
        };
        let merged = &self.merged[&id];
        let place = self.stands_with.get(&at).copied().unwrap_or(at);
        if self.loops.contains(id, place) {
            return value;
        }
        let ty = function[value].ty;
        if returning.contains(at) {
            return *self.carried.entry(value).or_insert_with(|| {
                let zero = function.zero(ty);
                let along = |way: &Way| match self.graph.dominates(home, way.source) {
                    true => (way.between, value),
                    false => (way.between, zero),
                };
                function.add_phi(merged.latch, ty, merged.ways.iter().map(along))
            });
        }
        // A block that only panics may be reached both from the loop and from after it.
        let variable = *self.spilled.entry(value).or_insert_with(|| {
            let variable = function.variables.push(ty);
            let is_phi =
                |later: &&Value| matches!(function[**later].op, Op::Phi(_) | Op::Result(_));
            let body = &function[home].body;
            let after = 1 + body.iter().position(|&other| other == value).expect("at home");
            let position = after + body[after..].iter().take_while(is_phi).count();
            let set = function.create(Op::Set(variable), &[value], Type::VOID);
            function[home].body.insert(position, set);
            variable
        });
        let get = Builder::new(function, at).get(variable);
        let body = &mut function[at].body;
        if let Some(position) = body.iter().position(|&other| Some(other) == before) {
            body[position..].rotate_right(1);
        }
        get
    }
}
