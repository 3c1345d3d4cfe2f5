//! Finds what refers to a function or a static.

use rustc_hash::FxHashSet;

use crate::api::{Linkage, Module, Node};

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

/// The bytes of a constant string, which may be wrapped in a struct.
pub fn leading_bytes(constant: Node) -> Vec<u8> {
    if constant.ty().is_struct() {
        return constant.member(0).map(leading_bytes).unwrap_or_default();
    }
    if !constant.is_data_array() {
        return Vec::new();
    }
    (0..).map_while(|index| u8::try_from(constant.member(index)?.bits()?).ok()).collect()
}

/// Whether anything leads to a global from outside the module, or from one of `roots`.
pub fn is_live(global: Node, roots: &FxHashSet<Node>) -> bool {
    leads_to(global, roots, FxHashSet::default())
}

/// Whether anything leads to a global from outside the module, other than through `functions`.
pub fn is_live_apart_from(global: Node, functions: FxHashSet<Node>) -> bool {
    leads_to(global, &FxHashSet::default(), functions)
}

fn leads_to(global: Node, roots: &FxHashSet<Node>, mut seen: FxHashSet<Node>) -> bool {
    use Linkage::{LLVMInternalLinkage, LLVMLinkOnceODRLinkage, LLVMPrivateLinkage};
    let is_exported = |it: Node| {
        !it.is_declaration()
            && !matches!(
                it.linkage(),
                LLVMInternalLinkage | LLVMPrivateLinkage | LLVMLinkOnceODRLinkage
            )
    };
    let mut pending = vec![global];
    while let Some(next) = pending.pop() {
        if roots.contains(&next) || next.is_global() && is_exported(next) {
            return true;
        }
        pending.extend(next.holders().filter(|&it| seen.insert(it)));
    }
    false
}
