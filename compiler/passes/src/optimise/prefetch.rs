//! Fetches ahead the shadows of a wide batch.
//!
//! There each iteration moves on by a whole cache line, and the processor's own prefetcher falls behind
//! once the arrays are in no cache.

use autodiff_ir::flow::{Graph, Loops, homes};
use autodiff_ir::induction::{Frame, Scan};
use autodiff_ir::{Builder, Function, Helper, Op, class};
use rustc_hash::FxHashSet;

use super::lanes::twin;

const LINE: u64 = 64;
/// So many iterations take about as long as memory does to answer.
const AHEAD: i64 = 32;

pub fn fetch_ahead(function: &mut Function) -> bool {
    let graph = Graph::returning(function);
    let (loops, homes) = (Loops::new(&graph), homes(function, &graph.order));
    let mut streams = FxHashSet::default();
    for &block in &graph.order {
        let frame = loops.innermost(block).and_then(|id| Frame::find(&graph, &loops, id));
        let Some(frame) = frame else { continue };
        let scan = Scan { loops: &loops, homes: &homes, frame };
        Builder::rebuild(function, block, |builder, value| {
            let function = &*builder.function;
            let (access, address, moved) = match function.parts(value) {
                (Op::Load(access), &[address]) => (access, address, value),
                (Op::Store(access), &[address, stored]) => (access, address, stored),
                _ => return builder.place(value),
            };
            if access.class.is_some_and(class::is_shadow)
                && function[moved].ty.bytes() >= LINE
                && let Some((mut first, step)) = scan.progression(function, twin(function, address))
                && step.unsigned_abs() == LINE
            {
                // Neighbours share what is fetched.
                first.0.remove(&None);
                if streams.insert((scan.frame.header, first)) {
                    let ahead = builder.offset_by(address, AHEAD * step);
                    let bytes = builder.size(LINE);
                    builder.run(Helper::Prefetch, &[ahead, bytes]);
                }
            }
            builder.place(value);
        });
    }
    !streams.is_empty()
}
