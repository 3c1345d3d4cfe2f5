//! The undefined functions through which the library talks to the engine.

use autodiff_ir::Marker;

use crate::api::{Cursor, Module, Node, Opcode};
use crate::known;
use crate::uses::calls_of;

pub fn declared(module: Module) -> Vec<(Node, Marker)> {
    let declarations = module.functions().filter(|function| function.is_declaration());
    declarations.filter_map(|function| Some((function, known::marker(function)?))).collect()
}

/// Turns `marker(function, data)` into `function(data)`.
pub fn call_first_argument(call: Node) {
    let (context, cursor) = (call.context(), Cursor::before(call));
    let signature = context.void().function(&[context.pointer()]);
    let (callee, data) = (call.operand(0), [call.operand(1)]);
    if call.is(Opcode::LLVMInvoke) {
        cursor.invoke(signature, callee, &data, [call.normal_target(), call.unwind_target()]);
    } else {
        cursor.call_as(signature, callee, &data, None);
    }
    call.erase();
}

/// Gives every marker the meaning that it has outside a derivative.
pub fn dissolve(module: Module) {
    for (marker, kind) in declared(module) {
        let runs_code = matches!(kind, Marker::Request | Marker::Outside);
        for call in calls_of(marker) {
            if runs_code {
                call_first_argument(call);
            } else if call.is(Opcode::LLVMCall) {
                if !call.ty().is_void() {
                    call.replace_uses(call.operand(0));
                }
                call.erase();
            }
        }
        if marker.first_use().is_some() {
            define(marker, runs_code);
        } else {
            marker.delete_function();
        }
    }
}

/// Unoptimised code may pass a marker around as a function pointer.
fn define(marker: Node, runs_code: bool) {
    let cursor = Cursor::at_end(marker.add_block());
    marker.make_internal();
    if marker.content_type().result().is_void() {
        let end =
            runs_code.then(|| cursor.call(marker, &Vec::from_iter(marker.parameters()), None));
        cursor.return_nothing();
        end.into_iter().for_each(call_first_argument);
    } else {
        cursor.return_value(marker.parameter(0));
    }
}
