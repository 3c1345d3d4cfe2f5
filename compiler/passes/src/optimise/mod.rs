//! Makes a derived function fit to hand back, and its loops fit to vectorise.
//!
//! Most of this is about *guards*. In the chain rule a zero factor must win over NaN and infinity,
//! so each product needs a test. That is slow, and these passes find where fewer tests will do.

mod bounds;
mod checks;
mod forwarding;
mod guards;
mod lanes;
mod lookups;
mod loop_copy;
mod overlaps;
mod prefetch;
mod promotion;
mod ranges;
mod reductions;
mod seeds;
mod speculation;
mod stencils;
mod versions;
mod windows;

use autodiff_ir::flow::{Graph, Loops, homes};
use autodiff_ir::induction::Scan;
use autodiff_ir::{Block, Flags, Function, Op, Terminator, Value};
use cranelift_entity::EntitySet;

use crate::cleanup::remove_dead;
use crate::{Options, Pass, Pipeline};

/// Code with no more guards than this stays free of branches, so that a caller's loop can vectorise it.
const FEW_PRODUCTS: usize = 12;

/// Returns the values that the function uses.
pub fn run(
    function: &mut Function,
    options: Options,
    is_thunk: bool,
    pipeline: &Pipeline,
) -> EntitySet<Value> {
    let blocks = Graph::whole(function).order;
    remove_dead(function, &blocks, &[]);
    // The sweeps make stack slots where they need them, but the host wants them in the entry.
    let mut stack = Vec::new();
    for &block in &blocks {
        let is_stack = |value: &mut Value| matches!(function.values[*value].op, Op::Stack { .. });
        stack.extend(function.blocks[block].body.extract_if(.., is_stack));
    }
    let entry = function.entry;
    function[entry].body.splice(0..0, stack);
    pipeline.run(Pass::DropGuards, function, |it| guards::drop_needless(it, &blocks));
    if options.reverse {
        pipeline.run(Pass::KeepAdjoints, function, |it| in_each(it, &blocks, forwarding::run));
        remove_dead(function, &blocks, &[]);
    }
    merge_blocks(function);
    pipeline.run(Pass::PromoteVariables, function, promotion::promote_variables);
    remove_dead(function, &Graph::whole(function).order, &[]);
    merge_blocks(function);
    // A product that is zero still has a slope, so an enclosing derivative must see it unguarded.
    if !options.is_nested {
        pipeline.run(Pass::HoistChecks, function, checks::hoist);
        pipeline.run(Pass::HoistLookups, function, |function| {
            let has_fired = lookups::hoist(function);
            // Only now can two addresses of foreign adjoints be seen to be one.
            if has_fired && options.reverse && pipeline.is_on(Pass::KeepAdjoints) {
                let blocks = Graph::whole(function).order;
                in_each(function, &blocks, forwarding::run);
                remove_dead(function, &blocks, &[]);
            }
            has_fired
        });
        let scalar = version_loops(function, options.reverse, pipeline);
        pipeline.show_all(Pass::TestFactors..=Pass::ProveIndependence, &function);
        pipeline
            .run(Pass::OutlineGuards, function, |it| !pipeline.is_optimised && guards::outline(it));
        pipeline.run(Pass::SpeculateNan, function, |it| speculation::speculate(it, &scalar));
        pipeline.run(Pass::WaiveGuards, function, |it| is_thunk && prepare_for_inlining(it));
        guards::expand(function, &Graph::whole(function).order);
        pipeline.show(Pass::ExpandGuards, &function);
        pipeline.run(Pass::SplitWindows, function, |it| options.reverse && windows::keep_apart(it));
        pipeline.run(Pass::FetchAhead, function, prefetch::fetch_ahead);
    }
    remove_dead(function, &Graph::whole(function).order, &[])
}

/// Runs a pass on every block, and says whether it changed any.
fn in_each(on: &mut Function, blocks: &[Block], pass: fn(&mut Function, Block) -> bool) -> bool {
    blocks.iter().fold(false, |changed, &block| pass(on, block) | changed)
}

/// Only a small thunk without loops is inlined, where its seeds may be constants.
fn prepare_for_inlining(function: &mut Function) -> bool {
    let graph = Graph::returning(function);
    guards::count(function, &graph.order) <= FEW_PRODUCTS
        && Loops::new(&graph).all.is_empty()
        && in_each(function, &graph.order, seeds::waive_guards)
}

/// Appends each block to its predecessor, if that always goes there and nothing else does.
fn merge_blocks(function: &mut Function) {
    let graph = Graph::whole(function);
    for &block in &graph.order {
        while let Terminator::Jump(next) = function[block].end
            && graph.predecessors[next].len() == 1
            && function.phis(next).next().is_none()
        {
            let moved = std::mem::take(&mut function[next]);

            function[block].body.extend(moved.body);
            function.hand_over(moved.end, next, block);
        }
    }
}

/// Returns the blocks that will not be vectorised, and have guards enough to be worth a branch.
fn version_loops(function: &mut Function, is_reverse: bool, pipeline: &Pipeline) -> Vec<Block> {
    let graph = Graph::returning(function);
    let (loops, homes) = (Loops::new(&graph), homes(function, &graph.order));
    let mut leaves = EntitySet::new();
    for block in Graph::whole(function).order {
        leaves.extend(function.operands(block).filter(|&operand| homes[operand] != Some(block)));
    }
    let mut scalar = Vec::new();
    for &block in &graph.order {
        let Some(id) = loops.innermost(block) else {
            scalar.extend((guards::count(function, &[block]) > FEW_PRODUCTS).then_some(block));
            continue;
        };
        let Some(frame) = versions::frame(function, &graph, &loops, id) else {
            scalar.push(block);
            continue;
        };
        let scan = Scan { loops: &loops, homes: &homes, frame };
        let is_vector = could_vectorise(function, &scan);
        function[block].is_unrolled =
            lanes::is_unrolled(function, &scan) && pipeline.fires(Pass::KeepLanes);
        let bodies = versions::specialise(function, scan, &leaves, is_vector, is_reverse, pipeline);
        scalar.extend(bodies.into_iter().filter(|_| !is_vector));
    }
    scalar
}

/// Whether a loop has nothing that is known to stop the vectoriser: a call, a scattered store, or a
/// float carried round it that must be rounded in order.
fn could_vectorise(function: &Function, scan: &Scan) -> bool {
    let block = scan.frame.header;
    let carried: Vec<Value> =
        function.phis(block).filter(|&it| function[it].ty.width().is_some()).collect();
    function[block].body.iter().all(|&value| match function[value].op {
        Op::Call(_) | Op::Copy { .. } | Op::Fill(_) => false,
        Op::Store(_) => moves_evenly(function, scan, function[value].args[0]),
        Op::Math(math, flags, _) => {
            math.is_instruction()
                && (flags.has(Flags::RELAXED)
                    || function[value].args.iter().all(|it| !carried.contains(it)))
        }
        _ => function[value].ty.lanes.is_none(),
    })
}

fn moves_evenly(function: &Function, scan: &Scan, address: Value) -> bool {
    match function.parts(address) {
        // The optimiser makes a copy of the loop for memory that has no twin.
        (Op::Select, &[is_constant, _, twin]) if scan.is_invariant(is_constant) => {
            moves_evenly(function, scan, twin)
        }
        _ => scan.progression(function, address).is_some(),
    }
}
