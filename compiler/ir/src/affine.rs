//! Addresses and counts as sums, so that two spellings of one number can be seen to be equal.

use std::collections::BTreeMap;

use crate::{Builder, Cast, Function, IntOp, Op, Type, Value};

const DEEPEST: u32 = 10;

/// A sum of multiples of words, modulo their range. The constant term has no value.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Affine(pub BTreeMap<Option<Value>, i64>);

impl Affine {
    pub fn term(value: Option<Value>, times: i64) -> Affine {
        Affine::default().plus(&Affine([(value, 1)].into()), times)
    }

    pub fn of(function: &Function, value: Value) -> Affine {
        Affine::expand(function, value, DEEPEST)
    }

    fn expand(function: &Function, value: Value, depth: u32) -> Affine {
        let instruction = &function[value];
        if let Some(number) = function.signed_of(value) {
            return Affine::term(None, number);
        }
        let operand = |index: usize| Affine::expand(function, instruction.args[index], depth - 1);
        let by = || function.signed_of(instruction.args[1]);
        match instruction.op {
            _ if depth == 0 || !instruction.ty.is_word_sized() => None,
            Op::Int(IntOp::Add, _) | Op::Offset(_) => Some(operand(0).plus(&operand(1), 1)),
            Op::Int(IntOp::Sub, _) => Some(operand(0).plus(&operand(1), -1)),
            Op::Int(IntOp::Mul, _) => by().map(|factor| operand(0).times(factor)),
            Op::Int(IntOp::ShiftLeft, _) => by().map(|shift| operand(0).times(1 << (shift & 63))),
            Op::Cast(Cast::PointerToInt | Cast::IntToPointer, _) => Some(operand(0)),
            _ => None,
        }
        .unwrap_or_else(|| Affine::term(Some(value), 1))
    }

    /// Adds a multiple of another sum.
    pub fn plus(mut self, other: &Affine, times: i64) -> Affine {
        let spare = 64 - Type::word().bits();
        for (&value, &factor) in &other.0 {
            let sum = self.0.entry(value).or_default();
            *sum = sum.wrapping_add(factor.wrapping_mul(times)) << spare >> spare;
        }
        self.0.retain(|_, factor| *factor != 0);
        self
    }

    pub fn times(&self, factor: i64) -> Affine {
        Affine::default().plus(self, factor)
    }

    pub fn constant(&self) -> Option<i64> {
        self.0.keys().all(Option::is_none).then(|| self.0.get(&None).copied().unwrap_or(0))
    }

    /// Computes it, as a word.
    pub fn build(&self, builder: &mut Builder) -> Value {
        self.0.iter().fold(builder.size(0), |sum, (&value, &factor)| {
            let value = value.unwrap_or_else(|| builder.size(1));
            let value = builder.reinterpret(value, Type::word());
            let term = builder.int_by(IntOp::Mul, value, factor);
            builder.int(IntOp::Add, sum, term)
        })
    }
}
