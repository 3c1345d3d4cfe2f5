//! Keeps the optimiser from changing what a derivative means before the engine has seen the code.

use crate::api::{Cursor, LLVMRealPredicate, Linkage, Module, Node, Opcode, Place};
use crate::{markers, maths, names, roles};

const FENCE: &str = "llvm.arithmetic.fence";
const FAKE_USE: &str = "llvm.fake.use";
/// Marks a function that we made `noinline`. Its text is unique, so the function is never merged.
const KEPT: &str = "autodiff-kept";

fn is_fence(value: Node) -> bool {
    value.is(Opcode::LLVMCall) && {
        let callee = value.callee();
        callee.is_function() && callee.intrinsic_id() != 0 && callee.name().starts_with(FENCE)
    }
}

/// Whether a comparison is a test of equality, or could be merged with others into one, as in
/// `x >= 1.0 && x <= 1.0`. Zero has two signs, so LLVM never puts it in for what equals it.
fn can_show_equality(test: Node) -> bool {
    use LLVMRealPredicate::*;
    let is_with_zero = test.operands().any(|operand| operand.is_constant() && operand.is_zero());
    match test.float_predicate() {
        LLVMRealOEQ | LLVMRealUNE | LLVMRealONE | LLVMRealUEQ => true,
        LLVMRealORD | LLVMRealUNO => false,
        _ => !is_with_zero,
    }
}

/// Hides the operands of float equality tests, after which LLVM would use one for the other and
/// so lose its derivative. Says whether anything changed.
pub fn fence_equalities(function: Node) -> bool {
    let mut changed = false;
    for test in function.instructions().filter(|test| test.opcode() == Opcode::LLVMFCmp) {
        if !test.operand(0).ty().is_float() || !can_show_equality(test) {
            continue;
        }
        for index in 0..2 {
            let operand = test.operand(index);
            if is_fence(operand) {
                // A fence would keep a test of constants from folding.
                if operand.operand(0).is_constant() {
                    test.set_operand(index, operand.operand(0));
                    changed = true;
                }
            } else if !operand.is_constant() {
                let fence = function.module().intrinsic(FENCE, &[operand.ty()]);
                test.set_operand(index, Cursor::before(test).call(fence, &[operand], None));
                changed = true;
            }
        }
    }
    changed
}

/// Makes the functions that the engine knows by name stay calls, with their own signatures.
pub fn protect(module: Module) {
    for function in module.functions().filter(|function| !function.is_declaration()) {
        fence_equalities(function);
        let is_maths = maths::recognise(function).is_some();
        let symbol = function.name();
        let is_allocator =
            || symbol.contains("__rust_") && roles::allocator(&names::path(&symbol)).is_some();
        if !is_maths && !is_allocator() {
            continue;
        }
        if !function.has_flag("noinline") {
            function.remove_flag("alwaysinline");
            function.add_flag("noinline");
            function.add_attribute(Place::Function, module.context().text_attribute(KEPT, &symbol));
        }
        if !is_maths {
            use_parameters(function);
        }
        if function.linkage() == Linkage::LLVMInternalLinkage {
            function.set_linkage(Linkage::LLVMLinkOnceODRLinkage);
        }
    }
}

/// An allocator may ignore its layout. Its callers must still pass it, for the engine reads it.
fn use_parameters(function: Node) {
    let Some(first) = function.instructions().next() else { return };
    let fake_use = function.module().intrinsic(FAKE_USE, &[]);
    for parameter in function.parameters() {
        Cursor::before(first).call(fake_use, &[parameter], None);
    }
}

/// Undoes `protect` and `fence_equalities`.
pub fn release(module: Module) {
    for function in module.functions() {
        if function.intrinsic_id() != 0 && function.name().starts_with(FENCE) {
            for fence in markers::calls_of(function) {
                fence.replace_uses(fence.operand(0));
                fence.erase();
            }
        } else if function.intrinsic_id() != 0 && function.name() == FAKE_USE {
            markers::calls_of(function).into_iter().for_each(Node::erase);
        } else if function.has_flag(KEPT) {
            function.remove_flag(KEPT);
            function.remove_flag("noinline");
        }
    }
}

/// Whether a pass makes code harder to differentiate, and runs again after linking.
pub fn is_held_back(pass: &[u8]) -> bool {
    const PASSES: [&str; 7] = [
        "LoopVectorizePass",
        "SLPVectorizerPass",
        "VectorCombinePass",
        "LoopUnrollPass",
        "LoopFullUnrollPass",
        "LoopLoadEliminationPass",
        "MergeFunctionsPass",
    ];
    PASSES.iter().any(|name| pass.ends_with(name.as_bytes()))
}
