//! Removes what a derivative does not use, before the tape would have to keep it.

use autodiff_ir::flow::{Graph, Loop, Loops, homes};
use autodiff_ir::induction::Frame;
use autodiff_ir::{Block, Function, Math, Op, Value, Variable};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

/// Replaces values wherever `blocks` use them. A replacement may itself be replaced.
pub fn substitute(function: &mut Function, blocks: &[Block], map: &FxHashMap<Value, Value>) {
    let update = |value: &mut Value| *value = resolve(map, *value);
    for &block in blocks {
        let data = &mut function.blocks[block];
        data.body.retain(|value| !map.contains_key(value));
        data.body.iter().for_each(|&user| function.values[user].args.iter_mut().for_each(update));
        data.end.args_mut().iter_mut().for_each(update);
    }
}

pub fn resolve(map: &FxHashMap<Value, Value>, mut value: Value) -> Value {
    while let Some(&next) = map.get(&value) {
        value = next;
    }
    value
}

/// The one value that a phi can have, given the replacements so far.
pub fn only_source(
    function: &Function,
    map: &FxHashMap<Value, Value>,
    phi: Value,
) -> Option<Value> {
    let sources = function[phi].args.iter().map(|&arg| resolve(map, arg));
    let mut others = sources.filter(|&source| source != phi);
    others.next().filter(|&first| others.all(|other| other == first))
}

/// The phis of `blocks` that can only have one value, with that value.
pub fn trivial_phis(function: &Function, blocks: &[Block]) -> FxHashMap<Value, Value> {
    let mut map = FxHashMap::default();
    let mut phis: Vec<Value> = blocks.iter().flat_map(|&block| function.phis(block)).collect();
    let mut before = usize::MAX;
    while std::mem::replace(&mut before, phis.len()) != phis.len() {
        phis.retain(|&phi| {
            let only = only_source(function, &map, phi);
            map.extend(only.map(|only| (phi, only)));
            only.is_none()
        });
    }
    map
}

/// The values that the effects and terminators of `blocks`, and `roots`, depend on.
pub fn live_values(function: &Function, blocks: &[Block], roots: &[Value]) -> EntitySet<Value> {
    let mut setters = SecondaryMap::<Variable, Vec<Value>>::new();
    let mut pending = roots.to_vec();
    for &block in blocks {
        pending.extend(function[block].end.args());
        for &value in &function[block].body {
            match &function[value].op {
                Op::Set(variable) => setters[*variable].push(value),
                op if op.has_effect() => pending.push(value),
                _ => {}
            }
        }
    }
    let mut live = EntitySet::new();
    while let Some(value) = pending.pop() {
        if live.insert(value) {
            pending.extend(&function[value].args);
            if let Op::Get(variable) = function[value].op {
                pending.append(&mut setters[variable]);
            }
        }
    }
    live
}

pub fn remove_dead(function: &mut Function, blocks: &[Block], roots: &[Value]) -> EntitySet<Value> {
    let live = live_values(function, blocks, roots);
    blocks.iter().for_each(|&block| function[block].body.retain(|&value| live.contains(value)));
    live
}

/// Float operations that repeat an earlier one of their block, with that one. A rule often asks
/// for the cosine or the reciprocal that the primal, or another rule, already has.
pub fn repeated_math(function: &Function, blocks: &[Block]) -> FxHashMap<Value, Value> {
    let mut map = FxHashMap::default();
    for &block in blocks {
        let mut seen = FxHashMap::default();
        for &value in &function[block].body {
            let instruction = &function[value];
            // A template may round differently, so what has one must stay.
            let (op, may_go) = match instruction.op {
                Op::Math(Math::Round, ..) => continue,
                Op::Math(math, flags, template) => {
                    (Op::Math(math, flags, None), template.is_none())
                }
                Op::FloatCompare(predicate) => (Op::FloatCompare(predicate), true),
                _ => continue,
            };
            let args: Vec<_> = instruction.args.iter().map(|&arg| resolve(&map, arg)).collect();
            let first = *seen.entry((op, instruction.ty, args)).or_insert(value);
            if first != value && may_go {
                map.insert(value, first);
            }
        }
    }
    map
}

/// Moves arithmetic that cannot trap out of the shaped loops that do not change it.
pub fn hoist_invariants(function: &mut Function, graph: &Graph, loops: &Loops) -> bool {
    let mut changed = false;
    let mut homes = homes(function, &graph.order);
    for &block in graph.order.iter().filter(|&&it| loops.innermost(it).is_some()) {
        for value in std::mem::take(&mut function[block].body) {
            let instruction = &function[value];
            let is_safe = match instruction.op {
                Op::Int(op, _) => {
                    !op.is_division() || function.signed_of(instruction.args[1]) > Some(0)
                }
                Op::Math(math, ..) => math.is_instruction(),
                Op::Cast(..)
                | Op::Offset(_)
                | Op::IntCompare(_)
                | Op::FloatCompare(_)
                | Op::Select => true,
                _ => false,
            };
            let is_outside = |id: &Loop| {
                let is_inside = |&it: &Value| homes[it].is_some_and(|at| loops.contains(*id, at));
                is_safe && !instruction.args.iter().any(is_inside)
            };
            let outermost = loops.around(block).take_while(is_outside).last();
            let home = outermost.map_or(block, |id| Frame::new(graph, loops, id).preheader);
            function[home].body.push(value);
            homes[value] = Some(home);
            changed |= home != block;
        }
    }
    changed
}
