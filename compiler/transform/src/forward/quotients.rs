//! Reverses a division by a sum of exponentials, or its logarithm, in one step.
//!
//! The adjoint of a tiny sum overflows, and that of a huge one underflows, although the share of each
//! term in the sum is an ordinary number. So the adjoint goes straight to the exponents.

use autodiff_analysis::moved_operands;
use autodiff_ir::{Math, Op, Value};

use super::sweep::Sweep;
use crate::job::Mode;
use crate::rules::{Partial, partial};

/// Each term costs a division.
const MOST_TERMS: usize = 8;

/// A value changes by `factor` times the change in `operand`, or else by just that change.
#[derive(Clone, Copy)]
struct Term {
    operand: Value,
    factor: Option<Value>,
    is_negative: bool,
}

impl Sweep<'_> {
    /// The partials of `value` in what its operands are made of, if it is such an operation.
    pub(super) fn quotient_of_exponentials(
        &mut self,
        value: Value,
        math: Math,
    ) -> Option<Vec<(Value, Partial)>> {
        if self.job.mode != Mode::Reverse || !matches!(math, Math::Div | Math::Log) {
            return None;
        }
        let args = &self.source.function()[value].args;
        let sides = args.iter().map(|&arg| {
            let mut terms = Vec::new();
            self.add_terms(value, arg, false, MOST_TERMS, &mut terms).map(|()| terms)
        });
        let sides: Vec<Vec<Term>> = sides.collect::<Option<_>>()?;
        sides.last()?.iter().find(|term| term.factor.is_some())?;

        let (builder, divisor) = (&mut self.builder(), *args.last()?);
        let mut partials = Vec::new();
        for (index, terms) in sides.into_iter().enumerate() {
            for Term { operand, factor, is_negative } in terms {
                if factor.is_none() && !is_negative {
                    partials
                        .push((operand, partial(builder, math, args, value, index, Mode::Reverse)));
                    continue;
                }
                let factor = factor.unwrap_or_else(|| builder.float(builder.ty(value), 1.0));
                let mut slope = builder.math(Math::Div, &[factor, divisor]);
                if index == 1 {
                    slope = builder.math(Math::ChainMul, &[value, slope]);
                }
                if is_negative != (index == 1) {
                    slope = builder.math(Math::Neg, &[slope]);
                }
                partials.push((operand, Partial::Times(slope)));
            }
        }
        Some(partials)
    }

    /// Takes `value` apart as far as it is computed in the block of `user`.
    fn add_terms(
        &self,
        user: Value,
        value: Value,
        is_negative: bool,
        depth: usize,
        terms: &mut Vec<Term>,
    ) -> Option<()> {
        let function = self.source.function();
        let math_of = |value: Value| match function[value].op {
            Op::Math(math, ..) if self.source.homes[value] == self.source.homes[user] => Some(math),
            _ => None,
        };
        let mut add = |operand, factor| {
            terms.extend(self.is_varied(operand).then_some(Term { operand, factor, is_negative }));
        };
        match (math_of(value), moved_operands(function, value)) {
            (Some(math @ (Math::Add | Math::Sub)), &[a, b]) if depth > 0 => {
                self.add_terms(user, a, is_negative, depth - 1, terms)?;
                self.add_terms(user, b, is_negative != (math == Math::Sub), depth - 1, terms)?;
            }
            (Some(Math::Exp), &[exponent]) => add(exponent, Some(value)),
            (Some(Math::Mul), &[a, b])
                if let Some((power, weight)) =
                    [(a, b), (b, a)].into_iter().find(|it| math_of(it.0) == Some(Math::Exp)) =>
            {
                add(function[power].args[0], Some(value));
                add(weight, Some(power));
            }
            _ => add(value, None),
        }
        (terms.len() <= MOST_TERMS).then_some(())
    }
}
