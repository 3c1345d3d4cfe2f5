//! Spells out AVX-512's ternary logic, so that blends and changes of sign are seen as such.

use autodiff_ir::{Builder, IntOp, Value};

/// The truth tables of the three operands themselves.
const OPERANDS: [u8; 3] = [0xf0, 0xcc, 0xaa];

/// The tables that are left when an operand is clear, and when it is set.
fn cofactors(table: u8, operand: usize) -> [u8; 2] {
    let distance = 4 >> operand;
    let (clear, set) = (table & !OPERANDS[operand], table & OPERANDS[operand]);
    [clear | clear << distance, set | set >> distance]
}

/// Prefers an operand that takes one instruction, and then one that chooses between the others.
fn awkwardness([clear, set]: [u8; 2]) -> usize {
    let is_constant = |table| table == 0 || table == 0xff;
    match (clear, set) {
        _ if clear == set => usize::MAX,
        (0, _) | (_, 0xff) => 0,
        _ if is_constant(clear) || is_constant(set) || clear == !set => 1,
        _ => 2 + [clear, set].iter().filter(|table| !OPERANDS.contains(table)).count(),
    }
}

pub(super) fn ternary(at: &mut Builder, operands: [Value; 3], table: u8) -> Value {
    if table == 0 || table == 0xff {
        return at.integer(at.ty(operands[0]), (table as i8).into());
    }
    let index = (0..3).min_by_key(|&index| awkwardness(cofactors(table, index))).unwrap_or(0);
    let ([clear, set], operand) = (cofactors(table, index), operands[index]);
    let mut with = |op, is_inverted: bool, table| {
        let rest = ternary(at, operands, table);
        let operand = at.int_by(IntOp::Xor, operand, -i64::from(is_inverted));
        at.int(op, operand, rest)
    };
    match (clear, set) {
        _ if clear == !set => with(IntOp::Xor, false, clear),
        (0, _) => with(IntOp::And, false, set),
        (_, 0) => with(IntOp::And, true, clear),
        (_, 0xff) => with(IntOp::Or, false, clear),
        (0xff, _) => with(IntOp::Or, true, set),
        _ => {
            let (then, otherwise) = (with(IntOp::And, false, set), with(IntOp::And, true, clear));
            at.int(IntOp::Or, then, otherwise)
        }
    }
}
