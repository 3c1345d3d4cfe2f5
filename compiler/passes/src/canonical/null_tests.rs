//! Folds branches on whether a pointer into an allocation is null.
//!
//! An iterator tells the end by a null pointer. LLVM forgets that a `Vec`'s is not null when it
//! passes through an integer, and then a plain loop seems to have a second way out.

use autodiff_ir::flow::{Graph, Homes, homes};
use autodiff_ir::{
    Block, Callee, Cast, Flags, Function, IntPredicate, Marker, Op, Terminator, Value,
};
use rustc_hash::FxHashSet;

/// A longer chain of definitions is not followed.
const MOST_STEPS: usize = 32;

/// The pointer that a block's branch compares with null, and where it goes if null and if not.
fn null_test(function: &Function, block: Block) -> Option<(Value, Block, Block)> {
    let Terminator::Branch(condition, then, otherwise) = function[block].end else { return None };
    let (&Op::IntCompare(predicate), &[pointer, null]) = function.parts(condition) else {
        return None;
    };
    let is_test = function[pointer].ty.is_pointer() && function.bits_of(null) == Some(0);
    match predicate {
        IntPredicate::Equal if is_test => Some((pointer, then, otherwise)),
        IntPredicate::NotEqual if is_test => Some((pointer, otherwise, then)),
        _ => None,
    }
}

pub fn fold(function: &mut Function) -> bool {
    let mut changed = false;
    let graph = Graph::returning(function);
    let homes = homes(function, &graph.order);
    for &block in &graph.order {
        if let Some((pointer, if_null, if_not)) = null_test(function, block)
            && graph.contains(if_null)
            && is_never_null(function, &graph, &homes, pointer)
        {
            function[block].end = Terminator::Jump(if_not);
            changed = true;
        }
    }
    changed
}

fn is_never_null(function: &Function, graph: &Graph, homes: &Homes, pointer: Value) -> bool {
    let (mut seen, mut pending) = (FxHashSet::default(), vec![pointer]);
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        let instruction = &function[value];
        // A null result only leads to a panic, so every use on the way to a return has another.
        let is_checked = || {
            let test = homes[value].and_then(|home| null_test(function, home));
            test.is_some_and(|(tested, if_null, _)| tested == value && !graph.contains(if_null))
        };
        let is_lent = |call: Value| {
            matches!(&function[call].op, Op::Call(call)
                if matches!(call.callee, Callee::Marker(Marker::Lend(_) | Marker::Adopt)))
        };
        match instruction.op {
            _ if seen.len() > MOST_STEPS => return false,
            Op::Constant(_) if function.bits_of(value).is_some_and(|bits| bits != 0) => {}
            Op::Stack { .. } => {}
            Op::Result(_) if is_checked() || is_lent(instruction.args[0]) => {}
            Op::Offset(flags) if flags.has(Flags::EXACT) => pending.push(instruction.args[0]),
            Op::Phi(_) | Op::Cast(Cast::PointerToInt | Cast::IntToPointer, _) => {
                pending.extend(&instruction.args);
            }
            _ => return false,
        }
    }
    true
}
