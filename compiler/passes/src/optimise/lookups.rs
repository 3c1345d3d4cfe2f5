//! Finds the shadows of foreign memory once before a loop, so that its body has plain loads and stores.
//!
//! The loop is one block of known length, so it touches every address that is asked for. The runtime
//! may move shadows when it is asked for others. So the loop must call nothing else, and each run is
//! asked for once before any answer is kept.

use std::collections::BTreeMap;

use autodiff_ir::flow::{Graph, Loop, Loops, homes};
use autodiff_ir::induction::{Frame, Scan};
use autodiff_ir::{Affine, Block, Builder, Callee, Function, Helper, IntOp, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::versions;
use crate::cleanup::substitute;

/// The calls whose addresses move together, each with its offset from the others and its bytes.
type Run = Vec<(Value, i64, i64)>;

pub fn hoist(function: &mut Function) -> bool {
    let graph = Graph::returning(function);
    if !function.instructions(&graph.order).any(|it| is_lookup(function, it)) {
        return false;
    }
    let (loops, homes) = (Loops::new(&graph), homes(function, &graph.order));
    let mut found = FxHashMap::default();
    let mut hoist_from = |id: Loop| {
        let frame = versions::frame(function, &graph, &loops, id)?;
        let runs = runs(function, &Scan { loops: &loops, homes: &homes, frame })?;
        let frame =
            Frame { preheader: function.split_edge(frame.preheader, frame.header), ..frame };
        let repeats = Scan { loops: &loops, homes: &homes, frame }.repeats(function)?;
        replace(function, frame, &runs, repeats, &mut found);
        Some(())
    };
    loops.all.keys().for_each(|id| _ = hoist_from(id));
    substitute(function, &Graph::whole(function).order, &found);
    !found.is_empty()
}

pub fn is_lookup(function: &Function, value: Value) -> bool {
    matches!(&function[value].op, Op::Call(it) if it.callee == Callee::Runtime(Helper::FindSpan))
}

/// By first address and step, and by the condition on which the memory is foreign at all.
type Runs = BTreeMap<(Affine, i64, Option<Value>), Run>;

fn runs(function: &Function, scan: &Scan) -> Option<Runs> {
    let mut runs = Runs::new();
    for &call in &function[scan.frame.header].body {
        let (Op::Call(_), args) = function.parts(call) else { continue };
        let (&[_, primal, bytes, _], true) = (args, is_lookup(function, call)) else { return None };
        let (condition, bytes) = match function.parts(bytes) {
            (Op::Select, &[condition, bytes, _]) if scan.is_invariant(condition) => {
                (Some(condition), bytes)
            }
            _ => (None, bytes),
        };
        let (mut first, step) = scan.progression(function, primal)?;
        // Addresses that are far apart keep their own shadows.
        let offset =
            first.0.get(&None).copied().filter(|it| it.unsigned_abs() < 1 << 12).unwrap_or(0);
        first = first.plus(&Affine::term(None, offset), -1);
        runs.entry((first, step, condition)).or_default().push((
            call,
            offset,
            function.signed_of(bytes)?,
        ));
    }
    Some(runs).filter(|runs| !runs.is_empty())
}

fn replace(
    function: &mut Function,
    Frame { preheader, header, .. }: Frame,
    runs: &Runs,
    repeats: Value,
    found: &mut FxHashMap<Value, Value>,
) {
    let builder = &mut Builder::new(function, preheader);
    let mut questions = Vec::new();
    for ((first, step, condition), run) in runs {
        let low = run.iter().map(|it| it.1).min().unwrap_or(0);
        let high = run.iter().map(|it| it.1 + it.2).max().unwrap_or(0);
        let (first, back) =
            (first.build(builder), builder.int_by(IntOp::Mul, repeats, *step.min(&0)));
        let start = builder.int(IntOp::Add, first, back);
        let start = builder.int_by(IntOp::Add, start, low);
        let start = builder.reinterpret(start, Type::POINTER);
        let bytes = builder.int_by(IntOp::Mul, repeats, step.abs());
        let (bytes, none) = (builder.int_by(IntOp::Add, bytes, high - low), builder.size(0));
        let bytes = condition.map_or(bytes, |it| builder.select(it, bytes, none));
        let args = &builder.function[run[0].0].args;
        questions.push(([args[0], start, bytes, args[3]], low, back));
    }
    questions[1..].iter().for_each(|it| _ = builder.run(Helper::FindSpan, &it.0));

    let mut places = FxHashMap::default();
    for (((_, step, _), run), (args, low, back)) in runs.iter().zip(questions) {
        let scale = builder.function.signed_of(args[3]).expect("the scale is a constant");
        let (lowest, ahead) =
            (builder.ask(Helper::FindSpan, &args), builder.int_by(IntOp::Mul, back, -scale));
        let first = builder.offset(lowest, ahead);
        places.extend(run.iter().map(|it| (it.0, (first, (it.1 - low) * scale, step * scale))));
    }
    let index = count(function, preheader, header);
    Builder::rebuild(function, header, |builder, value| match builder.function.parts(value) {
        (Op::Call(_), _) => {}
        (Op::Result(_), &[call]) if let Some(&(first, offset, step)) = places.get(&call) => {
            let distance = builder.int_by(IntOp::Mul, index, step);
            let distance = builder.int_by(IntOp::Add, distance, offset);
            found.insert(value, builder.offset(first, distance));
        }
        _ => builder.place(value),
    });
}

/// Numbers the iterations of a loop of one block from zero.
fn count(function: &mut Function, preheader: Block, header: Block) -> Value {
    let index = function.add_phi(header, Type::word(), []);
    let builder = &mut Builder::new(function, header);
    let (zero, next) = (builder.size(0), builder.int_by(IntOp::Add, index, 1));
    function.set_incoming(index, [(preheader, zero), (header, next)]);
    index
}
