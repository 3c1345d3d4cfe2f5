//! Joins calls to functions whose signatures are the same to the processor, but not to LLVM.
//!
//! rustc passes two `f32`s as a `double` where clang says `<2 x float>`, and an old C declaration says
//! nothing of the parameters.

use super::emit::{Writer, redirect};
use crate::api::{Cursor, LLVMIntPredicate, Module, Node, PASSING, Place, Ty};
use crate::known::FROM_C;
use crate::uses::calls_of;

pub fn add(module: Module) {
    let is_plain = |it: &Node| !it.is_declaration() && !it.content_type().is_variadic();
    let functions = Vec::from_iter(module.functions().filter(is_plain));
    for &function in &functions {
        for call in calls_of(function).into_iter().filter(|&it| needs_bridge(it, function)) {
            redirect(call, bridge(call, function), &Vec::from_iter(call.arguments()));
        }
    }
    // A pointer may lead to a function of the other language, too.
    let has_floats = |it: &&Node| {
        let signature = it.content_type();
        let types = signature.parameters().into_iter().chain([signature.result()]);
        types.flat_map(|ty| registers(module, ty)).any(|it| it.1.is_float())
    };
    let is_taken = |it: &&Node| it.users().len() > calls_of(**it).len();
    let targets = Vec::from_iter(functions.iter().filter(has_floats).filter(is_taken));
    let is_indirect =
        |it: &Node| it.is_call() && !it.callee().is_constant() && !it.callee().is_assembly();
    let is_mixed = functions.iter().any(|it| it.has_flag(FROM_C));
    for caller in functions.iter().filter(|_| is_mixed) {
        for call in Vec::from_iter(caller.instructions().filter(is_indirect)) {
            let is_foreign = |it: &&&Node| it.has_flag(FROM_C) != caller.has_flag(FROM_C);
            for &&target in targets.iter().filter(is_foreign).filter(|it| needs_bridge(call, ***it))
            {
                let (cursor, pointer) = (Cursor::before(call), call.callee());
                let is_target = cursor.compare(LLVMIntPredicate::LLVMIntEQ, pointer, target);
                call.set_callee(cursor.select(is_target, bridge(call, target), pointer));
            }
        }
    }
}

/// The registers that a value takes, each with its offset in memory.
fn registers(module: Module, ty: Ty) -> Vec<(u64, Ty)> {
    let Some(members) = ty.members() else {
        return Vec::from_iter((!ty.is_void()).then_some((0, ty)));
    };
    let of_member = |(index, member)| {
        let start = module.target().member_offset(ty, index);
        registers(module, member).into_iter().map(move |it| (start + it.0, it.1))
    };
    (0..).zip(members).flat_map(of_member).collect()
}

/// Whether the values fill registers of the same kinds, in the same order.
fn correspond(module: Module, ours: &[Ty], theirs: &[Ty]) -> bool {
    let kinds = |types: &[Ty]| {
        let all = types.iter().flat_map(|&ty| registers(module, ty));
        Vec::from_iter(all.map(|it| it.1.is_float()))
    };
    kinds(ours) == kinds(theirs)
}

fn needs_bridge(call: Node, function: Node) -> bool {
    let (module, signature) = (function.module(), function.content_type());
    let given = Vec::from_iter(call.arguments().map(Node::ty));
    call.call_type() != signature
        && call.call_convention() == function.convention()
        && correspond(module, &given, &signature.parameters())
        && (call.ty().is_void() || correspond(module, &[signature.result()], &[call.ty()]))
}

/// A function that takes the call's arguments, and calls `function` with them.
fn bridge(call: Node, function: Node) -> Node {
    let given = Vec::from_iter(call.arguments().map(Node::ty));
    let writer = Writer::new(function, "bridge", call.ty().function(&given));
    let converted = convert(&writer, &writer.parameters(), &function.content_type().parameters());
    let returned = writer.call_own(function, &converted);
    let returned = (!call.ty().is_void()).then(|| convert(&writer, &[returned], &[call.ty()])[0]);
    if !call.callee().is_constant() {
        // It is called as it is, with the attributes that the call has.
        for place in (0..call.argument_count()).map(Place::Parameter) {
            writer.function.copy_attributes(call, place, PASSING);
        }
    }
    writer.finish(returned)
}

/// Reads the registers of `values` as those of other types.
fn convert(writer: &Writer, values: &[Node], types: &[Ty]) -> Vec<Node> {
    let mut parts = Vec::new();
    for &value in values {
        let slot = writer.reserve(writer.size_of(value.ty()));
        writer.write(value, slot, 0);
        parts.extend(
            registers(writer.module, value.ty())
                .into_iter()
                .map(|it| writer.read(it.1, slot, it.0)),
        );
    }
    let mut parts = parts.into_iter();
    let assemble = |&ty: &Ty| {
        let slot = writer.reserve(writer.size_of(ty) + 64);
        for ((offset, _), part) in registers(writer.module, ty).into_iter().zip(&mut parts) {
            writer.write(part, slot, offset);
        }
        writer.read(ty, slot, 0)
    };
    types.iter().map(assemble).collect()
}
