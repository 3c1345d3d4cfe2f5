//! Keeps a caught panic from leading back to a return.
//!
//! The derivative is lost by then, but the program's values are whole. So the handler goes on in a
//! copy of the rest of the function, which drops them and is refused where it would return.

use autodiff_ir::flow::{Graph, homes};
use autodiff_ir::{Block, Builder, Effect, Function, Op, Terminator, Value, Variable};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

#[derive(Clone, Default)]
pub struct Catches {
    /// The blocks where the handling of a caught panic ends, each with the panic's landing.
    pub handled: Vec<(Block, Value)>,
    /// The blocks that would have returned after that.
    pub stops: Vec<Block>,
}

pub fn cut(function: &mut Function) -> Catches {
    let graph = Graph::whole(function);
    let is_exit = |block: &Block| matches!(function[*block].end, Terminator::Return(_));
    let returns = graph.leading_to(graph.order.iter().copied().filter(is_exit));
    let normal = Graph::new(function.entry, |block| function[block].end.successors());
    let mut catches = Catches::default();
    let mut rejoins = Vec::new();
    let mut landings = SecondaryMap::<Block, Option<Value>>::new();
    for &block in
        graph.order.iter().filter(|&&block| returns.contains(block) && !normal.contains(block))
    {
        let lands = |value: &Value| {
            matches!(function[*value].op, Op::Opaque { effect: Effect::Landing, .. })
        };
        let own = function[block].body.iter().copied().find(lands);
        landings[block] =
            own.or_else(|| graph.predecessors[block].iter().find_map(|&it| landings[it]));
        let Some(landing) = landings[block] else { continue };
        if is_exit(&block) {
            catches.handled.push((block, landing));
            catches.stops.push(block);
        }
        let targets = function[block].end.successors().into_iter();
        let targets = targets.filter(|&next| normal.contains(next) && returns.contains(next));
        rejoins.extend(targets.map(|next| (block, next, landing)));
    }

    let after = graph.reach(rejoins.iter().map(|&(_, next, _)| next));
    let blocks: Vec<Block> = graph.order.iter().copied().filter(|&it| after.contains(it)).collect();
    let rest = Rest::copy(function, &blocks);
    let copies = blocks.iter().map(|block| rest.copies[block]);
    catches.stops.extend(copies.filter(|&it| matches!(function[it].end, Terminator::Return(_))));
    for (block, next, landing) in rejoins {
        let between = function.add_block();
        let mut builder = Builder::new(function, between);
        for (variable, value) in rest.passed(builder.function, block, next) {
            builder.set(variable, value);
        }
        builder.end(Terminator::Jump(rest.copies[&next]));
        function[block].end.map_successors(|it| if it == next { between } else { it });
        catches.handled.push((between, landing));
    }
    for &block in &catches.stops {
        function[block].end = Terminator::Unreachable;
    }
    catches
}

/// A copy of some blocks that may be entered at any of them, so values cross blocks in variables.
struct Rest {
    copies: FxHashMap<Block, Block>,
    /// Holds a value that another block reads. The original sets it too.
    kept: FxHashMap<Value, Variable>,
    /// Holds what a phi's predecessor passes to it.
    arriving: FxHashMap<Value, Variable>,
}

impl Rest {
    /// No edge may lead out of `blocks`.
    fn copy(function: &mut Function, blocks: &[Block]) -> Rest {
        let shared = read_elsewhere(function, blocks);
        let phis: Vec<Value> = blocks.iter().flat_map(|&block| function.phis(block)).collect();
        let copies = blocks.iter().map(|&block| (block, function.add_block())).collect();
        let mut with_variable = |it: Value| (it, function.variables.push(function.values[it].ty));
        let rest = Rest {
            copies,
            kept: shared.iter().map(&mut with_variable).collect(),
            arriving: phis.into_iter().map(with_variable).collect(),
        };
        for &block in blocks {
            let local = rest.copy_block(function, block);
            let kept = local.iter().filter_map(|(old, &new)| Some((new, *rest.kept.get(old)?)));
            keep(function, rest.copies[&block], &kept.collect());
            keep(function, block, &rest.kept);
        }
        rest
    }

    /// What the edge from `block` passes to the phis of `next`.
    fn passed(&self, function: &Function, block: Block, next: Block) -> Vec<(Variable, Value)> {
        let along = |phi| Some((self.arriving[&phi], function.incoming_from(phi, block)?));
        function.phis(next).filter_map(along).collect()
    }

    /// Returns the copy of each of the block's instructions.
    fn copy_block(&self, function: &mut Function, block: Block) -> FxHashMap<Value, Value> {
        let original = function[block].clone();
        let mut builder = Builder::new(function, self.copies[&block]);
        let mut local = FxHashMap::default();
        let read = |builder: &mut Builder, local: &FxHashMap<Value, Value>, value: Value| {
            let is_kept = || self.kept.get(&value).map(|&variable| builder.get(variable));
            local.get(&value).copied().or_else(is_kept).unwrap_or(value)
        };
        for value in original.body {
            let mut instruction = builder.function[value].clone();
            if let Some(&variable) = self.arriving.get(&value) {
                instruction.op = Op::Get(variable);
                instruction.args.clear();
            }
            if let Op::Call(call) = &mut instruction.op {
                call.unwind = call.unwind.map(|landing| self.copies[&landing]);
            }
            instruction.args.iter_mut().for_each(|it| *it = read(&mut builder, &local, *it));
            let copy = builder.function.values.push(instruction);
            builder.place(copy);
            local.insert(value, copy);
        }
        let mut end = original.end;
        for next in end.successors() {
            for (variable, value) in self.passed(builder.function, block, next) {
                let value = read(&mut builder, &local, value);
                builder.set(variable, value);
            }
        }
        end.args_mut().iter_mut().for_each(|it| *it = read(&mut builder, &local, *it));
        end.map_successors(|next| self.copies[&next]);
        builder.end(end);
        local
    }
}

/// The values of `blocks` that are read in one of them other than their own.
fn read_elsewhere(function: &Function, blocks: &[Block]) -> EntitySet<Value> {
    let homes = homes(function, blocks);
    let mut shared = EntitySet::new();
    let mut note = |(block, value): (Block, Value)| {
        if homes[value].is_some_and(|home| home != block) {
            shared.insert(value);
        }
    };
    for &block in blocks {
        for &user in &function[block].body {
            match function[user].op {
                Op::Phi(_) => function.incoming(user).for_each(&mut note),
                _ => function[user].args.iter().for_each(|&value| note((block, value))),
            }
        }
        function[block].end.args().iter().for_each(|&value| note((block, value)));
    }
    shared
}

/// Sets each value's variable before anything that can panic.
fn keep(function: &mut Function, block: Block, variables: &FxHashMap<Value, Variable>) {
    let body = std::mem::take(&mut function[block].body);
    let mut builder = Builder::new(function, block);
    let mut pending = Vec::new();
    for value in body {
        if !matches!(builder.function[value].op, Op::Phi(_) | Op::Result(_)) {
            pending.drain(..).for_each(|(variable, value)| builder.set(variable, value));
        }
        builder.place(value);
        pending.extend(variables.get(&value).map(|&variable| (variable, value)));
    }
    pending.into_iter().for_each(|(variable, value)| builder.set(variable, value));
}
