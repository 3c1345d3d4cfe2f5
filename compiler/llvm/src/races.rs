//! Instruments the whole program for ThreadSanitizer, derivatives and std included.
//!
//! rustc would do so before the link, where there are no derivatives yet.

use crate::api::{Module, Node, Opcode, Ordering, Session};

pub fn instrument(session: Session, module: Module) {
    for function in module.functions().filter(|it| !it.is_declaration()) {
        function.add_flag("sanitize_thread");
        function.instructions().for_each(absorb_fence);
    }
    session.run_on_module("tsan-module,function(tsan)");
    // The runtime that comes with GCC intercepts these instead.
    for name in ["memcpy", "memmove", "memset"] {
        let Some(own) = module.function(&format!("__tsan_{name}")) else { continue };
        match module.function(name) {
            Some(plain) => own.replace_uses(plain),
            None => own.set_name(name),
        }
    }
}

/// The sanitiser ignores fences. `Arc` has one after a releasing update, and work queues have one before a
/// relaxed store.
fn absorb_fence(instruction: Node) {
    let (weak, strong) = match instruction.opcode() {
        Opcode::LLVMAtomicRMW => {
            (Ordering::LLVMAtomicOrderingRelease, Ordering::LLVMAtomicOrderingAcquireRelease)
        }
        Opcode::LLVMStore => {
            (Ordering::LLVMAtomicOrderingMonotonic, Ordering::LLVMAtomicOrderingRelease)
        }
        _ => return,
    };
    if instruction.ordering() == weak {
        instruction.set_ordering(strong);
    }
}
