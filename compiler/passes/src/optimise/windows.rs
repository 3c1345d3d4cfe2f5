//! Keeps apart the stores of a stencil that is still a scatter.
//!
//! LLVM would add to `d[j - 1]` and `d[j]` with one vector. The next iteration's vector lies half over
//! that one, and the processor cannot serve such a load from its pending stores, so it stalls. A
//! volatile store is one that LLVM joins with no other.

use std::collections::BTreeMap;

use autodiff_ir::flow::{Graph, Loops, homes};
use autodiff_ir::induction::{Frame, Scan};
use autodiff_ir::{Function, Op, Value, class};

use super::lanes::twin;

pub fn keep_apart(function: &mut Function) -> bool {
    let graph = Graph::returning(function);
    let (loops, homes) = (Loops::new(&graph), homes(function, &graph.order));
    let mut windows = BTreeMap::<_, Vec<(i64, Value)>>::new();
    for &block in &graph.order {
        let frame = loops.innermost(block).and_then(|id| Frame::find(&graph, &loops, id));
        let Some(frame) = frame else { continue };
        let scan = Scan { loops: &loops, homes: &homes, frame };
        for &store in &function[block].body {
            if let (Op::Store(access), &[address, value]) = function.parts(store)
                && access.class.is_some_and(class::is_shadow)
                && let Some((mut first, step)) = scan.progression(function, twin(function, address))
                && function[value].ty.lanes.is_none()
                && function[value].ty.bytes() == step.unsigned_abs()
            {
                let offset = first.0.remove(&None).unwrap_or(0);
                windows.entry((block, first, step)).or_default().push((offset, store));
            }
        }
    }
    let mut has_fired = false;
    for ((.., step), stores) in windows {
        let has_neighbour =
            |at: i64| stores.iter().any(|it| it.0.abs_diff(at) == step.unsigned_abs());
        for &(_, store) in stores.iter().filter(|it| has_neighbour(it.0)) {
            if let Op::Store(access) = &mut function.values[store].op {
                access.volatile = true;
                has_fired = true;
            }
        }
    }
    has_fired
}
