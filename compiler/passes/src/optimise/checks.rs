//! Takes the bounds checks out of a loop, so that it is one block and can be tuned.
//!
//! A copy without any branch runs the iterations that are sure to pass them all. The loop itself
//! then runs what is left, which is usually its last iteration.

use autodiff_ir::flow::{Graph, Homes, Loop, Loops, homes};
use autodiff_ir::induction::{Frame, Scan};
use autodiff_ir::{
    Block, Builder, Function, IntOp, IntPredicate, Op, Remap, Terminator, Type, Value,
};

use super::guards::is_guarded;
use super::lookups::is_lookup;

pub fn hoist(function: &mut Function) -> bool {
    let graph = Graph::returning(function);
    let (loops, homes) = (Loops::new(&graph), homes(function, &graph.order));
    let hoists = |&id: &Loop| {
        is_worth_it(function, &graph, &loops, id)
            && add_unchecked_copy(function, &graph, &loops, &homes, id).is_some()
    };
    loops.all.keys().filter(hoists).count() > 0
}

/// Whether the loop is one straight path with ways out, and has guards or lookups but no other calls.
fn is_worth_it(function: &Function, graph: &Graph, loops: &Loops, id: Loop) -> bool {
    let blocks = &loops.all[id].blocks;
    let values = || function.instructions(blocks);
    let follows = |pair: &[Block]| {
        graph.predecessors[pair[1]][..] == [pair[0]] && function.phis(pair[1]).next().is_none()
    };
    let is_call = |value: Value| match function[value].op {
        Op::Math(math, ..) => !math.is_instruction(),
        ref op => matches!(op, Op::Call(_)) && !is_lookup(function, value),
    };
    blocks.len() > 1
        && graph.predecessors[blocks[0]].len() == 2
        && blocks.windows(2).all(follows)
        && values().any(|value| is_guarded(function, value) || is_lookup(function, value))
        && !values().any(is_call)
}

fn add_unchecked_copy(
    function: &mut Function,
    graph: &Graph,
    loops: &Loops,
    homes: &Homes,
    id: Loop,
) -> Option<()> {
    let blocks = &loops.all[id].blocks;
    let (header, latch) = (blocks[0], blocks[blocks.len() - 1]);
    let before = *graph.predecessors[header].iter().find(|&&from| from != latch)?;
    let test = function.split_edge(before, header);

    let scan =
        Scan { loops, homes, frame: Frame { id, preheader: test, header, latch, exit: header } };
    let mut count = None;
    for &block in blocks {
        if !matches!(function[block].end, Terminator::Jump(_)) {
            let stays = scan.stays(function, block)?;
            let builder = &mut Builder::new(function, test);
            // It may be poison if an earlier branch leaves at once.
            let stays = builder.push(Op::Freeze, &[stays], Type::word());
            count = Some(count.map_or(stays, |count| {
                let is_fewer = builder.compare(IntPredicate::UnsignedLess, stays, count);
                builder.select(is_fewer, stays, count)
            }));
        }
    }
    let count = count?;

    let (body, rest) = (function.add_block(), function.add_block());
    let originals: Vec<Value> = blocks.iter().flat_map(|&it| function[it].body.clone()).collect();
    let mut copies = Remap::default();
    copies.copy(function, &originals, body);
    function.rename_predecessor(body, latch, body);
    for phi in function.phis(header).collect::<Vec<_>>() {
        let (start, next) =
            (function.incoming_from(phi, test)?, function.incoming_from(phi, latch)?);
        let reached =
            function.add_phi(rest, function[phi].ty, [(test, start), (body, copies.get(next))]);
        function.set_incoming(phi, [(rest, reached), (latch, next)]);
    }
    function[rest].end = Terminator::Jump(header);

    let index = function.add_phi(body, Type::word(), []);
    let builder = &mut Builder::new(function, body);
    let (zero, next) = (builder.size(0), builder.int_by(IntOp::Add, index, 1));
    builder.function.set_incoming(index, [(test, zero), (body, next)]);
    let is_done = builder.compare(IntPredicate::Equal, next, count);
    builder.end(Terminator::Branch(is_done, rest, body));
    builder.block = test;
    let is_empty = builder.equals_zero(count);
    builder.end(Terminator::Branch(is_empty, rest, body));
    Some(())
}
