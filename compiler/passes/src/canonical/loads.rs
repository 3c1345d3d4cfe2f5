//! Turns a load from a choice of addresses back into a choice of loads.
//!
//! LLVM merges the loads of two branches, and so makes one pointer lead to a local variable and to other
//! memory. Both would then need the same kind of shadow, and a replica cannot hold pieces of floats.

use autodiff_ir::flow::Graph;
use autodiff_ir::{Block, Builder, Function, Op, Value};
use cranelift_entity::SecondaryMap;

pub fn split(function: &mut Function) {
    let graph = Graph::whole(function);
    let mut uses = SecondaryMap::<Value, u32>::new();
    graph.order.iter().flat_map(|&it| function.operands(it)).for_each(|it| uses[it] += 1);
    for &block in &graph.order {
        let is_merge = graph.predecessors[block].iter().all(|&it| !graph.dominates(block, it));
        let body = function[block].body.iter().copied();
        let leading = Vec::from_iter(body.take_while(|&it| !function[it].op.has_effect()));
        for load in leading.into_iter().filter(|_| is_merge) {
            let (Op::Load(_), &[phi]) = function.parts(load) else { continue };
            let is_choice = uses[phi] == 1 && function.phis(block).any(|it| it == phi);
            if is_choice && function[phi].args.iter().any(|&it| is_local(function, it)) {
                hoist(function, block, load, phi);
            }
        }
    }
}

fn is_local(function: &Function, pointer: Value) -> bool {
    match function.parts(pointer) {
        (Op::Offset(_), &[base, by]) => function.bits_of(by).is_some() && is_local(function, base),
        (op, _) => matches!(op, Op::Stack { .. }),
    }
}

fn hoist(function: &mut Function, block: Block, load: Value, phi: Value) {
    let original = function[load].clone();
    let edges = Vec::from_iter(function.incoming(phi)).into_iter().map(|(from, pointer)| {
        let is_only_way = function[from].end.successors().len() == 1;
        let from = if is_only_way { from } else { function.split_edge(from, block) };
        let mut builder = Builder { function, block: from, location: original.location };
        (from, builder.push(original.op.clone(), &[pointer], original.ty))
    });
    let edges = Vec::from_iter(edges);
    function.set_incoming(load, edges);
    function[block].body.retain(|&it| it != phi && it != load);
    function[block].body.insert(0, load);
}
