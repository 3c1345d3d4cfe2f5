//! Moves C's arrays of varying length, and what `alloca` gives, to the heap.
//!
//! The engine knows only stack slots of a fixed size. Each such array is freed when its declaration
//! runs again, and when the function ends.

use rustc_hash::FxHashSet;

use crate::api::{BasicBlock, Cursor, Node, Opcode, Ty};

/// What `malloc` promises.
const HEAP_ALIGN: u32 = 16;

pub fn move_to_heap(function: Node) {
    let is_varying = |it: &Node| it.is(Opcode::LLVMAlloca) && it.operand(0).bits().is_none();
    let mut arrays = Vec::from_iter(function.instructions().filter(is_varying));
    let Some(start) = function.instructions().next().filter(|_| !arrays.is_empty()) else { return };
    let is_scope = |call: &Node| {
        call.is_call()
            && call
                .callee()
                .intrinsic_name()
                .is_some_and(|it| it == "stacksave" || it == "stackrestore")
    };
    let scopes = Vec::from_iter(function.instructions().filter(is_scope));
    // What `alloca` gives in a loop stays until the function ends.
    let follows_scope = |array: Node| {
        array.block().instructions().take_while(|&it| it != array).any(|it| is_scope(&it))
    };
    let count = arrays.len();
    arrays.retain(|&it| it.align() <= HEAP_ALIGN && (follows_scope(it) || !is_in_loop(it.block())));
    if arrays.len() < count {
        return;
    }

    let (module, context) = (function.module(), function.context());
    let call = |cursor: &Cursor, name: &str, result: Ty, argument: Node| {
        let signature = result.function(&[argument.ty()]);
        let callee = module.function(name).unwrap_or_else(|| module.add_function(name, signature));
        cursor.call_as(signature, callee, &[argument], None)
    };
    let free = |cursor: &Cursor, slot: Node| {
        call(cursor, "free", context.void(), cursor.load(context.pointer(), slot))
    };
    let ends = Vec::from_iter(function.blocks().map(BasicBlock::terminator));
    let entry = Cursor::before(start);
    let slots = Vec::from_iter(arrays.iter().map(|_| entry.stack(context.pointer())));
    slots.iter().for_each(|&slot| _ = entry.store(context.pointer().zero(), slot));
    for (array, slot) in arrays.into_iter().zip(slots) {
        let (cursor, word) = (Cursor::before(array), context.int(64));
        let count = array.operand(0);
        let count =
            if count.ty() == word { count } else { cursor.cast(Opcode::LLVMZExt, count, word) };
        let size = word.constant(module.target().size_of(array.allocated_type()).into());
        free(&cursor, slot);
        let memory =
            call(&cursor, "malloc", context.pointer(), cursor.binary(Opcode::LLVMMul, count, size));
        cursor.store(memory, slot);
        array.replace_uses(memory);
        array.erase();
        for &end in ends.iter().filter(|it| it.is(Opcode::LLVMRet) || it.is(Opcode::LLVMResume)) {
            free(&Cursor::before(end), slot);
        }
    }
    for scope in scopes {
        if !scope.ty().is_void() {
            scope.replace_uses(scope.ty().zero());
        }
        scope.erase();
    }
}

fn is_in_loop(block: BasicBlock) -> bool {
    let (mut seen, mut pending) = (FxHashSet::default(), Vec::from_iter(block.successors()));
    while let Some(next) = pending.pop() {
        if seen.insert(next) {
            pending.extend(next.successors());
        }
    }
    seen.contains(&block)
}
