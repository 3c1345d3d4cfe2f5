//! Evaluates expressions.

use super::dual::Dual;
use super::frame::{Frame, Item};
use super::outcome::{Invalid, Outcome, require};
use crate::ast::Width::{Double, Single};
use crate::ast::{
    Binary, Buffer, Condition, Expr, Fold, INDICES, Int, Reduction, Scalar, Slice, Text, Unary,
    Width,
};

fn horner(sum: Dual, term: Dual) -> Outcome<Dual> {
    sum.binary(Binary::Mul, Dual::constant(-0.75), Double)?.binary(Binary::Add, term, Double)
}

pub fn horner_sum(terms: &[Dual]) -> Outcome<Dual> {
    terms.iter().try_fold(Dual::constant(0.0), |sum, term| horner(sum, *term))
}

fn weight(item: &Item) -> Outcome<Dual> {
    match *item {
        Item::List(ref list) => horner_sum(list),
        Item::Count(count) | Item::Text(count) => Ok(Dual::constant(count as f64)),
        Item::Double(value) => Ok(value),
        Item::Pair(ref pair) => pair[0].binary(Binary::Mul, pair[1], Single),
        Item::Boxed(value) => value.binary(Binary::Mul, value, Double),
    }
}

fn same_bits(left: &Dual, right: &Dual) -> Outcome<bool> {
    left.compare(right)?;
    Ok(left.value.to_bits() == right.value.to_bits())
}

impl Frame<'_> {
    pub fn buffer(&mut self, buffer: Buffer) -> &mut Vec<Dual> {
        &mut self.buffers[buffer as usize]
    }

    pub fn scalar(&mut self, scalar: Scalar) -> &mut Dual {
        &mut self.scalars[scalar as usize]
    }

    /// Binds `p`, and `q` if there is a partner, for as long as `inside` takes.
    pub fn binding<T>(
        &mut self,
        p: Dual,
        q: Option<Dual>,
        inside: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = (*self.scalar(Scalar::P), *self.scalar(Scalar::Q));
        *self.scalar(Scalar::P) = p;
        *self.scalar(Scalar::Q) = q.unwrap_or(outer.1);
        let result = inside(self);
        *self.scalar(Scalar::P) = outer.0;
        *self.scalar(Scalar::Q) = outer.1;
        result
    }

    pub fn int(&mut self, int: &Int) -> Outcome<usize> {
        Ok(match int {
            Int::Literal(value) | Int::Opaque(value) => *value,
            Int::Counter(counter) => self.counters[*counter as usize],
            Int::Length(buffer) => self.buffer(*buffer).len(),
            Int::Add(left, right) => self.int(left)? + self.int(right)?,
            Int::Sub(left, right) => self.int(left)?.saturating_sub(self.int(right)?),
            Int::Mul(left, right) => self.int(left)? * self.int(right)?,
            Int::Rem(left, right) => {
                self.int(left)?.checked_rem(self.int(right)?).ok_or(Invalid)?
            }
            Int::Listed(index) => *INDICES.get(self.int(index)?).ok_or(Invalid)?,
            Int::Truncated(float) => {
                let floor = self.float(float, Double)?.unary(Unary::Floor, Double)?;
                (floor.value as usize).min(4)
            }
        })
    }

    pub fn holds(&mut self, condition: &Condition) -> Outcome<bool> {
        let mut order =
            |left, right| self.float(left, Double)?.compare(&self.float(right, Double)?);
        Ok(match condition {
            Condition::Less(left, right) => order(left, right)?.is_lt(),
            Condition::Equal(left, right) => order(left, right)?.is_eq(),
            Condition::SameBits(left, right) => {
                let (left, right) = (self.float(left, Double)?, self.float(right, Double)?);
                same_bits(&left, &right)?
            }
            Condition::HasSignBit(value) => {
                self.float(value, Double)?.classify(f64::is_sign_negative)?
            }
            Condition::Below(left, right) => self.int(left)? < self.int(right)?,
            Condition::Differs(left, right) => self.int(left)? != self.int(right)?,
        })
    }

    /// The text, and the noise of the number that it shows.
    fn text(&mut self, text: &Text) -> Outcome<(String, f64)> {
        Ok(match text {
            Text::Literal(value) => (value.to_string(), 0.0),
            Text::Number(int) => (format!("{}.5", self.int(int)?), 0.0),
            Text::Message(int) => (format!("row {}", self.int(int)?), 0.0),
            Text::Shown(value) => {
                let shown = self.float(value, Double)?;
                require(shown.value.is_finite())?;
                (shown.value.to_string(), shown.noise)
            }
        })
    }

    pub fn text_length(&mut self, text: &Text) -> Outcome<usize> {
        let (text, noise) = self.text(text)?;
        require(noise == 0.0).map(|()| text.len())
    }

    pub fn choose<T>(&mut self, condition: &Condition, yes: T, no: T) -> Outcome<T> {
        Ok(if self.holds(condition)? { yes } else { no })
    }

    pub fn slice(&mut self, slice: &Slice) -> Outcome<Vec<Dual>> {
        match slice {
            Slice::Whole(buffer) => Ok(self.buffer(*buffer).clone()),
            Slice::Part(buffer, from, to) => {
                let range = self.int(from)?..self.int(to)?;
                Ok(self.buffer(*buffer).get(range).ok_or(Invalid)?.to_vec())
            }
            Slice::Either(condition, yes, no) => {
                let chosen = self.choose(condition, *yes, *no)?;
                Ok(self.buffer(chosen).clone())
            }
        }
    }

    pub fn zip(
        &mut self,
        over: Vec<Dual>,
        partner: &Option<Slice>,
    ) -> Outcome<Vec<(Dual, Option<Dual>)>> {
        Ok(match partner {
            Some(partner) => {
                over.into_iter().zip(self.slice(partner)?.into_iter().map(Some)).collect()
            }
            None => over.into_iter().map(|element| (element, None)).collect(),
        })
    }

    pub fn float(&mut self, expr: &Expr, width: Width) -> Outcome<Dual> {
        let value = match expr {
            Expr::Literal(value) => Dual::constant(*value),
            Expr::Scalar(scalar) => *self.scalar(*scalar),
            Expr::Load(buffer, index) => {
                let index = self.int(index)?;
                *self.buffer(*buffer).get(index).ok_or(Invalid)?
            }
            Expr::Pick(slice, index) => *self.slice(slice)?.get(self.int(index)?).ok_or(Invalid)?,
            Expr::FromInt(int) => Dual::constant(self.int(int)? as f64),
            Expr::Unary(operation, operand) => {
                return self.float(operand, width)?.unary(*operation, width);
            }
            Expr::Binary(operation, left, right) => {
                return self.float(left, width)?.binary(
                    *operation,
                    self.float(right, width)?,
                    width,
                );
            }
            Expr::Select(condition, yes, no) => {
                let chosen = self.choose(condition, yes, no)?;
                return self.float(chosen, width);
            }
            Expr::In(inner, operand) => self.float(operand, *inner)?,
            Expr::Carried(_, operand) => return self.float(operand, width),
            Expr::Apply { body, argument, .. } => {
                let argument = self.float(argument, Double)?;
                self.binding(argument, None, |frame| frame.float(body, Double))?
            }
            Expr::Keyed { subject, key, equal, other } => {
                let subject = self.float(subject, Double)?;
                let arm = if same_bits(&subject, &Dual::constant(*key))? { equal } else { other };
                self.binding(subject, None, |frame| frame.float(arm, Double))?
            }
            Expr::Parsed(attempt) if self.holds(&attempt.test)? => {
                self.float(&attempt.success, Double)?
            }
            Expr::Parsed(attempt) => {
                let (text, noise) = self.text(&attempt.failure)?;
                let mut parsed = Dual::constant(text.parse().unwrap_or(0.25));
                parsed.noise = noise;
                parsed
            }
            Expr::Ruled(operand) => self.float(operand, Double)?.unary(Unary::Tanh, Double)?,
            Expr::Fold(fold) => self.fold(fold)?,
            Expr::ItemWeight => weight(&self.item)?,
            Expr::ItemsWeight => self
                .items
                .iter()
                .try_fold(Dual::constant(0.0), |sum, item| horner(sum, weight(item)?))?,
        };
        Ok(value.to(width))
    }

    fn fold(&mut self, fold: &Fold) -> Outcome<Dual> {
        let over = self.slice(&fold.over)?;
        let mut pairs = self.zip(over, &fold.partner)?;
        if fold.is_reversed {
            pairs.reverse();
        }
        let (start, operation) = match fold.reduction {
            Reduction::Sum => (-0.0, Some(Binary::Add)),
            Reduction::Product => (1.0, Some(Binary::Mul)),
            Reduction::Min => (f64::INFINITY, Some(Binary::Min)),
            Reduction::Max => (f64::NEG_INFINITY, Some(Binary::Max)),
            Reduction::Horner => (0.0, None),
        };
        let mut total = Dual::constant(start);
        for (p, q) in pairs {
            self.spend()?;
            total = self.binding(p, q, |frame| {
                if !fold.filter.as_ref().map_or(Ok(true), |filter| frame.holds(filter))? {
                    return Ok(total);
                }
                let mut term = frame.float(&fold.term, Double)?;
                // rayon chooses the order, and so the rounding.
                if frame.program.is_parallel && fold.reduction.is_unordered() {
                    term.noise += f64::EPSILON * term.value.abs();
                }
                match operation {
                    Some(Binary::Min | Binary::Max) if total.value == start => Ok(term),
                    Some(operation) => total.binary(operation, term, Double),
                    None => horner(total, term),
                }
            })?;
        }
        Ok(total)
    }
}
