//! Writes the function that takes the thunk's place, and gets the derivative its context.

use autodiff_ir::{Builder, Constant, Function, FunctionId, Helper, Terminator, Type};
use autodiff_passes::Options;
use cranelift_entity::{EntityRef, PrimaryMap};

/// `functions` starts with the thunk's derivative, which is in two parts if the request is split.
pub fn add(
    functions: &mut PrimaryMap<FunctionId, Function>,
    options: Options,
    needs_context: bool,
) -> FunctionId {
    let body = FunctionId::new(0);
    let (helper, parts) = match options {
        Options { is_split: true, .. } => (Helper::Suspend, 2),
        _ if !needs_context => {
            functions[body].parameters.pop();
            return body;
        }
        Options { is_nested: true, .. } => (Helper::EnterAlone, 1),
        _ => (Helper::Enter, 1),
    };
    let mut entry =
        Function::new(format!("{}::enter", functions[body].name), functions[body].origin);
    let address = |part| entry.constant(Type::POINTER, Constant::Function(FunctionId::new(part)));
    let mut args: Vec<_> = (0..parts).map(address).collect();
    args.push(entry.add_parameter(Type::POINTER));
    let block = entry.entry;
    let builder = &mut Builder::new(&mut entry, block);
    builder.run(helper, &args);
    builder.end(Terminator::Return(Vec::new()));
    functions.push(entry)
}
