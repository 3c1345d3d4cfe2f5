//! Reads from a destructor which fields of a value are std's vectors and boxes.

use std::collections::BTreeMap;

use autodiff_ir::flow::{Graph, closure};
use autodiff_ir::{
    Affine, Block, Callee, Function, IntPredicate, Op, Program, Role, Terminator, Value,
};

/// An allocation that a value always owns, unless its size is zero.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Buffer {
    /// The offsets of its address and of its capacity in the value. A box of one item has no capacity.
    pub pointer: i64,
    pub capacity: Option<i64>,
    pub item_bytes: i64,
}

/// `function` drops the value whose address is behind its parameter. The buffers come in order.
pub fn buffers(program: &dyn Program, function: &Function) -> Vec<Buffer> {
    let graph = Graph::returning(function);
    let mut frees = BTreeMap::<Buffer, Vec<Block>>::new();
    for &block in &graph.order {
        for buffer in function[block].body.iter().filter_map(|&it| freed(program, function, it)) {
            frees.entry(buffer).or_default().push(block);
        }
    }
    // Any other way round the call is another variant of an enum, or a count of references.
    let is_always_freed = |(buffer, blocks): &(Buffer, Vec<Block>)| {
        let onward = |&from: &Block| {
            let empty = when_empty(function, from, buffer.capacity);
            let next = graph.successors[from].iter().copied();
            next.filter(move |&to| !blocks.contains(&from) && Some(to) != empty)
        };
        let returns = |it: &Block| matches!(function[*it].end, Terminator::Return(_));
        closure([function.entry], |it| onward(&it))
            .iter()
            .all(|it| !returns(it) || blocks.contains(it))
    };
    let mut owned = Vec::from_iter(frees.into_iter().filter(is_always_freed).map(|it| it.0));
    owned.dedup_by_key(|it| it.pointer);
    owned
}

fn freed(program: &dyn Program, function: &Function, call: Value) -> Option<Buffer> {
    let (Op::Call(made), &[pointer, bytes, _]) = function.parts(call) else { return None };
    let Callee::Direct(symbol, _) = made.callee else { return None };
    // A destructor of another crate may mean anything by a capacity of zero, such as a borrow.
    let frames = program.positions(function[call].location?);
    let is_std = frames.len() > 1 && frames.iter().rev().skip(1).all(|it| it.is_std());
    if program.role(symbol) != (Role::Free { rust: true }) || !is_std {
        return None;
    }
    let [(&count, &item_bytes)] = Affine::of(function, bytes).0.iter().collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let capacity = count.map_or(Some(None), |it| field(function, it).map(Some))?;
    Some(Buffer { pointer: field(function, pointer)?, capacity, item_bytes })
}

/// The offset in the value from which a word is loaded.
fn field(function: &Function, word: Value) -> Option<i64> {
    let loaded_from = |value: Value| match function.parts(value) {
        (Op::Load(_), &[address]) if function[value].ty.is_word_sized() => Some(address),
        _ => None,
    };
    let mut address = Affine::of(function, loaded_from(word)?).0;
    let offset = address.remove(&None).unwrap_or(0);
    let [(Some(base), 1)] = address.into_iter().collect::<Vec<_>>()[..] else { return None };
    (loaded_from(base) == function.parameters.first().copied() && offset >= 0).then_some(offset)
}

/// Where a block goes if it finds the capacity at that offset to be zero.
fn when_empty(function: &Function, block: Block, capacity: Option<i64>) -> Option<Block> {
    let Terminator::Branch(test, then, otherwise) = function[block].end else { return None };
    let (Op::IntCompare(predicate), &[word, zero]) = function.parts(test) else { return None };
    let is_it = function.bits_of(zero) == Some(0) && field(function, word)? == capacity?;
    match predicate {
        IntPredicate::Equal if is_it && then != otherwise => Some(then),
        IntPredicate::NotEqual if is_it && then != otherwise => Some(otherwise),
        _ => None,
    }
}
