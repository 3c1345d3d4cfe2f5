//! Finds what refers to a function or a static.

use crate::api::{Module, Node};

/// The direct calls of a function.
pub fn calls_of(function: Node) -> Vec<Node> {
    let mut users = function.users();
    users.retain(|user| user.is_call() && user.callee() == function);
    users
}

/// The addresses in a variable's initial value: where each is stored, its base and its offset.
pub fn addresses_in(module: Module, variable: Node) -> Vec<(u64, Node, i64)> {
    let mut found = Vec::new();
    let mut pending = Vec::from_iter(variable.initializer().map(|value| (0, value)));
    while let Some((at, value)) = pending.pop() {
        let (base, offset) = module.strip_offsets(value);
        if base.is_global() {
            found.push((at, base, offset));
        } else if value.is_expression() {
            pending.extend(value.operands().map(|operand| (at, operand)));
        } else {
            // Plain data has no operands, and any other aggregate has its members.
            let start = |index| at + module.target().member_offset(value.ty(), index);
            pending
                .extend((0..).zip(value.operands()).map(|(index, member)| (start(index), member)));
        }
    }
    found.sort_by_key(|address| address.0);
    found
}
