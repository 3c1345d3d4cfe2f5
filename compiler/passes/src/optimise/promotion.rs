//! Turns variables into SSA values, and folds the zeros that they start with.
//!
//! The adjoint of a sum is handed from iteration to iteration through variables. Only afterwards
//! does it show that the loop never changes it.

use autodiff_ir::flow::{Graph, homes};
use autodiff_ir::{Block, Builder, Flags, Function, Math, Op, Value, Variable, variables};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::cleanup::{only_source, resolve, substitute};

pub fn promote_variables(function: &mut Function) -> bool {
    let (whole, graph) = (Graph::whole(function), Graph::returning(function));
    // Blocks where panics land can have no phis.
    let mut stays = EntitySet::new();
    for &block in whole.order.iter().filter(|&&block| !graph.contains(block)) {
        stays.extend(function[block].body.iter().filter_map(|&it| variable_of(function, it)));
    }
    let mut promotion = Promotion {
        graph: &graph,
        on_entry: FxHashMap::default(),
        on_exit: FxHashMap::default(),
        open_phis: Vec::new(),
        phis: SecondaryMap::new(),
    };
    for (block, started) in variables::starts(function, &graph).iter() {
        for &variable in started {
            promotion
                .on_entry
                .insert((variable, block), function.zero(function.variables[variable]));
        }
    }
    let (mut same, mut unanswered) = (FxHashMap::default(), Vec::new());
    for &block in &graph.order {
        let mut body = std::mem::take(&mut function[block].body);
        body.retain(|&value| {
            let Some(variable) = variable_of(function, value).filter(|&it| !stays.contains(it))
            else {
                return true;
            };
            match (function[value].args.first(), promotion.on_exit.get(&(variable, block))) {
                (Some(&new), _) => _ = promotion.on_exit.insert((variable, block), new),
                (None, Some(&known)) => _ = same.insert(value, known),
                (None, None) => unanswered.push((value, variable, block)),
            }
            false
        });
        function[block].body = body;
    }
    for (get, variable, block) in unanswered {
        same.insert(get, promotion.entering(function, variable, block));
    }
    promotion.close_phis(function);
    fold(function, &graph, &mut same);
    substitute(function, &whole.order, &same);
    !same.is_empty()
}

fn variable_of(function: &Function, value: Value) -> Option<Variable> {
    match function[value].op {
        Op::Get(variable) | Op::Set(variable) => Some(variable),
        _ => None,
    }
}

struct Promotion<'a> {
    graph: &'a Graph,
    on_entry: FxHashMap<(Variable, Block), Value>,
    /// Only for the blocks that set the variable.
    on_exit: FxHashMap<(Variable, Block), Value>,
    open_phis: Vec<(Value, Variable, Block)>,
    phis: SecondaryMap<Block, Vec<Value>>,
}

impl Promotion<'_> {
    fn entering(&mut self, function: &mut Function, variable: Variable, mut block: Block) -> Value {
        loop {
            if let Some(&known) = self.on_entry.get(&(variable, block)) {
                return known;
            }
            let &[only] = &self.graph.predecessors[block][..] else { break };
            if let Some(&set) = self.on_exit.get(&(variable, only)) {
                return set;
            }
            block = only;
        }
        let phi = function.create(Op::Phi(Vec::new()), &[], function.variables[variable]);
        self.on_entry.insert((variable, block), phi);
        self.open_phis.push((phi, variable, block));
        self.phis[block].push(phi);
        phi
    }

    fn close_phis(mut self, function: &mut Function) {
        while let Some((phi, variable, block)) = self.open_phis.pop() {
            let mut edges = Vec::new();
            for &from in &self.graph.predecessors[block] {
                let set = self.on_exit.get(&(variable, from)).copied();
                edges.push((from, set.unwrap_or_else(|| self.entering(function, variable, from))));
            }
            function.set_incoming(phi, edges);
        }
        for (block, phis) in self.phis.iter() {
            function[block].body.splice(0..0, phis.iter().copied());
        }
    }
}

/// Adds to `same` the phis with one source, and the derivative sums that add nothing.
fn fold(function: &mut Function, graph: &Graph, same: &mut FxHashMap<Value, Value>) {
    let blocks = &graph.order;
    let mut homes = homes(function, blocks);
    let mut left: Vec<Value> = function.instructions(blocks).collect();
    left.retain(|&it| {
        matches!(function[it].op, Op::Phi(_) | Op::Math(Math::Add, Flags::RELAXED, _))
    });
    let mut known = usize::MAX;
    while std::mem::replace(&mut known, same.len()) != same.len() {
        for value in std::mem::take(&mut left) {
            let simpler = match function.parts(value) {
                (Op::Math(..), &[a, b]) => {
                    let [a, b] = [a, b].map(|it| resolve(same, it));
                    free_sum(function, a, b).or_else(|| {
                        let home = homes[a].filter(|_| homes[a] == homes[b])?;
                        let edges = free_sums(function, graph, same, home, [a, b])?;
                        let phi = function.add_phi(home, function[value].ty, edges);
                        homes[phi] = Some(home);
                        left.push(phi);
                        Some(phi)
                    })
                }
                _ => only_source(function, same, value),
            };
            match simpler {
                Some(simpler) => _ = same.insert(value, simpler),
                None => left.push(value),
            }
        }
    }
}

/// The sum of two values, if one is zero.
fn free_sum(function: &Function, a: Value, b: Value) -> Option<Value> {
    [(a, b), (b, a)].into_iter().find(|it| function.bits_of(it.1) == Some(0)).map(|it| it.0)
}

/// The sum of two phis of `home` on each edge, if one is zero on each. It may take an addition on the
/// way into a loop.
fn free_sums(
    function: &mut Function,
    graph: &Graph,
    same: &FxHashMap<Value, Value>,
    home: Block,
    [a, b]: [Value; 2],
) -> Option<Vec<(Block, Value)>> {
    let terms = |(from, first)| {
        let terms = [first, function.incoming_from(b, from)?].map(|it| resolve(same, it));
        Some((from, free_sum(function, terms[0], terms[1]).ok_or(terms)))
    };
    let edges: Vec<_> = function.incoming(a).map(terms).collect::<Option<_>>()?;
    let is_loop = edges.iter().any(|edge| graph.dominates(home, edge.0));
    let enters = |from: Block| is_loop && !graph.dominates(home, from);
    if edges.is_empty() || !edges.iter().all(|edge| edge.1.is_ok() || enters(edge.0)) {
        return None;
    }
    let sum = |(from, free): (Block, Result<Value, [Value; 2]>)| {
        (from, free.unwrap_or_else(|terms| Builder::new(function, from).relaxed(Math::Add, &terms)))
    };
    Some(edges.into_iter().map(sum).collect())
}
