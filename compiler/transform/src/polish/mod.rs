//! Makes a derived function fit to hand back, and its loops fit to vectorise.

mod bounds;
mod forwarding;
mod guards;
mod optimism;
mod overlaps;
mod reductions;
mod streams;
mod versions;

use autodiff_ir::flow::{Graph, Loops, homes};
use autodiff_ir::{
    Block, Builder, Flags, FloatPredicate, Function, IntPredicate, Op, Terminator, Type, Value,
};
use cranelift_entity::EntitySet;

use crate::clean::remove_dead;
use crate::{Mode, Request};

/// Returns the values that the function uses.
pub fn polish(function: &mut Function, request: &Request) -> EntitySet<Value> {
    let (is_nested, is_reverse) = (request.is_nested, request.mode == Mode::Reverse);
    let blocks = Graph::whole(function).order;
    remove_dead(function, &blocks, &[]);
    let mut stack = Vec::new();
    for &block in &blocks {
        let is_stack = |value: &mut Value| matches!(function.values[*value].op, Op::Stack { .. });
        stack.extend(function.blocks[block].body.extract_if(.., is_stack));
    }
    let entry = function.entry;
    function[entry].body.splice(0..0, stack);
    guards::drop_needless(function, &blocks);
    if !is_nested {
        if is_reverse {
            blocks.iter().for_each(|&block| forwarding::keep_adjoints_in_place(function, block));
            remove_dead(function, &blocks, &[]);
        }
        merge_blocks(function);
        speed_up_loops(function);
    }
    let blocks = Graph::whole(function).order;
    guards::expand(function, &blocks, is_nested);
    remove_dead(function, &blocks, &[])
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
            moved
                .end
                .successors()
                .into_iter()
                .for_each(|it| function.rename_predecessor(it, next, block));
            function[block].body.extend(moved.body);
            function[block].end = moved.end;
        }
    }
}

fn speed_up_loops(function: &mut Function) {
    let graph = Graph::returning(function);
    let (loops, homes) = (Loops::new(&graph), homes(function, &graph.order));
    let mut is_vector = EntitySet::new();
    for (id, data) in loops.all.iter() {
        let is_innermost = data.blocks.iter().all(|&block| loops.innermost(block) == Some(id));
        if is_innermost && could_vectorise(function, data.header, &data.blocks) {
            is_vector.insert(id);
            if let [_] = data.blocks[..] {
                versions::specialise(function, &graph, &loops, &homes, id);
            }
        }
    }
    let is_scalar =
        |block: &Block| loops.innermost(*block).is_some_and(|id| !is_vector.contains(id));
    let scalar: Vec<Block> = graph.order.iter().copied().filter(is_scalar).collect();
    optimism::speculate(function, &scalar);
}

/// Whether a loop has nothing that is known to stop the vectoriser: a call, or a float carried
/// round it that must be rounded in order.
fn could_vectorise(function: &Function, header: Block, blocks: &[Block]) -> bool {
    let carried: Vec<Value> =
        function.phis(header).filter(|&it| function[it].ty.width().is_some()).collect();
    blocks.iter().flat_map(|&block| &function[block].body).all(|&value| match function[value].op {
        Op::Call(_) | Op::Copy { .. } | Op::Fill(_) => false,
        Op::Math(math, flags, _) => {
            math.is_instruction()
                && (flags.has(Flags::RELAXED)
                    || function[value].args.iter().all(|it| !carried.contains(it)))
        }
        _ => function[value].ty.lanes.is_none(),
    })
}

/// Whether any lane of a float compares with zero as `predicate` says.
pub fn any_lane(builder: &mut Builder, predicate: FloatPredicate, floats: Value) -> Value {
    let ty = builder.ty(floats);
    let zero = builder.zero(ty);
    let lanes = builder.compare_floats(predicate, floats, zero);
    if ty.lanes.is_none() {
        return lanes;
    }
    let mask = Type::int(ty.lane_count() as u16);
    let (lanes, none) = (builder.reinterpret(lanes, mask), builder.zero(mask));
    builder.compare(IntPredicate::NotEqual, lanes, none)
}
