//! Writes the functions through which a derivative is entered: by its caller, and by its threads.

use autodiff_ir::{
    Access, Builder, Callee, Constant, Function, FunctionId, Helper, Terminator, Type,
};
use autodiff_passes::Options;
use cranelift_entity::{EntityRef, PrimaryMap};

use crate::signature::Signature;

/// Adds the function that takes the thunk's place, and gets the derivative its context.
///
/// `functions` starts with the thunk's derivative, which is in two parts if the request is split.
pub fn add(
    functions: &mut PrimaryMap<FunctionId, Function>,
    options: Options,
    needs_context: bool,
    takes_turns: bool,
) -> FunctionId {
    let body = FunctionId::new(0);
    let (helper, parts) = match options {
        Options { is_split: true, .. } if takes_turns => (Helper::SuspendInTurns, 2),
        Options { is_split: true, .. } => (Helper::Suspend, 2),
        _ if takes_turns => (Helper::EnterInTurns, 1),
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

/// `(argument, shadow, result, context, top) -> top`, which calls what a thread starts with.
pub fn for_thread(start: &Function, signature: &Signature) -> Function {
    let mut adapter = Function::new(format!("{}::thread", start.name), start.origin);
    let [argument, shadow, result, context, top] =
        [Type::POINTER, Type::word(), Type::POINTER, Type::POINTER, Type::POINTER]
            .map(|ty| adapter.add_parameter(ty));
    adapter.results = vec![Type::POINTER];
    let (block, tape) = (adapter.entry, signature.reverse.map(|_| top));
    let builder = &mut Builder::new(&mut adapter, block);
    let args = Vec::from_iter([argument, context, shadow].into_iter().chain(tape));
    let results = builder.call(Callee::Derived(signature.forward), &args, &start.results, None);
    builder.store(Access::aligned(Type::POINTER.bytes()), result, results[0]);
    builder.end(Terminator::Return(vec![tape.map_or(top, |_| results[results.len() - 1])]));
    adapter
}
