//! Answers the markers by which the library asks about the derivative that it is part of.

use autodiff_ir::{Callee, Constant, Function, Marker, Op, Symbol, Type, Value};
use rustc_hash::FxHashMap;

use crate::Options;

/// Offers the plain function wherever one of `declined` could be chosen.
pub fn decline(mut function: Function, declined: &[Symbol]) -> Function {
    let is_choice = |&call: &Value| function[call].op.marker() == Some(Marker::Choose);
    for call in function.values.keys().filter(is_choice).collect::<Vec<_>>() {
        let offered = &function[call].args;
        let replace = |&offer: &Value| match function[offer].op {
            Op::Constant(Constant::Address(symbol, 0)) if declined.contains(&symbol) => offered[0],
            _ => offer,
        };
        function[call].args = offered.iter().map(replace).collect();
    }
    function
}

/// Returns the calls that were made direct, each with the pointer that it went through.
pub fn answer(
    function: &mut Function,
    options: Options,
    is_inactive: bool,
) -> FxHashMap<Value, Value> {
    let by_mode = 1 + usize::from(options.reverse) + 2 * usize::from(options.transposes_rules);
    let choice = if is_inactive { 0 } else { by_mode };
    let mut answers = FxHashMap::default();
    for value in function.values.keys().collect::<Vec<_>>() {
        let (Op::Result(_), &[call]) = function.parts(value) else {
            continue;
        };
        let answer = match function[call].op.marker() {
            Some(Marker::Choose) => function[call].args[choice],
            Some(Marker::Directions) => function.bits(Type::word(), options.directions.into()),
            _ => continue,
        };
        answers.insert(value, answer);
    }
    let mut chosen = FxHashMap::default();
    if answers.is_empty() {
        return chosen;
    }
    let update = |value: &mut Value| *value = answers.get(value).copied().unwrap_or(*value);
    for value in function.values.keys().collect::<Vec<_>>() {
        let pointer = function[value].args.first().copied();
        let target = pointer.and_then(|it| answers.get(&it)).map(|&it| function[it].op.clone());
        let instruction = &mut function[value];
        if let (Op::Call(call), Some(Op::Constant(Constant::Address(symbol, 0)))) =
            (&mut instruction.op, target)
            && let Callee::Indirect(template) = call.callee
        {
            call.callee = Callee::Direct(symbol, template);
            chosen.insert(value, instruction.args.remove(0));
        }
        instruction.args.iter_mut().for_each(update);
    }
    function.blocks.values_mut().flat_map(|block| block.end.args_mut()).for_each(update);
    chosen
}
