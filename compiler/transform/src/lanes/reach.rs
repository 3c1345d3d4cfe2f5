//! Has a task's forward sweep find the lowest and the highest address that it reads in each twin.
//!
//! Two variables follow them for as long as the anchor stays the same, and are then handed to the
//! runtime. A counted loop that steps evenly notes both of its ends beforehand, and nothing as it runs.

use std::collections::BTreeMap;

use autodiff_ir::flow::{Graph, Homes, Loop, Loops};
use autodiff_ir::induction::{Frame, Scan};
use autodiff_ir::{
    Affine, Block, Builder, Function, Helper, IntOp, IntPredicate, Terminator, Type, Value,
    Variable,
};
use rustc_hash::FxHashMap;

use crate::linear::Anchor;

/// A load whose transpose adds to `bytes` at `twin`.
pub struct Read {
    pub anchor: Anchor,
    pub block: Block,
    pub twin: Value,
    pub bytes: u64,
}

/// Addresses that move together, without their constant offsets.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    /// Where it is noted.
    block: Block,
    first: Affine,
    /// For a whole loop: the bytes from one iteration to the next, and how often it goes round again.
    stride: Option<(i64, Value)>,
}

/// The lowest offset that is read in each run, and the end of the highest.
type Runs = BTreeMap<Run, (i64, i64)>;

pub fn announce(
    function: &mut Function,
    context: Value,
    graph: &Graph,
    homes: &Homes,
    reads: &[Read],
) {
    let returns = |&it: &Block| matches!(function[it].end, Terminator::Return(_));
    let Some(exit) = graph.order.iter().copied().find(returns) else { return };
    let (loops, mut counts) = (Loops::new(graph), FxHashMap::<Loop, Option<Value>>::default());
    // By the block that hands them over, the anchor and the width.
    let mut all = BTreeMap::<(Block, Value, u64), Runs>::new();
    for &Read { anchor: (anchor, width), block, twin, bytes } in reads {
        let moves_anchor = |id: &Loop| homes[anchor].is_some_and(|it| loops.contains(*id, it));
        let scope = loops.around(block).find(moves_anchor);
        let whole_loop = |id: Loop| {
            let scan = Scan { loops: &loops, homes, frame: Frame::new(graph, &loops, id) };
            // An address that no iteration reads could lie anywhere.
            let (first, step) = graph
                .dominates(block, scan.frame.latch)
                .then(|| scan.progression(function, twin))??;
            let repeats = (*counts.entry(id).or_insert_with(|| scan.repeats(function)))?;
            Some(Run { block: scan.frame.preheader, first, stride: Some((step, repeats)) })
        };
        let hoisted = loops.innermost(block).filter(|&it| Some(it) != scope).and_then(whole_loop);
        let mut run = hoisted.unwrap_or_else(|| Run {
            block,
            first: Affine::of(function, twin),
            stride: None,
        });
        let offset = run.first.0.get(&None).copied().filter(|it| it.unsigned_abs() < 1 << 24);
        let (low, high) = (offset.unwrap_or(0), offset.unwrap_or(0) + bytes as i64);
        run.first = run.first.plus(&Affine::term(None, low), -1);
        let last = scope.map_or(exit, |id| Frame::new(graph, &loops, id).latch);
        let known = all.entry((last, anchor, width.bytes())).or_default().entry(run);
        known.and_modify(|it| *it = (it.0.min(low), it.1.max(high))).or_insert((low, high));
    }
    for ((last, _, width), runs) in all {
        // The lowest is kept negated, so that both only grow from zero.
        let bounds = [(); 2].map(|()| function.variables.push(Type::word()));
        for (run, offsets) in runs {
            note(&mut Builder::new(function, run.block), &run, offsets, bounds);
        }
        let builder = &mut Builder::new(function, last);
        let ([negated, end], zero) = (bounds.map(|it| builder.get(it)), builder.size(0));
        let args = [context, builder.size(width), builder.int(IntOp::Sub, zero, negated), end];
        builder.run(Helper::Share, &args);
        bounds.into_iter().for_each(|it| builder.set(it, zero));
    }
}

fn note(builder: &mut Builder, run: &Run, (low, high): (i64, i64), bounds: [Variable; 2]) {
    let (first, zero) = (run.first.build(builder), builder.size(0));
    let (step, repeats) = run.stride.unwrap_or((0, zero));
    let [start, end] = [(step.min(0), low), (step.max(0), high)].map(|(step, offset)| {
        let distance = builder.int_by(IntOp::Mul, repeats, step);
        let address = builder.int(IntOp::Add, first, distance);
        builder.int_by(IntOp::Add, address, offset)
    });
    for (bound, new) in bounds.into_iter().zip([builder.int(IntOp::Sub, zero, start), end]) {
        let old = builder.get(bound);
        let grows = builder.compare(IntPredicate::UnsignedGreater, new, old);
        let larger = builder.select(grows, new, old);
        builder.set(bound, larger);
    }
}
