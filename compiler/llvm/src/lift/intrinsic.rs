//! Lifts LLVM's own intrinsics, other than the float functions.

use autodiff_ir::{Cast, Constant, Effect, Flags, IntOp, IntPredicate, Math, Op, Value};
use smallvec::smallvec;

use super::{Lifted, Lifter, Parts};
use crate::api::Node;
use crate::layout::lift_type;
use crate::spelling;

impl Lifter<'_> {
    pub(super) fn intrinsic(&mut self, call: Node, name: &str) -> Lifted {
        let value = match name {
            "lifetime.start"
            | "lifetime.end"
            | "assume"
            | "donothing"
            | "sideeffect"
            | "fake.use"
            | "experimental.noalias.scope.decl"
            | "var.annotation"
            | "invariant.end" => return Ok(Parts::new()),
            "arithmetic.fence"
            | "expect"
            | "expect.with.probability"
            | "ssa.copy"
            | "ptr.annotation"
            | "launder.invariant.group"
            | "strip.invariant.group" => return self.parts(call.operand(0)),
            "memcpy" | "memcpy.inline" | "memmove" | "memset" | "memset.inline" => {
                return self.bulk_memory(call, name);
            }
            "trap"
            | "debugtrap"
            | "ubsantrap"
            | "prefetch"
            | "instrprof.increment"
            | "readcyclecounter" => return self.opaque(call, Effect::Barrier),
            "fptosi.sat" | "fptoui.sat" | "is.fpclass" | "ctpop" | "ctlz" | "cttz" | "scmp"
            | "ucmp" | "objectsize" => return self.opaque(call, Effect::Discrete),
            // A caller may yet turn an active value into a constant. "No" is always allowed.
            "is.constant" => Some(self.function.zero(lift_type(call.ty())?)),
            "uadd.with.overflow" | "sadd.with.overflow" => return self.checked(call, IntOp::Add),
            "usub.with.overflow" | "ssub.with.overflow" => return self.checked(call, IntOp::Sub),
            "umul.with.overflow" | "smul.with.overflow" => return self.checked(call, IntOp::Mul),
            "threadlocal.address" => Some(self.thread_local(call)?),
            _ if name.starts_with("masked.") => return self.masked(call, name),
            _ if name.starts_with("x86.") => return self.x86(call, &name["x86.".len()..]),
            _ if let Some(name) = name.strip_prefix("aarch64.").or(name.strip_prefix("arm.")) => {
                return self.neon(call, name);
            }
            _ if let Some(name) = name.strip_prefix("wasm.") => return self.wasm(call, name),
            _ => {
                let args = self.operands(call)?;
                match name.strip_prefix("vector.reduce.") {
                    Some(operation) => self.reduction(call, operation, &args),
                    None => self.integer_intrinsic(name, &args),
                }
            }
        };
        value.map_or_else(|| self.unknown_intrinsic(call), |value| Ok(smallvec![value]))
    }

    pub(super) fn unknown_intrinsic(&mut self, call: Node) -> Lifted {
        let is_pure = call.callee().touches_no_memory();
        self.opaque(call, if is_pure { Effect::Pure } else { Effect::Unknown })
    }

    /// The call's own result, with the derivative of a formula.
    pub(super) fn with_slope_of(&mut self, call: Node, formula: Value) -> Lifted {
        let result = self.opaque(call, Effect::Discrete)?[0];
        Ok(smallvec![self.at().math(Math::StraightThrough, &[formula, result])])
    }

    fn thread_local(&mut self, call: Node) -> Lifted<Value> {
        let address = self.operand(call, 0)?;
        let Op::Constant(Constant::Address(symbol, offset)) = self.function[address].op else {
            return Err("it computes which thread-local to use".to_owned());
        };
        let mut at = self.at();
        let start = at.push(Op::ThreadLocal(symbol), &[], at.ty(address));
        Ok(at.offset_by(start, offset))
    }

    /// The value is plain arithmetic, so that the engine can count with it.
    fn checked(&mut self, call: Node, op: IntOp) -> Lifted {
        let args = self.operands(call)?;
        let value = self.same_type(Op::Int(op, Flags::NONE), &args);
        Ok(smallvec![value, self.opaque(call, Effect::Discrete)?[1]])
    }

    fn integer_intrinsic(&mut self, name: &str, args: &[Value]) -> Option<Value> {
        if let (Some(predicate), &[a, b]) = (extremum(name), args) {
            return Some(self.choose(predicate, a, b));
        }
        let ty = self.ty(*args.first()?);
        let mut at = self.at();
        Some(match (name, args) {
            ("bswap", _) => at.push(Op::ByteSwap, args, ty),
            ("abs", &[a, _]) => {
                let zero = at.zero(ty);
                let negated = at.int(IntOp::Sub, zero, a);
                let is_negative = at.compare(IntPredicate::SignedLess, a, zero);
                at.select(is_negative, negated, a)
            }
            ("usub.sat", &[a, b]) => {
                let (zero, difference) = (at.zero(ty), at.int(IntOp::Sub, a, b));
                let fits = at.compare(IntPredicate::UnsignedGreater, a, b);
                at.select(fits, difference, zero)
            }
            ("uadd.sat", &[a, b]) => {
                let (most, sum) = (at.integer(ty, -1), at.int(IntOp::Add, a, b));
                let wrapped = at.compare(IntPredicate::UnsignedLess, sum, a);
                at.select(wrapped, most, sum)
            }
            ("fshl" | "fshr", &[high, low, amount]) => {
                let bits = ty.lane_bits() as i64;
                let amount = (at.function.bits_of(amount)? % bits as u128) as i64;
                let left = if name == "fshl" { amount } else { bits - amount };
                if amount == 0 {
                    return Some(if name == "fshl" { high } else { low });
                }
                let high = at.int_by(IntOp::ShiftLeft, high, left);
                let low = at.int_by(IntOp::ShiftRight, low, bits - left);
                at.push(Op::Int(IntOp::Or, Flags::EXACT), &[high, low], ty)
            }
            ("ptrmask", &[pointer, mask]) if ty.lanes.is_none() => {
                let address = at.cast(Cast::PointerToInt, pointer, ty.as_int());
                let masked = at.int(IntOp::And, address, mask);
                let step = at.int(IntOp::Sub, masked, address);
                at.offset(pointer, step)
            }
            _ => return None,
        })
    }

    /// `a` if it compares so with `b`, and else `b`.
    fn choose(&mut self, predicate: IntPredicate, a: Value, b: Value) -> Value {
        let mut at = self.at();
        let holds = at.compare(predicate, a, b);
        at.select(holds, a, b)
    }

    /// Combines the lanes in order, after the starting value if there is one.
    fn reduction(&mut self, call: Node, operation: &str, args: &[Value]) -> Option<Value> {
        let (&vector, start) = args.split_last()?;
        let flags = spelling::lift_flags(call);
        let is_float = call.ty().is_float();
        let op = match operation {
            "fadd" if is_float => Some(Op::Math(Math::Add, flags, None)),
            "fmul" if is_float => Some(Op::Math(Math::Mul, flags, None)),
            "fmin" if is_float => Some(Op::Math(Math::Min, flags, None)),
            "fmax" if is_float => Some(Op::Math(Math::Max, flags, None)),
            "add" => Some(Op::Int(IntOp::Add, Flags::NONE)),
            "mul" => Some(Op::Int(IntOp::Mul, Flags::NONE)),
            "and" => Some(Op::Int(IntOp::And, Flags::NONE)),
            "or" => Some(Op::Int(IntOp::Or, Flags::NONE)),
            "xor" => Some(Op::Int(IntOp::Xor, Flags::NONE)),
            _ => extremum(operation).map(Op::IntCompare),
        }?;
        let lanes: Vec<Value> =
            (0..self.ty(vector).lane_count()).map(|it| self.at().lane(vector, it)).collect();
        start.iter().copied().chain(lanes).reduce(|a, b| match op {
            Op::IntCompare(predicate) => self.choose(predicate, a, b),
            _ => self.same_type(op.clone(), &[a, b]),
        })
    }
}

fn extremum(name: &str) -> Option<IntPredicate> {
    Some(match name {
        "umin" => IntPredicate::UnsignedLess,
        "umax" => IntPredicate::UnsignedGreater,
        "smin" => IntPredicate::SignedLess,
        "smax" => IntPredicate::SignedGreater,
        _ => return None,
    })
}
