//! Has an array of structs copied one by one, so that each copy has fields of its own.

use super::fields::{are_mixed, fields_of};
use super::operands::{calls, is_copy};
use crate::api::LLVMIntPredicate::{LLVMIntEQ, LLVMIntULT};
use crate::api::{Cursor, Module, Node, Opcode, Place, Ty};

/// Whether a copy may be of several structs, whose fields are not all of one kind.
pub fn copies_array(module: Module, copy: Node, element: Ty) -> bool {
    let size = |ty| u128::from(module.target().size_of(ty));
    let is_flexible = size(element.field(element.field_count() - 1)) == 0;
    let is_several = |bytes: u128| bytes > size(element) && bytes.is_multiple_of(size(element));
    let is_mixed = || are_mixed(&fields_of(module.target(), &[(element, 0)]));
    is_copy(copy) && !is_flexible && copy.operand(2).bits().is_none_or(is_several) && is_mixed()
}

/// Has a loop do a copy whose length is a multiple of `size`, and gives the copy in that loop.
pub fn copy_one_by_one(copy: Node, size: u64) -> Node {
    let (function, head) = (copy.function(), copy.block());
    let ([to, from, bytes], after) =
        ([0, 1, 2].map(|at| copy.operand(at)), copy.next_instruction());
    let after = after.expect("a call ends no block");
    let (word, context) = (bytes.ty(), copy.context());
    let [zero, one, size] = [0, 1, size].map(|it| word.constant(it.into()));
    copy.start_block();
    after.start_block();
    let (test, body) = (function.add_block(), function.add_block());
    head.terminator().erase();
    let cursor = Cursor::at_end(head);
    cursor.set_location(copy.location());
    let count = cursor.binary(Opcode::LLVMUDiv, bytes, size);
    let rest = cursor.binary(Opcode::LLVMURem, bytes, size);
    cursor.branch(cursor.compare(LLVMIntEQ, rest, zero), test, copy.block());
    cursor.move_to_end(test);
    let last = cursor.binary(Opcode::LLVMSub, count, one);
    let is_upward = match calls(copy, &["memmove"]) {
        true => cursor.compare(LLVMIntULT, to, from),
        false => context.int(1).constant(1),
    };
    cursor.branch(cursor.compare(LLVMIntEQ, count, zero), after.block(), body);

    cursor.move_to_end(body);
    let done = cursor.phi(word);
    let index = cursor.select(is_upward, done, cursor.binary(Opcode::LLVMSub, last, done));
    let offset = cursor.binary(Opcode::LLVMMul, index, size);
    offset.set_no_signed_wrap(true);
    let element = copy.duplicate();
    for (at, pointer) in [(0, to), (1, from)] {
        element.set_operand(at, cursor.offset(pointer, offset));
        element.remove_attribute(Place::Parameter(at), "align");
        element.remove_attribute(Place::Parameter(at), "dereferenceable");
    }
    element.set_operand(2, size);
    cursor.insert(element);
    let next = cursor.binary(Opcode::LLVMAdd, done, one);
    done.add_incoming(test, zero);
    done.add_incoming(body, next);
    cursor.branch(cursor.compare(LLVMIntEQ, next, count), after.block(), body);
    element
}
