//! Rust for 32-bit x86 returns a float as a vector of bytes, which hides what a float function is.

use crate::api::{Cursor, Module, Node, Opcode, Ty};
use crate::known;

/// Has the program call each such function by way of one with the usual signature, and the same name.
pub fn unveil(module: Module) {
    for function in Vec::from_iter(module.functions().filter(|&it| known::is_veiled_maths(it))) {
        let bytes = function.content_type().result();
        let as_float = like(function, &function.name(), function.parameter(0).ty());
        let as_bytes = like(function, "", bytes);
        function.replace_uses(as_bytes);
        forward(as_bytes, as_float);
        forward(as_float, function);
    }
}

fn like(model: Node, name: &str, result: Ty) -> Node {
    let signature = result.function(&model.content_type().parameters());
    let function = model.module().add_function(name, signature);
    function.set_convention(model.convention());
    function.make_internal();
    function
}

fn forward(function: Node, callee: Node) {
    let cursor = Cursor::at_end(function.add_block());
    let result = cursor.call(callee, &Vec::from_iter(function.parameters()), None);
    cursor.return_value(cursor.cast(Opcode::LLVMBitCast, result, function.content_type().result()));
}
