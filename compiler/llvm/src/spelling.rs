//! Operations, predicates and flags that LLVM and the engine both have, in both directions.

use autodiff_ir::{Flags, FloatPredicate, IntOp, IntPredicate};
use llvm_sys::{
    LLVMFastMathAllowContract, LLVMFastMathAllowReassoc, LLVMFastMathNoSignedZeros,
    LLVMGEPFlagInBounds, LLVMGEPFlagNUSW, LLVMGEPFlagNUW,
};

use crate::api::{LLVMIntPredicate, LLVMRealPredicate, Node, Opcode, Ordering};

const INT_OPS: [(IntOp, Opcode); 13] = [
    (IntOp::Add, Opcode::LLVMAdd),
    (IntOp::Sub, Opcode::LLVMSub),
    (IntOp::Mul, Opcode::LLVMMul),
    (IntOp::UnsignedDiv, Opcode::LLVMUDiv),
    (IntOp::SignedDiv, Opcode::LLVMSDiv),
    (IntOp::UnsignedRem, Opcode::LLVMURem),
    (IntOp::SignedRem, Opcode::LLVMSRem),
    (IntOp::And, Opcode::LLVMAnd),
    (IntOp::Or, Opcode::LLVMOr),
    (IntOp::Xor, Opcode::LLVMXor),
    (IntOp::ShiftLeft, Opcode::LLVMShl),
    (IntOp::ShiftRight, Opcode::LLVMLShr),
    (IntOp::ShiftRightSigned, Opcode::LLVMAShr),
];

const INT_PREDICATES: [(IntPredicate, LLVMIntPredicate); 10] = [
    (IntPredicate::Equal, LLVMIntPredicate::LLVMIntEQ),
    (IntPredicate::NotEqual, LLVMIntPredicate::LLVMIntNE),
    (IntPredicate::UnsignedLess, LLVMIntPredicate::LLVMIntULT),
    (IntPredicate::UnsignedLessOrEqual, LLVMIntPredicate::LLVMIntULE),
    (IntPredicate::UnsignedGreater, LLVMIntPredicate::LLVMIntUGT),
    (IntPredicate::UnsignedGreaterOrEqual, LLVMIntPredicate::LLVMIntUGE),
    (IntPredicate::SignedLess, LLVMIntPredicate::LLVMIntSLT),
    (IntPredicate::SignedLessOrEqual, LLVMIntPredicate::LLVMIntSLE),
    (IntPredicate::SignedGreater, LLVMIntPredicate::LLVMIntSGT),
    (IntPredicate::SignedGreaterOrEqual, LLVMIntPredicate::LLVMIntSGE),
];

const OFFSET_FLAGS: [(Flags, u32); 3] = [
    (Flags::EXACT, LLVMGEPFlagInBounds),
    (Flags::NO_SIGNED_WRAP, LLVMGEPFlagNUSW),
    (Flags::NO_UNSIGNED_WRAP, LLVMGEPFlagNUW),
];

const RELAXED: u32 =
    LLVMFastMathAllowReassoc | LLVMFastMathAllowContract | LLVMFastMathNoSignedZeros;

fn ours<Ours: Copy, Theirs: PartialEq>(table: &[(Ours, Theirs)], theirs: Theirs) -> Option<Ours> {
    table.iter().find(|pair| pair.1 == theirs).map(|pair| pair.0)
}

fn theirs<Ours: PartialEq, Theirs: Copy>(table: &[(Ours, Theirs)], ours: Ours) -> Theirs {
    table.iter().find(|pair| pair.0 == ours).expect("the table is complete").1
}

pub fn lift_int_op(opcode: Opcode) -> Option<IntOp> {
    ours(&INT_OPS, opcode)
}

pub fn lower_int_op(op: IntOp) -> Opcode {
    theirs(&INT_OPS, op)
}

pub fn lift_int_predicate(predicate: LLVMIntPredicate) -> IntPredicate {
    ours(&INT_PREDICATES, predicate).expect("the table is complete")
}

pub fn lower_int_predicate(predicate: IntPredicate) -> LLVMIntPredicate {
    theirs(&INT_PREDICATES, predicate)
}

pub fn lower_float_predicate(predicate: FloatPredicate) -> LLVMRealPredicate {
    use LLVMRealPredicate::*;
    let by_number = [
        LLVMRealPredicateFalse,
        LLVMRealOEQ,
        LLVMRealOGT,
        LLVMRealOGE,
        LLVMRealOLT,
        LLVMRealOLE,
        LLVMRealONE,
        LLVMRealORD,
        LLVMRealUNO,
        LLVMRealUEQ,
        LLVMRealUGT,
        LLVMRealUGE,
        LLVMRealULT,
        LLVMRealULE,
        LLVMRealUNE,
        LLVMRealPredicateTrue,
    ];
    by_number[usize::from(predicate.0)]
}

pub fn lower_ordering(number: u8) -> Ordering {
    use Ordering::*;
    let weaker = [
        LLVMAtomicOrderingNotAtomic,
        LLVMAtomicOrderingUnordered,
        LLVMAtomicOrderingMonotonic,
        LLVMAtomicOrderingAcquire,
        LLVMAtomicOrderingRelease,
    ];
    let found = weaker.into_iter().find(|&ordering| ordering as u8 == number);
    found.unwrap_or(LLVMAtomicOrderingSequentiallyConsistent)
}

pub fn lift_offset_flags(bits: u32) -> Flags {
    Flags(OFFSET_FLAGS.iter().filter(|pair| bits & pair.1 != 0).map(|pair| pair.0.0).sum())
}

type Accessors = (Flags, fn(Node) -> bool, fn(Node, bool));

/// The integer flags that an instruction can have.
fn accessors(opcode: Opcode) -> &'static [Accessors] {
    use Opcode::*;
    match opcode {
        LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMTrunc => &[
            (Flags::NO_UNSIGNED_WRAP, Node::no_unsigned_wrap, Node::set_no_unsigned_wrap),
            (Flags::NO_SIGNED_WRAP, Node::no_signed_wrap, Node::set_no_signed_wrap),
        ],
        LLVMUDiv | LLVMSDiv | LLVMLShr | LLVMAShr => {
            &[(Flags::EXACT, Node::is_exact, Node::set_exact)]
        }
        LLVMOr => &[(Flags::EXACT, Node::is_disjoint, Node::set_disjoint)],
        LLVMZExt | LLVMUIToFP => &[(Flags::EXACT, Node::is_non_negative, Node::set_non_negative)],
        _ => &[],
    }
}

pub fn lift_flags(instruction: Node) -> Flags {
    if instruction.takes_fast_math() && instruction.fast_math() & RELAXED == RELAXED {
        return Flags::RELAXED;
    }
    let accessors = accessors(instruction.opcode()).iter();
    Flags(accessors.filter(|(_, get, _)| get(instruction)).map(|(flag, ..)| flag.0).sum())
}

/// Flags a new value, unless it was folded to a constant.
pub fn with_flags(value: Node, flags: Flags) -> Node {
    if flags == Flags::NONE || !value.is_instruction() {
        return value;
    }
    if value.opcode() == Opcode::LLVMGetElementPtr {
        value.set_offset_flags(
            OFFSET_FLAGS.iter().filter(|it| flags.has(it.0)).map(|it| it.1).sum(),
        );
    } else if flags.has(Flags::RELAXED) && value.takes_fast_math() {
        value.set_fast_math(RELAXED);
    }
    for (flag, _, set) in accessors(value.opcode()) {
        set(value, flags.has(*flag));
    }
    value
}
