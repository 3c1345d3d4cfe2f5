//! Lifts calls of functions, markers and inline assembly.

use autodiff_ir::{
    Access, Block, Callee, Cast, Effect, FloatPredicate, IntOp, IntPredicate, Marker, Math, Op,
    Role, Type, Value,
};
use smallvec::smallvec;

use super::{Lifted, Lifter, Parts};
use crate::api::{Node, Place};
use crate::known::{self, Assembly, Known, Pair};
use crate::layout::flatten;
use crate::spelling;
use crate::{alias_tags, structs};

impl Lifter<'_> {
    pub(super) fn call(&mut self, call: Node, unwind: Option<Block>) -> Lifted {
        if call.callee().is_assembly() {
            return self.assembly(call);
        }
        let Some(function) = self.host.direct_callee(call) else {
            if known::is_bookkeeping(call) {
                return self.opaque_through_pointer(call);
            }
            if known::is_defined_in_c(call.callee()) {
                let name = known::name(call.callee());
                return Err(format!(
                    "it calls `{name}` by a declaration that does not fit its definition"
                ));
            }
            let template = self.host.templates.number(call);
            let target = self.parts(call.callee())?[0];
            return self.make_call(call, Callee::Indirect(template), Some(target), unwind);
        };
        if let Some(known) = self.host.facts(function).maths {
            return self.maths(call, known);
        }
        if let Some(name) = function.intrinsic_name() {
            return self.intrinsic(call, &name);
        }
        if function.is_declaration() {
            match known::marker(function) {
                Some(Marker::Describe) => return Ok(Parts::new()),
                Some(Marker::Request) => {
                    return Err("it makes a request through a pointer".to_owned());
                }
                Some(Marker::Outside) | None => {}
                Some(marker) => return self.make_call(call, Callee::Marker(marker), None, None),
            }
            if let Some(effect) = known::futex(self.host.module, call, function) {
                return self.opaque(call, effect);
            }
            if let Some(name) = known::bulk_memory(call, function) {
                self.bulk_memory(call, name)?;
                return if call.ty().is_void() {
                    Ok(Parts::new())
                } else {
                    self.parts(call.operand(0))
                };
            }
        }
        let callee = Callee::Direct(self.host.symbol(function), self.host.templates.number(call));
        // The engine does not follow these, so it must be told where their results go.
        let is_known = matches!(
            self.host.facts(function).role,
            Role::Inactive { .. } | Role::Formatting { writes: 0 }
        );
        if let Some(bytes) = function.result_bytes().filter(|_| is_known) {
            let (slot, bytes) = (self.operand(call, 0)?, self.at().size(bytes));
            self.note_overwritten(slot, bytes);
        }
        let results = self.make_call(call, callee, None, unwind)?;
        if let Some(buffer) = known::filled_buffer(function).filter(|_| is_known) {
            let buffer = self.operand(call, buffer)?;
            let mut at = self.at();
            let (count, nothing) =
                (at.cast(Cast::SignExtend, results[0], Type::word()), at.size(0));
            let has_failed = at.compare(IntPredicate::SignedLess, count, nothing);
            let bytes = at.select(has_failed, nothing, count);
            self.note_overwritten(buffer, bytes);
        }
        if let Some(bytes) = known::fresh_bytes(function) {
            let bytes = self.operand(call, bytes)?;
            self.note_overwritten(results[0], bytes);
        }
        Ok(results)
    }

    fn note_overwritten(&mut self, pointer: Value, bytes: Value) {
        let mut at = self.at();
        let args = [pointer, bytes, at.size(1)];
        at.call(Callee::Marker(Marker::Overwritten), &args, &[], None);
    }

    /// A call whose target is an operand like the others, and comes last.
    fn opaque_through_pointer(&mut self, call: Node) -> Lifted {
        let mut args = self.operands(call)?.to_vec();
        args.push(self.parts(call.callee())?[0]);
        self.opaque_on(call, Effect::Barrier, &args)
    }

    fn make_call(
        &mut self,
        call: Node,
        callee: Callee,
        target: Option<Value>,
        unwind: Option<Block>,
    ) -> Lifted {
        let args: Vec<Value> = target.into_iter().chain(self.operands(call)?).collect();
        Ok(self.at().call(callee, &args, &flatten(call.ty())?, unwind).into())
    }

    /// `memcpy`, `memmove` or `memset`, as an intrinsic or from the C library.
    pub(super) fn bulk_memory(&mut self, call: Node, name: &str) -> Lifted {
        let args = self.operands(call)?;
        let align =
            |index| call.attribute(Place::Parameter(index), "align").map_or(1, |it| it.number());
        let volatile = args.get(3).is_some_and(|&flag| self.function.bits_of(flag) == Some(1));
        let (owner, layout) = (alias_tags::owner(call), structs::layout(call));
        let access = |align| Access { volatile, owner, layout, ..Access::aligned(align) };
        let mut at = self.at();
        let bytes = at.resize(args[2], Type::word());
        let (op, source) = if name.starts_with("memset") {
            (Op::Fill(access(align(0))), at.resize(args[1], Type::I8))
        } else {
            (
                Op::Copy { access: access(align(0).min(align(1))), may_overlap: name == "memmove" },
                args[1],
            )
        };
        at.push(op, &[args[0], source, bytes], Type::VOID);
        Ok(Parts::new())
    }

    fn assembly(&mut self, call: Node) -> Lifted {
        match known::assembly(call) {
            Some(Assembly::Barrier) => self.opaque(call, Effect::Barrier),
            Some(Assembly::SquareRoot) => {
                let operand = self.operand(call, 0)?;
                Ok(smallvec![self.at().math(Math::Sqrt, &[operand])])
            }
            None => self.opaque(call, Effect::Unknown),
        }
    }

    /// `math` of the call's leading arguments, computed by the call itself.
    pub(super) fn math_like(&mut self, call: Node, math: Math) -> Lifted<Value> {
        let args = self.operands(call)?;
        let is_ours = matches!(math, Math::ChainMul | Math::StraightThrough);
        let template = (!is_ours).then(|| self.host.templates.number(call));
        let op = Op::Math(math, spelling::lift_flags(call), template);
        Ok(self.same_type(op, &args[..math.arity()]))
    }

    fn maths(&mut self, call: Node, known: Known) -> Lifted {
        match known {
            // std's formula divides by its argument, and loses the higher derivatives at zero.
            Known::Plain(Math::CopySign) if known::ends_asinh(call) => {
                let (x, value) = (self.operand(call, 1)?, self.math_like(call, Math::CopySign)?);
                let mut at = self.at();
                let surrogate = at.math(Math::Asinh, &[x]);
                Ok(smallvec![at.math(Math::StraightThrough, &[surrogate, value])])
            }
            Known::Plain(math)
                if let Some(name) = known::claimed_bessel(self.host.module, math) =>
            {
                Err(format!(
                    "its derivative needs the C library's `{name}`, and the program exports a function of that name"
                ))
            }
            Known::Plain(math) => Ok(smallvec![self.math_like(call, math)?]),
            Known::Discrete => self.opaque(call, Effect::Discrete),
            Known::Pair(pair) if call.ty().is_struct() => {
                Ok(self.returned_pair(call, pair)?.into())
            }
            Known::Pair(pair) => self.stored_pair(call, pair),
        }
    }

    fn returned_pair(&mut self, call: Node, pair: Pair) -> Lifted<[Value; 2]> {
        if pair == Pair::SinCos {
            return Ok([self.math_like(call, Math::Sin)?, self.math_like(call, Math::Cos)?]);
        }
        let (x, second) = (self.operand(call, 0)?, self.opaque(call, Effect::Discrete)?[1]);
        Ok([self.first_of_pair(call, pair, x, second)?, second])
    }

    fn first_of_pair(&mut self, call: Node, pair: Pair, x: Value, second: Value) -> Lifted<Value> {
        let (ty, second_ty) = (self.ty(x), self.ty(second));
        let mut at = self.at();
        Ok(match pair {
            Pair::Frexp => {
                let zero = at.zero(second_ty);
                let exponent = at.int(IntOp::Sub, zero, second);
                at.math(Math::LdExp, &[x, exponent])
            }
            Pair::Modf => {
                let [zero, one, infinity] = [0.0, 1.0, f64::INFINITY].map(|it| at.float(ty, it));
                let (fraction, magnitude) =
                    (at.math(Math::Rem, &[x, one]), at.math(Math::Abs, &[x]));
                let is_infinite = at.compare_floats(FloatPredicate::EQUAL, magnitude, infinity);
                let signed_zero = at.math(Math::CopySign, &[zero, x]);
                at.select(is_infinite, signed_zero, fraction)
            }
            Pair::SinCos => self.math_like(call, Math::Sin)?,
            Pair::LogGammaSign => self.math_like(call, Math::LogGamma)?,
            Pair::RemainderQuotient => self.math_like(call, Math::Remainder)?,
        })
    }

    /// The C library's form, which gives its last result through a pointer.
    fn stored_pair(&mut self, call: Node, pair: Pair) -> Lifted {
        let args = self.operands(call)?;
        let (x, out, access) = (args[0], args[args.len() - 1], Access::aligned(1));
        let ty = self.ty(x);
        if pair == Pair::SinCos {
            let mut at = self.at();
            for (math, out) in [(Math::Sin, args[1]), (Math::Cos, out)] {
                let value = at.math(math, &[x]);
                at.store(access, out, value);
            }
            return Ok(Parts::new());
        }
        // Lowering gives such a template a slot of its own, and reads it as one more result.
        let second_ty = if pair == Pair::Modf { ty } else { Type::I32 };
        let (template, results) = (self.host.templates.number(call), vec![ty, second_ty]);
        let mut at = self.at();
        let opaque = Op::Opaque { template, effect: Effect::Discrete, results };
        let opaque = at.push(opaque, &args[..args.len() - 1], Type::VOID);
        let second = at.push(Op::Result(1), &[opaque], second_ty);
        at.store(access, out, second);
        Ok(smallvec![self.first_of_pair(call, pair, x, second)?])
    }
}
