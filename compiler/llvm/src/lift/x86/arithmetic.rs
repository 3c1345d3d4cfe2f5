//! The x86 instructions that compute floats.
//!
//! Each has a formula in generic operations. Where that could round differently or miss a special
//! case, the instruction gives the value, and the formula only the derivative.

use autodiff_ir::{Cast, FloatPredicate, IntOp, Math, Type, Value};

use super::Intrinsic;
use crate::api::Node;
use crate::lift::Lifter;
use crate::lift::lanes::group_lanes;

/// The value of AVX-512's last operand that asks for the usual rounding.
const USUAL_ROUNDING: u128 = 4;

/// An instruction's operands, by their jobs.
struct Operands {
    inputs: Vec<Value>,
    immediates: Vec<u128>,
    /// AVX-512's mask, and the lanes that the result has where it is clear.
    masking: Option<(Value, Value)>,
}

impl Lifter<'_> {
    pub(super) fn x86_arithmetic(&mut self, it: &Intrinsic, ty: Type) -> Option<Value> {
        ty.width()?;
        let operands = self.sort_operands(it, ty)?;
        let rounds_as_usual =
            !it.is_avx512 || operands.immediates.iter().all(|&it| it == USUAL_ROUNDING);
        let exact = self.exact_formula(it, &operands, ty);
        let mut value = exact.or_else(|| self.close_formula(it, &operands, ty))?;
        if let Some((mask, others)) = operands.masking {
            let mask = self.signs(mask);
            let mask = self.shuffle(mask, mask, ty.lane_count(), |lane| lane);
            value = self.at().select(mask, value, others);
        }
        if it.is_scalar() {
            let upper_lanes = it.args[usize::from(it.operation == "fixupimm")];
            value = self.first_lane_into(value, upper_lanes);
        } else if let Some(count) = self.ty(it.args[0]).lanes.filter(|&it| Some(it) < ty.lanes) {
            value = self.keep_lanes(value, |lane| lane < count.into());
        }
        if exact.is_some() && rounds_as_usual {
            return Some(value);
        }
        let result = self.run(it, &it.args, ty);
        Some(self.at().math(Math::StraightThrough, &[value, result]))
    }

    fn sort_operands(&mut self, it: &Intrinsic, ty: Type) -> Option<Operands> {
        let (mut inputs, mut immediates, mut mask) = (Vec::new(), Vec::new(), None);
        for (index, &arg) in it.args.iter().enumerate() {
            let arg_type = self.ty(arg);
            let is_converted = index == 1 && it.is_scalar() && it.operation.contains("si");
            if arg_type.lanes.is_some() || !arg_type.is_int() || is_converted {
                inputs.push(arg);
            } else if it.is_avx512 && arg_type.bits() < 32 {
                mask = Some(arg);
            } else {
                immediates.push(self.function.bits_of(arg)?);
            }
        }
        let others = match mask {
            None => None,
            Some(_) if it.is_zeroing => Some(self.function.zero(ty)),
            Some(_) if it.operation == "fixupimm" => inputs.first().copied(),
            Some(_) => Some(inputs.pop().filter(|&others| self.ty(others) == ty)?),
        };
        Some(Operands { inputs, immediates, masking: mask.zip(others) })
    }

    /// The formula that gives the instruction's bits, if it rounds as usual.
    fn exact_formula(&mut self, it: &Intrinsic, operands: &Operands, ty: Type) -> Option<Value> {
        let args = &operands.inputs[..];
        let plain = |lifter: &mut Self, math| lifter.at().math(math, args);
        Some(match (it.operation, args) {
            ("add", [_, _]) => plain(self, Math::Add),
            ("sub", [_, _]) => plain(self, Math::Sub),
            ("mul", [_, _]) => plain(self, Math::Mul),
            ("div", [_, _]) => plain(self, Math::Div),
            ("sqrt", &[.., x]) => self.at().math(Math::Sqrt, &[x]),
            ("rcp" | "rcp14" | "rsqrt" | "rsqrt14", _) if self.takes_one_input(it) => {
                let is_root = it.operation.starts_with("rsqrt");
                let math = if is_root { Math::RsqrtEstimate } else { Math::RecipEstimate };
                self.math_like(it.call, math).ok()?
            }
            ("vfmadd", [_, _, _]) => plain(self, Math::MulAdd),
            ("min" | "max", &[a, b]) => {
                let wins = self.is_ahead(a, b, it.operation == "max");
                self.at().select(wins, a, b)
            }
            ("addsub", [_, _]) => {
                let (difference, sum) = (plain(self, Math::Sub), plain(self, Math::Add));
                self.alternate(difference, sum)
            }
            ("vfmaddsub", &[a, b, c]) => {
                let negated = self.at().math(Math::Neg, &[c]);
                let addend = self.alternate(negated, c);
                self.at().math(Math::MulAdd, &[a, b, addend])
            }
            ("hadd" | "hsub", &[a, b]) => {
                let [even, odd] = [0, 1].map(|parity| self.neighbours(a, b, parity));
                let math = if it.operation == "hadd" { Math::Add } else { Math::Sub };
                self.at().math(math, &[even, odd])
            }
            ("dpps" | "dppd" | "dp", &[a, b]) => {
                self.dot_product(a, b, *operands.immediates.first()?)
            }
            ("cvt" | "cvtpd2ps" | "cvtps2pd" | "cvtsd2ss" | "cvtss2sd", &[.., from])
                if self.ty(from).width().is_some() =>
            {
                let from = self.resize_lanes(from, ty.lane_count());
                self.at().convert(from, ty)
            }
            _ => return None,
        })
    }

    /// Whether the call can be the template of a function of its first operand.
    fn takes_one_input(&self, it: &Intrinsic) -> bool {
        it.call.arguments().skip(1).all(Node::is_constant)
            && (it.args.len() == 1 || !it.is_scalar())
    }

    /// A formula with the instruction's derivative.
    fn close_formula(&mut self, it: &Intrinsic, operands: &Operands, ty: Type) -> Option<Value> {
        let [zero, one] = [0.0, 1.0].map(|number| self.at().float(ty, number));
        let is_from_integers = ["sitofp", "uitofp", "cvtqq", "cvtuqq", "cvtsi", "cvtusi"];
        Some(match (it.operation, &operands.inputs[..]) {
            ("rndscale" | "getexp", _) => zero,
            ("reduce", &[.., x]) => x,
            ("rcp" | "rcp14" | "rsqrt" | "rsqrt14", &[.., x]) => {
                let is_root = it.operation.starts_with("rsqrt");
                let divisor = if is_root { self.at().math(Math::Sqrt, &[x]) } else { x };
                self.at().math(Math::Div, &[one, divisor])
            }
            ("scalef", &[x, _]) => {
                let power = self.run_on(it, &[one], ty);
                self.at().math(Math::Mul, &[x, power])
            }
            ("getmant", &[.., x]) => {
                let mantissa = self.run(it, &it.args, ty);
                let power = self.at().math(Math::Div, &[mantissa, x]);
                let power = self.at().detach(power);
                self.at().math(Math::Mul, &[x, power])
            }
            ("range", &[a, b]) => self.range(it, a, b, *operands.immediates.first()?),
            ("fixupimm", &[a, b, table]) => self.fix_up(it, a, b, table),
            (name, &[.., from]) if is_from_integers.iter().any(|it| name.starts_with(it)) => {
                let cast =
                    if name.contains('u') { Cast::UnsignedToFloat } else { Cast::SignedToFloat };
                let from = self.resize_lanes(from, ty.lane_count());
                self.at().cast(cast, from, ty)
            }
            _ => return None,
        })
    }

    fn is_ahead(&mut self, a: Value, b: Value, is_greater: bool) -> Value {
        let predicate = if is_greater { FloatPredicate::GREATER } else { FloatPredicate::LESS };
        self.at().compare_floats(predicate, a, b)
    }

    /// The lesser or greater of two numbers or magnitudes, with the sign that the instruction gives.
    fn range(&mut self, it: &Intrinsic, a: Value, b: Value, control: u128) -> Value {
        let result = self.run(it, &it.args, self.ty(a));
        let key = |x| if control & 2 == 0 { x } else { self.at().math(Math::Abs, &[x]) };
        let [left, right] = [a, b].map(key);
        let wins = self.is_ahead(left, right, control & 1 != 0);
        let mut at = self.at();
        let is_nan = at.compare_floats(FloatPredicate::UNORDERED, b, b);
        let wins = at.int(IntOp::Or, wins, is_nan);
        let picked = at.select(wins, a, b);
        let negated = at.math(Math::Neg, &[picked]);
        let is_kept = at.compare_floats(FloatPredicate::EQUAL, picked, result);
        at.select(is_kept, picked, negated)
    }

    /// `a`, `b` or a constant, as the table's digit for the class of `b` is zero, one or more.
    fn fix_up(&mut self, it: &Intrinsic, a: Value, b: Value, table: Value) -> Value {
        const ONES: i64 = 0x1111_1111;
        let ty = self.ty(a);
        let mut formula = self.function.zero(ty);
        for (digit, operand) in [(0, a), (1, b)] {
            // With a table of zeros for this digit and of the code for 0.0 elsewhere, it tells which.
            let mut at = self.at();
            let mut differs = at.int_by(IntOp::Xor, table, digit * ONES);
            for distance in [2, 1] {
                let higher = at.int_by(IntOp::ShiftRight, differs, distance);
                differs = at.int(IntOp::Or, differs, higher);
            }
            let differs = at.int_by(IntOp::And, differs, ONES);
            let (probe, one) = (at.int_by(IntOp::ShiftLeft, differs, 3), at.float(ty, 1.0));
            let answer = self.run_on(it, &[one, b, probe], ty);
            let mut at = self.at();
            let is_taken = at.compare_floats(FloatPredicate::EQUAL, answer, one);
            formula = at.select(is_taken, operand, formula);
        }
        formula
    }

    /// Sums neighbours first, as the processor does.
    fn dot_product(&mut self, a: Value, b: Value, control: u128) -> Value {
        let (lanes, group) = (self.ty(a).lane_count(), group_lanes(self.ty(a)));
        let products = self.at().math(Math::Mul, &[a, b]);
        let mut sums = self.keep_lanes(products, |lane| control >> (4 + lane % group) & 1 != 0);
        for distance in [1, 2].into_iter().filter(|&distance| distance < group) {
            let others = self.shuffle(sums, sums, lanes, |lane| lane ^ distance);
            sums = self.at().math(Math::Add, &[sums, others]);
        }
        self.keep_lanes(sums, |lane| control >> (lane % group) & 1 != 0)
    }
}
