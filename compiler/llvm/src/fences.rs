//! Hides from the optimiser what a test says about a float.
//!
//! LLVM keeps values, not slopes. Once it knows that `x == 1.0` it puts one for the other, and it
//! turns `if x < 0.0 { -x } else { x }` into `abs`. So a test gets its floats through a *fence*, an
//! identity that LLVM cannot see through, and no rewrite can connect the outcome with the value.

use rustc_hash::FxHashMap;

use crate::api::{Cursor, LLVMRealPredicate, Module, Node, Opcode, Ty, TypeKind};
use crate::known::{FENCE, ends_asinh, is_fence, is_intrinsic, is_zeroing_test};
use crate::uses::calls_of;

/// How many integer instructions may lie between a float and a test of its bits.
const DEEPEST: u32 = 4;

/// Whether a pass draws conclusions from tests. Inlining and other passes keep making new ones.
pub fn are_needed_before(pass: &[u8]) -> bool {
    const PASSES: [&str; 6] = [
        "InstCombinePass",
        "InstSimplifyPass",
        "EarlyCSEPass",
        "GVNPass",
        "JumpThreadingPass",
        "CorrelatedValuePropagationPass",
    ];
    PASSES.iter().any(|name| pass.ends_with(name.as_bytes()))
}

/// Puts up the fences that a function lacks. It runs again and again, so it must leave those alone
/// that are there.
pub fn raise(function: Node) {
    use LLVMRealPredicate::{LLVMRealORD, LLVMRealUNO};
    // Whether an integer is used as a float. A slice's length may be in thousands of tests.
    let floats = &mut FxHashMap::default();
    for instruction in function.instructions() {
        match instruction.opcode() {
            // A NaN has no slope to lose.
            Opcode::LLVMFCmp
                if matches!(instruction.float_predicate(), LLVMRealORD | LLVMRealUNO) => {}
            Opcode::LLVMFCmp => (0..2).for_each(|index| fence_float(instruction, index)),
            Opcode::LLVMICmp => {
                restrict_zeroing(instruction);
                (0..2).for_each(|index| fence_bits(instruction, index, floats));
            }
            Opcode::LLVMSwitch => fence_bits(instruction, 0, floats),
            Opcode::LLVMBitCast if is_fence(instruction.operand(0)) => fence_float(instruction, 0),
            Opcode::LLVMCall if is_root_by_power(instruction) => hide(instruction, 1),
            Opcode::LLVMCall if ends_asinh(instruction) => fence_float(instruction, 1),
            _ => {}
        }
    }
}

pub fn lower(module: Module) {
    for function in module.functions().filter(|&function| is_intrinsic(function, FENCE)) {
        for fence in calls_of(function) {
            fence.replace_uses(fence.operand(0));
            fence.erase();
        }
    }
}

fn fence(cursor: &Cursor, value: Node) -> Node {
    let module = cursor.block().function().module();
    cursor.call(module.intrinsic(FENCE, &[value.ty()]), &[value], None)
}

fn hide(user: Node, index: u32) {
    user.set_operand(index, fence(&Cursor::before(user), user.operand(index)));
}

fn fence_float(user: Node, index: u32) {
    let operand = user.operand(index);
    if !is_fence(operand) && !operand.is_constant() && operand.ty().is_float() {
        hide(user, index);
    } else if is_fence(operand) && operand.operand(0).is_constant() {
        // It would keep a test of constants from folding.
        user.set_operand(index, operand.operand(0));
    }
}

/// LLVM spells `pow(x, 0.5)` with tests and an `abs` of its own.
fn is_root_by_power(call: Node) -> bool {
    let is_half = |it: Node| it.bits().and_then(|bits| magnitude(bits, it.ty())) == Some(0.5);
    call.argument_count() == 2
        && is_half(call.operand(1))
        && is_intrinsic(call.callee(), "llvm.pow")
}

/// `vec![x; n]` asks for zeroed memory if `x` is zero, and never stores `x`, whose slope is then
/// lost. This leaves that shortcut to constants, before any pass has drawn conclusions from it.
fn restrict_zeroing(test: Node) {
    let bits = test.operand(0);
    if !bits.is(Opcode::LLVMBitCast) || !test.operand(1).is_zero() {
        return;
    }
    let float = bits.operand(0);
    if float.ty().is_float() && !is_fence(float) && is_zeroing_test(test) {
        let cursor = Cursor::before(test);
        let module = cursor.block().function().module();
        let question = module.intrinsic("llvm.is.constant", &[float.ty()]);
        let is_constant = cursor.call(question, &[float], None);
        // The fence also tells later rounds that this test has been seen.
        let hidden = cursor.cast(Opcode::LLVMBitCast, fence(&cursor, float), bits.ty());
        test.set_operand(0, cursor.select(is_constant, hidden, bits.ty().constant(1)));
    }
}

/// Fences an operand of an integer test, if it may be the bits of a float.
fn fence_bits(test: Node, index: u32, floats: &mut FxHashMap<Node, bool>) {
    let operand = test.operand(index);
    if operand.is_constant() || operand.ty().lane().kind() != TypeKind::LLVMIntegerTypeKind {
        return;
    }
    fence_sources(operand, DEEPEST);
    let is_hidden = operand.is(Opcode::LLVMBitCast) && is_fence(operand.operand(0));
    let Some(float) = float_as_wide(operand.ty()).filter(|_| !is_hidden) else { return };
    let is_like_float = |other: Node| {
        let size = other.bits().and_then(|bits| magnitude(bits, other.ty()));
        size.is_some_and(|size| (1e-9..1e18).contains(&size))
    };
    let is_compared_with_float = match test.opcode() {
        Opcode::LLVMSwitch => {
            (1..test.successor_count()).any(|it| is_like_float(test.case_value(it)))
        }
        _ => is_like_float(test.operand(1 - index)),
    };
    let is_used_as_float = || operand.users().into_iter().any(is_use_as_float);
    if is_compared_with_float || *floats.entry(operand).or_insert_with(is_used_as_float) {
        let cursor = Cursor::before(test);
        let hidden = fence(&cursor, cursor.cast(Opcode::LLVMBitCast, operand, float));
        test.set_operand(index, cursor.cast(Opcode::LLVMBitCast, hidden, operand.ty()));
    }
}

/// Fences the floats from whose bits an integer is computed.
fn fence_sources(value: Node, depth: u32) {
    use Opcode::*;
    match value.is_instruction().then(|| value.opcode()) {
        Some(LLVMBitCast) => fence_float(value, 0),
        Some(LLVMAnd | LLVMOr | LLVMXor | LLVMShl | LLVMLShr | LLVMAShr | LLVMTrunc)
            if depth > 0 =>
        {
            value.operands().for_each(|operand| fence_sources(operand, depth - 1));
        }
        _ => {}
    }
}

/// Whether an instruction takes an integer as a float, other than for a fence.
fn is_use_as_float(user: Node) -> bool {
    user.is(Opcode::LLVMBitCast) && user.ty().is_float() && !user.users().into_iter().all(is_fence)
}

fn float_as_wide(ty: Ty) -> Option<Ty> {
    match ty.kind() {
        TypeKind::LLVMIntegerTypeKind if ty.int_bits() == 32 => Some(ty.context().float()),
        TypeKind::LLVMIntegerTypeKind if ty.int_bits() == 64 => Some(ty.context().double()),
        _ => None,
    }
}

/// The size of the float that a scalar's bits spell.
fn magnitude(bits: u128, ty: Ty) -> Option<f64> {
    match float_as_wide(ty).unwrap_or(ty).kind() {
        TypeKind::LLVMFloatTypeKind => Some(f32::from_bits(bits as u32).abs().into()),
        TypeKind::LLVMDoubleTypeKind => Some(f64::from_bits(bits as u64).abs()),
        _ => None,
    }
}
