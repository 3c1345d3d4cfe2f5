//! Issues a ticket and fills its slot in one call, where nothing uses the ticket in between.

use std::collections::BTreeMap;

use autodiff_ir::{Block, Callee, Function, Helper, Op, Value};
use rustc_hash::FxHashMap;

/// The sweep has issued all the tickets of a block at its start.
pub(super) fn fuse(function: &mut Function, block: Block) {
    // Each call waits for its first use, with the instructions that only pass its ticket on.
    let (mut waiting, mut calls) = (BTreeMap::<Value, Vec<Value>>::new(), FxHashMap::default());
    let (count, mut rest) = (function.phis(block).count(), Vec::new());
    for value in function[block].body.split_off(count) {
        let args = function[value].args.clone();
        let source = |arg: &Value| calls.get(arg).copied().filter(|it| waiting.contains_key(it));
        let sources = Vec::from_iter(args.iter().filter_map(source));
        match (helper(function, value), &function[value].op, &sources[..]) {
            (Some(Helper::Issue), ..) if function.bits_of(args[2]) == Some(1) => {
                calls.insert(value, value);
                waiting.insert(value, vec![value]);
            }
            (_, Op::Result(_) | Op::Cast(..), &[call]) => {
                calls.insert(value, call);
                waiting.entry(call).or_default().push(value);
            }
            (Some(Helper::Redeem), _, &[call]) if function[call].args[1] == args[1] => {
                function[call].args[2] = args[4];
                if let Op::Call(call) = &mut function[call].op {
                    call.callee = Callee::Runtime(Helper::IssueFor);
                }
                rest.extend(waiting.remove(&call).into_iter().flatten());
            }
            _ => {
                function[block]
                    .body
                    .extend(sources.iter().flat_map(|it| waiting.remove(it)).flatten());
                rest.push(value);
            }
        }
    }
    function[block].body.extend(waiting.into_values().flatten().chain(rest));
}

fn helper(function: &Function, value: Value) -> Option<Helper> {
    match &function[value].op {
        Op::Call(call) if let Callee::Runtime(helper) = call.callee => Some(helper),
        _ => None,
    }
}
