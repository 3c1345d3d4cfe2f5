//! Recognises code that rustc has inlined before LLVM sees it.
//!
//! It has no symbol left, so only its line tables or its assembly can tell where it is from.

use std::path::PathBuf;

use super::names;
use crate::api::{Metadata, Node, Opcode};

pub const FENCE: &str = "llvm.arithmetic.fence";

/// Whether `function` is the intrinsic of this name, for any type.
pub fn is_intrinsic(function: Node, name: &str) -> bool {
    function.is_function()
        && function.intrinsic_id() != 0
        && function
            .name()
            .strip_prefix(name)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

pub fn is_fence(value: Node) -> bool {
    value.is(Opcode::LLVMCall) && is_intrinsic(value.callee(), FENCE)
}

pub(super) fn source_file(frame: Metadata) -> Option<PathBuf> {
    let (folder, file) = frame.scope().scope_file()?.path();
    Some(folder.join(file))
}

/// Whether an instruction belongs to this method of `f32` or `f64`, or to one that it calls.
pub fn is_in_float_method(instruction: Node, name: &str) -> bool {
    const FILES: [&str; 4] =
        ["core/src/num/f32.rs", "core/src/num/f64.rs", "std/src/num/f32.rs", "std/src/num/f64.rs"];
    let frames = std::iter::successors(instruction.location(), |frame| frame.inlined_at());
    frames.take(2).any(|frame| {
        names::readable(&frame.scope().scope_function()).rsplit("::").next() == Some(name)
            && source_file(frame).is_some_and(|file| FILES.iter().any(|it| file.ends_with(it)))
    })
}

/// Whether a test is the one by which `vec![x; n]` decides that `x` is all zero bits.
pub fn is_zeroing_test(test: Node) -> bool {
    let file = test.location().and_then(source_file);
    file.is_some_and(|file| file.ends_with("alloc/src/vec/is_zero.rs"))
}

/// Whether a load gets the random keys of a new `HashMap`.
///
/// Any other integer from a thread-local may be an address. Taken for one, the keys would make all that
/// lies beside them, and so every entry of the map, seem foreign.
pub fn gets_hash_keys(load: Node) -> bool {
    let mut frames = std::iter::successors(load.location(), |frame| frame.inlined_at());
    load.ty() == load.context().int(64)
        && frames.any(|frame| {
            source_file(frame).is_some_and(|file| file.ends_with("std/src/hash/random.rs"))
                && names::path(&frame.scope().scope_function()).contains("::new")
        })
}

/// Whether a call is the last step of std's `asinh`, which gives the result its argument's sign.
pub fn ends_asinh(call: Node) -> bool {
    // An instruction that leaves a loop loses its line, but it keeps the fence that the line earned.
    let is_marked = |size: Node| {
        is_fence(call.operand(1))
            && size.is(Opcode::LLVMCall)
            && ["log1p", "log1pf"].contains(&&*size.callee().name())
    };
    is_intrinsic(call.callee(), "llvm.copysign")
        && (is_marked(call.operand(0)) || is_in_float_method(call, "asinh"))
}

/// What a piece of inline assembly does.
pub enum Assembly {
    /// It changes no float and no memory.
    Barrier,
    SquareRoot,
}

pub fn assembly(call: Node) -> Option<Assembly> {
    let text = call.callee().assembly();
    // This is how `black_box` hides a value.
    if text.trim().is_empty() && call.ty().is_void() {
        return Some(Assembly::Barrier);
    }
    // `std::arch` asks about the processor like this, saving a register around it.
    let mut mnemonics = text.lines().filter_map(|line| line.split_whitespace().next());
    let is_query = ["mov", "cpuid", "xchg"].map(Some) == [(); 3].map(|()| mnemonics.next());
    if is_query && mnemonics.next().is_none() && !text.contains(['[', ';']) {
        return Some(Assembly::Barrier);
    }
    // The `libm` crate's square root.
    let is_unary = call.argument_count() == 1 && call.operand(0).ty() == call.ty();
    let is_root = matches!(
        text.trim(),
        "sqrtsd ${0:x}, ${0:x}"
            | "sqrtss ${0:x}, ${0:x}"
            | "fsqrt ${0:d}, ${0:d}"
            | "fsqrt ${0:s}, ${0:s}"
    );
    (is_root && is_unary && call.ty().is_float() && !call.ty().is_vector())
        .then_some(Assembly::SquareRoot)
}
