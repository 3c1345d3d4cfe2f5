//! Finds where clang's code shows a pointer to be a struct's.

use super::fields::Placed;
use crate::api::{Module, Node, Opcode, Place, Ty, TypeKind};

pub fn calls(call: Node, names: &[&str]) -> bool {
    call.is(Opcode::LLVMCall)
        && call.callee().intrinsic_name().is_some_and(|it| names.contains(&it.as_str()))
}

pub fn is_copy(call: Node) -> bool {
    calls(call, &["memcpy", "memmove"])
}

/// The values that an instruction takes for pointers into structs, or for a struct's bytes.
pub fn typed_operands(module: Module, instruction: Node) -> Vec<(Node, Placed)> {
    let operand = |at| instruction.operand(at);
    let like = |value: Node, model: Node| Some((value, in_variable(module, model)?));
    match instruction.opcode() {
        Opcode::LLVMGetElementPtr if instruction.ty().is_pointer() => {
            let Some(ty) = named_struct(instruction.indexed_type()) else { return Vec::new() };
            let is_field = instruction.indexed_type() == ty && instruction.operand_count() > 2;
            let element = (!is_field).then_some(instruction);
            [operand(0)].into_iter().chain(element).map(|it| (it, (ty, 0))).collect()
        }
        // A small struct is passed as integers, whatever its fields are.
        Opcode::LLVMStore if operand(0).ty().is_integer() && !operand(0).is_instruction() => {
            Vec::from_iter(like(operand(0), operand(1)))
        }
        _ if is_copy(instruction) => {
            like(operand(0), operand(1)).into_iter().chain(like(operand(1), operand(0))).collect()
        }
        _ if instruction.is_call() => {
            let passed = |at| Some((operand(at), (passed_struct(instruction, at)?, 0)));
            (0..instruction.argument_count()).filter_map(passed).collect()
        }
        _ => Vec::new(),
    }
}

/// The struct in the variable that a pointer leads into. That type goes when the variable does.
fn in_variable(module: Module, pointer: Node) -> Option<Placed> {
    let (base, offset) = module.strip_offsets(pointer);
    let ty = if base.is(Opcode::LLVMAlloca) {
        // A struct that fills no whole registers comes by way of a variable that does.
        let is_read = |copy: &Node| is_copy(*copy) && copy.operand(1) == base;
        let onward = || {
            let to = base.users().into_iter().find(is_read)?.operand(0);
            to.is(Opcode::LLVMAlloca).then(|| named_struct(to.allocated_type()))?
        };
        named_struct(base.allocated_type()).or_else(onward)
    } else if base.is_variable() {
        named_struct(base.content_type())
    } else {
        let function = base.parameter_of()?;
        passed_struct(function, function.parameters().position(|it| it == base)? as u32)
    }?;
    Some((ty, -offset.checked_rem(module.target().size_of(ty) as i64)?))
}

fn passed_struct(call_or_function: Node, at: u32) -> Option<Ty> {
    let attribute = |name| call_or_function.attribute(Place::Parameter(at), name);
    named_struct(attribute("byval").or_else(|| attribute("sret"))?.ty())
}

/// The struct that a type is, or is an array of. One without a name only says how another is passed.
fn named_struct(mut ty: Ty) -> Option<Ty> {
    while ty.kind() == TypeKind::LLVMArrayTypeKind {
        ty = ty.element();
    }
    (ty.is_struct() && !ty.is_literal_struct()).then_some(ty)
}
