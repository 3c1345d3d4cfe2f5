//! Skips the mirror of a loop when the adjoints that would enter it are all zero, as they are for
//! every candidate but the best in a search for a minimum.

use autodiff_ir::{
    Block, Builder, FloatPredicate, Function, IntOp, Op, Terminator, Type, Value, Variable,
};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::control::Mirror;
use crate::linear::{Linear, Step};
use crate::polish::any_lane;

/// A loop with more results than this is not worth the test.
const MOST_RESULTS: usize = 4;

pub fn skip_loops(
    function: &mut Function,
    mirror: &Mirror,
    steps: &SecondaryMap<Block, Vec<Step>>,
    tickets: &FxHashMap<Value, Value>,
    variables: &FxHashMap<Value, Variable>,
    tape: Variable,
) {
    let mut uses = FxHashMap::<Value, Vec<Block>>::default();
    for &block in &mirror.graph.order {
        let operands = steps[block].iter().flat_map(|step| step.linear.operands());
        operands.for_each(|operand| uses.entry(operand).or_default().push(block));
    }
    for frame in mirror.frames.values().filter(|frame| mirror.counters[frame.id].is_some()) {
        let blocks = &mirror.loops.all[frame.id].blocks;
        let linears = || blocks.iter().flat_map(|&block| &steps[block]).map(|step| &step.linear);
        // Adjoints also enter through memory and tickets, and what pops must not be skipped.
        let only_spreads = linears().all(|linear| {
            !matches!(
                linear,
                Linear::Store { .. }
                    | Linear::Clear { .. }
                    | Linear::Runtime { .. }
                    | Linear::Call { .. }
            ) && linear.results().iter().all(|result| !tickets.contains_key(result))
        });
        let mut mirrored = blocks.iter().flat_map(|&block| &function[mirror.image(block)].body);
        if !only_spreads || mirrored.any(|&value| function[value].op == Op::Set(tape)) {
            continue;
        }
        let is_used_outside = |result: &Value| {
            uses.get(result)
                .is_some_and(|at| at.iter().any(|&it| !mirror.loops.contains(frame.id, it)))
        };
        let mut seen = FxHashSet::default();
        let results = linears().flat_map(Linear::results).filter(is_used_outside);
        let results: Vec<Value> = results.filter(|&result| seen.insert(result)).collect();
        if results.len() > MOST_RESULTS {
            continue;
        }
        let builder = &mut Builder::new(function, mirror.image(frame.exit));
        let mut is_needed = builder.zero(Type::BOOL);
        for result in results {
            let adjoint = builder.get(variables[&result]);
            let differs = any_lane(builder, FloatPredicate::NOT_EQUAL, adjoint);
            is_needed = builder.int(IntOp::Or, is_needed, differs);
        }
        let (first, after) = (mirror.image(frame.latch), mirror.image(frame.preheader));
        builder.end(Terminator::Branch(is_needed, first, after));
    }
}
