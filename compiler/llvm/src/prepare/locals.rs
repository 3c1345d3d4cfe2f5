//! Undoes a merge that keeps locals in memory.
//!
//! An optimised callee may store through a phi of two addresses of its result. Once it is inlined,
//! those are locals, which LLVM moves to registers behind a select but not behind a phi.

use crate::api::{Cursor, Module, Node, Opcode};

pub fn select_between_locals(function: Node) {
    let module = function.module();
    for block in function.blocks().filter(|block| !block.is_landing()) {
        for phi in block.phis().filter(|phi| phi.ty().is_pointer()).collect::<Vec<_>>() {
            let is_access = |user: &Node| user.is(Opcode::LLVMLoad) || user.is(Opcode::LLVMStore);
            if let Some(locals) =
                two_locals(module, phi).filter(|_| phi.users().iter().all(is_access))
            {
                replace_by_select(module, phi, locals);
            }
        }
    }
}

/// The places in locals that a phi chooses from, if there are exactly two.
fn two_locals(module: Module, phi: Node) -> Option<[(Node, i64); 2]> {
    let mut places = Vec::new();
    for (_, address) in phi.incoming() {
        let place = module.strip_offsets(address);
        if !place.0.is(Opcode::LLVMAlloca) || Some(place.0.block()) != phi.function().first_block()
        {
            return None;
        }
        if !places.contains(&place) {
            places.push(place);
        }
    }
    places.try_into().ok()
}

fn replace_by_select(module: Module, phi: Node, locals: [(Node, i64); 2]) {
    let (context, cursor) = (module.context(), Cursor::before(phi));
    let is_first = cursor.phi(context.int(1));
    for (from, address) in phi.incoming() {
        let chosen = module.strip_offsets(address) == locals[0];
        is_first.add_incoming(from, context.int(1).constant(chosen.into()));
    }
    let mut rest = phi.block().instructions().skip_while(|it| it.is(Opcode::LLVMPHI));
    cursor.move_before(rest.next().expect("a block has a terminator"));
    let [first, second] = locals
        .map(|(local, offset)| cursor.offset(local, context.int(64).constant(offset as u128)));
    phi.replace_uses(cursor.select(is_first, first, second));
    phi.erase();
}
