//! Keeps the optimiser from changing what a derivative means before the engine has seen the code.

use crate::api::{Cursor, Linkage, Module, Node, Place};
use crate::uses::calls_of;
use crate::{fences, keep, known};

const FAKE_USE: &str = "llvm.fake.use";
/// Marks a function that we made `noinline`. Its text is unique, so the function is never merged.
const KEPT: &str = "autodiff-kept";
/// Each hint on inlining, and the mark of a kept function that had it.
const HINTS: [(&str, &str); 2] =
    [("noinline", "autodiff-was-noinline"), ("alwaysinline", "autodiff-was-alwaysinline")];

/// Hides the functions that the user's stand-ins may replace.
pub fn hide_targets(module: Module) {
    let defined = module.functions().filter(|function| !function.is_declaration());
    defined.filter(|function| keep::is_kept(&function.name())).for_each(hide);
}

/// Makes the functions that the engine knows by name stay calls, with their own signatures.
pub fn protect(module: Module) {
    for function in module.functions().filter(|function| !function.is_declaration()) {
        if known::seam_family(function).is_some() || known::role_in_seam(function).is_some() {
            hide(function);
        }
        let is_maths = known::maths(function).is_some() || known::is_veiled_maths(function);
        if !is_maths && !known::is_rust_allocator(function) {
            continue;
        }
        if !function.has_flag("noinline") {
            keep_call(function);
        }
        if !is_maths {
            use_parameters(function);
        }
        if function.linkage() == Linkage::LLVMInternalLinkage {
            function.set_linkage(Linkage::LLVMLinkOnceODRLinkage);
        }
    }
}

fn keep_call(function: Node) {
    if function.has_flag(KEPT) {
        return;
    }
    for (_, mark) in HINTS.into_iter().filter(|hint| function.has_flag(hint.0)) {
        function.add_attribute(Place::Function, function.context().text_attribute(mark, ""));
    }
    function.remove_flag("alwaysinline");
    function.add_flag("noinline");
    let mark = function.context().text_attribute(KEPT, &function.name());
    function.add_attribute(Place::Function, mark);
}

/// Keeps callers from learning anything about a function that another may stand in for. LLVM draws
/// no conclusions from a body that the linker could exchange.
fn hide(function: Node) {
    keep_call(function);
    // rustc repeats this hint on each call, where it overrides the function's.
    calls_of(function).into_iter().for_each(|call| call.remove_flag("alwaysinline"));
    match function.linkage() {
        Linkage::LLVMInternalLinkage => function.set_linkage(Linkage::LLVMLinkOnceODRLinkage),
        Linkage::LLVMExternalLinkage => function.set_linkage(Linkage::LLVMWeakODRLinkage),
        _ => {}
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

/// Undoes `protect`, and takes the fences down.
pub fn release(module: Module) {
    fences::lower(module);
    for function in module.functions() {
        if known::is_intrinsic(function, FAKE_USE) {
            calls_of(function).into_iter().for_each(Node::erase);
        } else if function.has_flag(KEPT) {
            function.remove_flag(KEPT);
            function.remove_flag("noinline");
            for (hint, mark) in HINTS.into_iter().filter(|hint| function.has_flag(hint.1)) {
                function.remove_flag(mark);
                function.add_flag(hint);
            }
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
    is_among(&PASSES, pass)
}

/// LLVM may give the name of a pass with its namespace.
pub fn is_among(names: &[&str], pass: &[u8]) -> bool {
    names.iter().any(|name| pass.ends_with(name.as_bytes()))
}
