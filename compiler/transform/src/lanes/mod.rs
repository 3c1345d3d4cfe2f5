//! Sends a task's additions to shared adjoints where its lane keeps them.
//!
//! The forward sweep tells the runtime what a task [reads](reach), and which allocations it writes. The
//! reverse sweep asks it how far to *shift* its additions to each. Both name an allocation by an *anchor*: an
//! address in its twin that changes as seldom as possible, so that they ask outside the loops.

mod reach;

use autodiff_ir::flow::{Graph, homes};
use autodiff_ir::{Block, Builder, Callee, Function, Helper, IntOp, Op, Type, Value, Width};
use rustc_hash::FxHashSet;

use self::reach::Read;
use crate::linear::{Linear, Swept};

/// Has the forward sweep announce what the steps will touch, and finds the loads that need a shift.
pub fn announce(swept: &mut Swept) {
    let (function, context) = (&mut swept.function, swept.context);
    let (mut claimed, mut reads, graph) = (Vec::new(), Vec::new(), Graph::returning(function));
    for &block in &graph.order {
        let twin_stored = |linear: &Linear| match linear {
            Linear::Store { to, .. } => Some(to.twin),
            _ => None,
        };
        // What a task writes is no other's business.
        let stored: Vec<Value> =
            swept.steps[block].iter().filter_map(|it| twin_stored(&it.linear)).collect();
        let anchor = |mut twin: Value| loop {
            match (swept.anchors.get(&twin), function.parts(twin)) {
                (None, (Op::Offset(_), &[base, by])) if function.bits_of(by).is_some() => {
                    twin = base
                }
                (found, _) => return found.copied(),
            }
        };
        let mut moves = Vec::new();
        for step in &mut swept.steps[block] {
            match &mut step.linear {
                Linear::Load { result, from, ty } if !stored.contains(&from.twin) => {
                    if let Some(anchor) = anchor(from.twin) {
                        swept.shifted.insert(*result, anchor);
                        reads.push(Read { anchor, block, twin: from.twin, bytes: ty.bytes() });
                    }
                }
                Linear::Store { to, .. } | Linear::Clear { to, .. } => {
                    claimed.extend(anchor(to.twin))
                }
                Linear::Runtime { helper: Helper::MoveAdjoints32, .. } => {
                    moves.push((step, Width::F32))
                }
                Linear::Runtime { helper: Helper::MoveAdjoints64, .. } => {
                    moves.push((step, Width::F64))
                }
                _ => {}
            }
        }
        for (step, width) in moves {
            let Linear::Runtime { helper, args } = &mut step.linear else { continue };
            claimed.push((args[0], width));
            let builder = &mut Builder::new(function, block);
            let (width, start) =
                (builder.size(width.bytes()), builder.reinterpret(args[1], Type::word()));
            let end = builder.int(IntOp::Add, start, args[2]);
            builder.run(Helper::Share, &[context, width, start, end]);
            (*helper, *args) = (Helper::MoveShared, [&[context, width], &args[..]].concat());
        }
    }
    let (homes, mut seen) = (homes(function, &graph.order), FxHashSet::default());
    reach::announce(function, context, &graph, &homes, &reads);
    for (anchor, width) in claimed.into_iter().filter(|&it| seen.insert(it)) {
        after(function, homes[anchor], anchor, |builder| {
            let args = [context, builder.size(width.bytes()), anchor];
            builder.run(Helper::Claim, &args);
        });
    }
}

/// Asks for each shift once, as soon as its anchor is there.
pub fn hoist_shifts(function: &mut Function, blocks: &[Block]) {
    let homes = homes(function, blocks);
    let is_shift = |&value: &Value| matches!(&function[value].op, Op::Call(call) if call.callee == Callee::Runtime(Helper::Shift));
    let calls: Vec<Value> = function.instructions(blocks).filter(is_shift).collect();
    let mut asked = Vec::<(Vec<Value>, Value)>::new();
    for call in calls {
        let args = function[call].args.to_vec();
        let (Some(home), Some(block)) = (homes[args[2]], homes[call]) else { continue };
        let known = asked.iter().find(|it| it.0 == args).map(|it| it.1);
        let shift = known.unwrap_or_else(|| {
            after(function, Some(home), args[2], |builder| builder.ask(Helper::Shift, &args))
        });
        asked.push((args, shift));
        let is_result =
            |&it: &Value| matches!(function.parts(it), (Op::Result(_), &[of]) if of == call);
        let result = function[block].body.iter().copied().find(is_result);
        function[block].body.retain(|&it| it != call && Some(it) != result);
        for &block in blocks {
            function.map_operands(block, |_, it, _| if Some(it) == result { shift } else { it });
        }
    }
}

/// Has `write` add instructions as soon as `value` is there, which stands in `home` unless it is given.
fn after<R>(
    function: &mut Function,
    home: Option<Block>,
    value: Value,
    write: impl FnOnce(&mut Builder) -> R,
) -> R {
    let block = home.unwrap_or(function.entry);
    let body = &function[block].body;
    let start = body.iter().position(|&it| it == value).map_or(0, |at| at + 1);
    let is_bound = |it: &&Value| matches!(function[**it].op, Op::Phi(_) | Op::Result(_));
    let at = start + body[start..].iter().take_while(is_bound).count();
    let rest = function[block].body.split_off(at);
    let result = write(&mut Builder::new(function, block));
    function[block].body.extend(rest);
    result
}
