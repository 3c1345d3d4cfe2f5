//! What a kink or a test is about, in a form that is the same for `-z`, `2 * z` and `z < 0`, or for
//! `a - b`, `b - a` and `a.max(b)`.

use autodiff_ir::{Builder, FloatPredicate, Function, Math, Op, Value};

use super::part::Part;

/// How many products may lie between a quantity and its factors.
const DEEPEST: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Term {
    Value(Part),
    /// The bits of an `f64`, never of minus zero.
    Number(u64),
}

impl Term {
    const ZERO: Term = Term::Number(0);

    fn of(function: &Function, part: Part) -> Term {
        let part = part.source(function);
        part.float(function).map_or(Term::Value(part), Term::number)
    }

    fn number(number: f64) -> Term {
        Term::Number((number + 0.0).to_bits())
    }

    /// Its negative, if the function has that at hand.
    fn negated(self, function: &Function) -> Option<Term> {
        match self {
            Term::Number(bits) => Some(Term::number(-f64::from_bits(bits))),
            Term::Value(part) => matches!(function[part.value].op, Op::Math(Math::Neg, ..))
                .then(|| Term::of(function, part.operand(function, 0))),
        }
    }

    /// What it keeps within a bound, if the two are always on the same side of `level`.
    fn unbounded(self, function: &Function, level: Term) -> Option<Term> {
        let Term::Value(part) = self else { return None };
        let is_clamp = matches!(function[part.value].op, Op::Math(Math::StraightThrough, ..));
        let extremum = if is_clamp { part.operand(function, 0) } else { part };
        let Op::Math(math @ (Math::Min | Math::Max), ..) = function[extremum.value].op else {
            return None;
        };
        let mut terms = [0, 1].map(|index| Term::of(function, extremum.operand(function, index)));
        terms.sort_by_key(|term| matches!(term, Term::Number(_)));
        let is_apart = match (terms[1], level) {
            (Term::Number(bound), Term::Number(level)) => {
                let [bound, level] = [bound, level].map(f64::from_bits);
                if math == Math::Max { bound < level } else { bound > level }
            }
            // This half of `clamp` only meets the upper bound, which is asserted not to be lower.
            _ => is_clamp && math == Math::Max,
        };
        is_apart.then_some(terms[0])
    }
}

/// A difference of two terms.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Factor(Part, Term);

impl Factor {
    pub fn values(self) -> impl Iterator<Item = Value> {
        let second = if let Term::Value(part) = self.1 { Some(part) } else { None };
        [self.0].into_iter().chain(second).map(|part| part.value)
    }

    /// The value, if nothing is subtracted from it.
    pub fn as_value(self) -> Option<Part> {
        (self.1 == Term::ZERO).then_some(self.0)
    }

    /// Compares it with zero, in a way that an enclosing derivative takes for no test of the user's.
    pub fn test(self, builder: &mut Builder, predicate: FloatPredicate) -> Value {
        let first = self.0.read(builder);
        let first = builder.detach(first);
        let second = match self.1 {
            Term::Value(part) => part.read(builder),
            Term::Number(bits) => builder.float(builder.ty(first), f64::from_bits(bits)),
        };
        builder.compare_floats(predicate, first, second)
    }
}

/// A product of factors, as far as its sign goes.
#[derive(Clone, Default)]
pub struct Quantity {
    pub factors: Vec<Factor>,
    pub is_negated: bool,
    /// The factors that the program computes the other way round, so that its `+0.0` is their `-0.0`.
    pub reversed: Vec<Factor>,
}

impl Quantity {
    pub fn of(function: &Function, part: Part) -> Quantity {
        let mut quantity = Quantity::default();
        quantity.times(function, Term::of(function, part), Term::ZERO, DEEPEST);
        quantity
    }

    pub fn of_difference(function: &Function, a: Part, b: Part) -> Quantity {
        let mut quantity = Quantity::default();
        quantity.times(function, Term::of(function, a), Term::of(function, b), DEEPEST);
        quantity
    }

    /// Multiplies by `a - b`.
    fn times(&mut self, function: &Function, a: Term, b: Term, depth: u32) {
        let part = match (a, b) {
            _ if b < a => {
                self.is_negated ^= true;
                return self.times(function, b, a, depth);
            }
            (Term::Number(a), Term::Number(b)) => {
                return self.is_negated ^= f64::from_bits(a) < f64::from_bits(b);
            }
            (Term::Value(part), _) => part,
            (Term::Number(_), Term::Value(_)) => unreachable!("values come first"),
        };
        if let (Some(a), Some(b)) = (a.negated(function), b.negated(function)) {
            return self.times(function, b, a, depth);
        }
        if b.negated(function) == Some(a) || a.negated(function) == Some(b) {
            return self.times(function, a, Term::ZERO, depth);
        }
        let inner = (a.unbounded(function, b).unwrap_or(a), b.unbounded(function, a).unwrap_or(b));
        if inner != (a, b) && depth > 0 {
            return self.times(function, inner.0, inner.1, depth - 1);
        }

        let operand = |index: usize| Term::of(function, part.operand(function, index));

        match function[part.value].op {
            Op::Math(math, ..) if b == Term::ZERO && depth > 0 => match math {
                Math::Convert => self.times(function, operand(0), b, depth - 1),
                Math::Mul | Math::Div => {
                    (0..2).for_each(|index| self.times(function, operand(index), b, depth - 1));
                }
                Math::Sub => self.times_computed(function, operand(0), operand(1), depth - 1),
                Math::Add if let Some(minus) = operand(1).negated(function) => {
                    self.times_computed(function, operand(0), minus, depth - 1);
                }
                _ => self.factors.push(Factor(part, b)),
            },
            _ => self.factors.push(Factor(part, b)),
        }
    }

    /// Multiplies by a difference that the program computes.
    fn times_computed(&mut self, function: &Function, a: Term, b: Term, depth: u32) {
        let was_negated = self.is_negated;
        self.times(function, a, b, depth);
        if self.is_negated != was_negated {
            self.reversed.extend(self.factors.last().filter(|it| it.as_value().is_none()));
        }
    }

    /// Its factors, less those that it shares with `other`.
    pub fn without(&self, other: &Quantity) -> Vec<Factor> {
        let mut rest = self.factors.clone();
        for factor in &other.factors {
            if let Some(at) = rest.iter().position(|it| it == factor) {
                rest.remove(at);
            }
        }
        rest
    }
}
