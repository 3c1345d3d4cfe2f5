//! Draws expressions.

use super::generator::Generator;
use crate::ast::{
    Binary, Buffer, Carrier, Condition, Expr, Fold, Int, Reduction, Scalar, Slice, Unary, Width,
};

impl Generator<'_> {
    /// Exact in both widths.
    pub fn literal(&mut self) -> Expr {
        Expr::Literal((4 + self.random.below(22)) as f64 / self.random.pick(&[16.0, 16.0, -16.0]))
    }

    /// A count up to `most`, which the compiler may or may not know.
    pub fn count(&mut self, most: usize) -> Int {
        let count = if self.random.percent(8) {
            self.random.below(2)
        } else {
            2 + self.random.below(most - 1)
        };
        if self.random.percent(70) { Int::Opaque(count) } else { Int::Literal(count) }
    }

    pub fn index(&mut self, buffer: Buffer) -> Int {
        if self.counters.is_empty() || self.random.percent(12) {
            return match self.random.below(8) {
                0 => Int::Opaque(self.random.below(5)),
                1 => Int::Length(buffer) - Int::Literal(1),
                2 if self.random.percent(40) => {
                    Int::Truncated(Box::new(self.leaf() * Expr::Literal(2.5)))
                }
                _ => Int::Literal(self.random.below(5)),
            };
        }
        let mut counter = || Int::Counter(self.random.pick(&self.counters));
        let (first, second) = (counter(), counter());
        match self.random.below(14) {
            0 => first + Int::Literal(1),
            1 => first - Int::Literal(1),
            2 => (first + second) % Int::Length(buffer),
            3 => Int::Listed(Box::new(first)),
            4 => Int::Length(buffer) - (first + Int::Literal(1)),
            5 => (first * Int::Literal(2) + second) % Int::Length(buffer),
            _ => first,
        }
    }

    fn readable(&mut self, fits: impl Fn(Buffer) -> bool) -> Buffer {
        match self.random.below(10) {
            0 => Buffer::Table,
            1..=5 => Buffer::Input,
            _ => self.buffer_where(fits),
        }
    }

    pub fn slice(&mut self) -> Slice {
        let buffer = self.readable(Buffer::is_slice_of_doubles);
        match self.random.below(6) {
            0 => Slice::Part(buffer, Int::Literal(self.random.below(3)), Int::Length(buffer)),
            1 => {
                let from = self.index(buffer);
                Slice::Part(buffer, from.clone(), from + self.count(3))
            }
            2 => {
                let local = self.buffer_where(Buffer::is_slice_of_doubles);
                let other = self.random.pick(&[Buffer::Table, local]);
                Slice::Either(self.condition(), buffer, other)
            }
            _ => Slice::Whole(buffer),
        }
    }

    pub fn condition(&mut self) -> Condition {
        if !self.counters.is_empty() && self.random.percent(35) {
            let counter = Int::Counter(self.random.pick(&self.counters));
            return match self.random.below(3) {
                0 => Condition::Differs(counter % Int::Literal(2), Int::Literal(0)),
                1 => Condition::Differs(counter, self.index(Buffer::Input)),
                _ => Condition::Below(self.count(3), counter),
            };
        }
        match self.random.below(10) {
            0 => Condition::Below(Int::Opaque(self.random.below(2)), Int::Literal(1)),
            1 => Condition::Equal(
                Box::new(self.leaf()),
                Box::new(Expr::Literal(self.random.pick(&[0.0, 1.0]))),
            ),
            2 if self.random.percent(50) => self.test_of_bits(),
            2..=4 => self.leaf().less_than(self.leaf()),
            _ => self.leaf().less_than(self.literal()),
        }
    }

    fn test_of_bits(&mut self) -> Condition {
        let subject = Box::new(self.leaf());
        match self.random.below(4) {
            0 => Condition::SameBits(subject, Box::new(self.leaf())),
            1 => Condition::SameBits(subject, Box::new(Expr::Literal(1.0))),
            _ => Condition::HasSignBit(subject),
        }
    }

    pub fn leaf(&mut self) -> Expr {
        if !self.bound.is_empty() && self.random.percent(50) {
            return Expr::Scalar(self.random.pick(&self.bound));
        }
        match self.random.below(20) {
            0..=4 => Expr::Scalar(self.random.pick(&self.scalars)),
            5 if self.written.item => Expr::ItemWeight,
            6 if self.random.percent(50) => {
                Expr::Pick(Box::new(self.slice()), self.index(Buffer::Input))
            }
            _ => {
                let buffer = self.readable(|_| true);
                Expr::Load(buffer, self.index(buffer))
            }
        }
    }

    pub fn nonlinear(&mut self, operand: Expr) -> Expr {
        use Unary::{
            Abs, Atan, Cos, Cube, Exp, Floor, Ln, Neg, Power, Recip, Sin, Sqrt, Square, Tanh,
        };
        let choices = [
            Abs, Abs, Atan, Cos, Cube, Exp, Floor, Ln, Neg, Power, Recip, Recip, Sin, Sqrt, Sqrt,
            Sqrt, Square, Tanh,
        ];
        match self.random.pick(&choices) {
            operation @ (Ln | Power | Recip | Sqrt) => positive(operand).apply(operation),
            Floor => operand.clone() - operand.apply(Floor),
            operation => operand.apply(operation),
        }
    }

    pub fn combine(&mut self, left: Expr, right: Expr) -> Expr {
        match self.random.below(24) {
            0..=9 => left * right,
            10..=13 => left + right,
            14..=17 => left - right,
            18 | 19 => left / positive(right),
            20..=22 => left.with(self.random.pick(&[Binary::Min, Binary::Max]), right),
            _ => left.with(self.random.pick(&[Binary::Hypot, Binary::CopySign]), right),
        }
    }

    /// A formula in all of `operands`.
    pub fn formula<const N: usize>(&mut self, operands: [Expr; N]) -> Expr {
        let joined = operands.into_iter().reduce(|left, right| self.combine(left, right));
        let joined = joined.expect("a formula has operands");
        match self.random.below(20) {
            0..=5 => self.nonlinear(joined),
            6 | 7 => joined * self.literal(),
            8 | 9 => joined * self.leaf(),
            10 => joined + self.singular(),
            _ => joined,
        }
    }

    /// A value whose slope is infinite or NaN on a path that contributes nothing.
    pub fn singular(&mut self) -> Expr {
        let operand = self.leaf();
        let cusp = (operand.clone() - operand.clone()).apply(Unary::Sqrt);
        match self.random.below(3) {
            0 => cusp * Expr::FromInt(Int::Opaque(0)),
            1 => (operand.apply(Unary::Abs).apply(Unary::Sqrt) + cusp) * Expr::Literal(0.0),
            _ => {
                let root = operand.clone().apply(self.random.pick(&[Unary::Sqrt, Unary::Ln]));
                Expr::Select(
                    Expr::Literal(0.0).less_than(operand),
                    Box::new(root),
                    Box::new(self.literal()),
                )
            }
        }
    }

    pub fn fold(&mut self) -> Expr {
        use Reduction::{Horner, Max, Min, Product, Sum};
        let (over, partner) = (self.slice(), self.random.percent(40).then(|| self.slice()));
        let (filter, term) = self.binding(partner.is_some(), |this| {
            let p = Expr::Scalar(Scalar::P);
            let filter = this.random.percent(20).then(|| p.clone().less_than(this.literal()));
            let other = if partner.is_some() { Expr::Scalar(Scalar::Q) } else { this.leaf() };
            (filter, this.formula([p, other]))
        });
        let reduction = self.random.pick(&[Sum, Sum, Sum, Product, Min, Max, Horner]);
        Expr::Fold(Box::new(Fold {
            over,
            partner,
            is_reversed: self.random.percent(20),
            filter,
            term,
            reduction,
        }))
    }

    pub fn float(&mut self, depth: usize) -> Expr {
        use Carrier::{Bits, BlackBox, Boxed, Bytes, Optional, Shared, Tuple};
        if depth == 0 {
            return self.leaf();
        }
        let operand = self.float(depth - 1);
        if let Some(topic) = self.topic(15) {
            return self.topical_float(topic, operand);
        }
        match self.random.below(32) {
            0..=4 => self.nonlinear(operand),
            5..=7 => Expr::Select(self.condition(), Box::new(operand), Box::new(self.leaf())),
            8 | 9 => Expr::In(Width::Single, Box::new(operand * self.leaf())),
            10 | 11 => {
                let carrier =
                    self.random.pick(&[Bits, BlackBox, Boxed, Bytes, Optional, Shared, Tuple]);
                Expr::Carried(carrier, Box::new(operand))
            }
            12 | 13 => {
                let captured = self.leaf();
                let body = Box::new(self.formula([Expr::Scalar(Scalar::P), captured]));
                Expr::Apply {
                    is_dynamic: self.random.percent(60),
                    body,
                    argument: Box::new(operand),
                }
            }
            14 => operand * self.fold(),
            15 => operand * Expr::FromInt(self.index(Buffer::Input)),
            16 => operand + self.singular(),
            17 | 18 => operand * self.literal(),
            _ => {
                let other = self.leaf();
                self.combine(operand, other)
            }
        }
    }
}

fn positive(value: Expr) -> Expr {
    value.clone() * value + Expr::Literal(0.5)
}
