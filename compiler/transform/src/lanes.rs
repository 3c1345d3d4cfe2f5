//! Sends a task's additions to shared adjoints where its lane keeps them.
//!
//! The forward sweep tells the runtime which allocations a task reads and writes. The reverse sweep
//! asks it how far to *shift* its additions to each. Both name an allocation by an *anchor*: an address
//! in its twin that changes as seldom as possible, so that they ask outside the loops.

use autodiff_ir::flow::{Graph, homes};
use autodiff_ir::{Block, Builder, Callee, Function, Helper, Op, Value, Width};
use rustc_hash::FxHashSet;

use crate::linear::{Linear, Swept};

/// Has the forward sweep announce what the steps will touch, and finds the loads that need a shift.
pub fn announce(swept: &mut Swept) {
    let (function, context) = (&mut swept.function, swept.context);
    let (mut told, blocks) = (Vec::new(), Graph::returning(function).order);
    for &block in &blocks {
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
                Linear::Load { result, from, .. } if !stored.contains(&from.twin) => {
                    swept.shifted.extend(anchor(from.twin).map(|it| (*result, it)));
                    told.extend(anchor(from.twin).map(|it| (Helper::Share, it)));
                }
                Linear::Store { to, .. } | Linear::Clear { to, .. } => {
                    told.extend(anchor(to.twin).map(|it| (Helper::Claim, it)));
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
            told.extend([(Helper::Claim, (args[0], width)), (Helper::Share, (args[1], width))]);
            let width = Builder::new(function, block).size(width.bytes());
            (*helper, *args) = (Helper::MoveShared, [&[context, width], &args[..]].concat());
        }
    }
    let (homes, mut seen) = (homes(function, &blocks), FxHashSet::default());
    for (helper, (anchor, width)) in told.into_iter().filter(|&it| seen.insert(it)) {
        after(function, homes[anchor], anchor, |builder| {
            let args = [context, builder.size(width.bytes()), anchor];
            builder.run(helper, &args);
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
