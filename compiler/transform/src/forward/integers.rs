//! The shadows of integer instructions, whose operands may be addresses or the bits of floats.
//!
//! Moving whole bytes moves their shadows. Arithmetic on an address keeps its distance to the twin.
//! Anything else that is done to a float's bits goes to the runtime, which alone can see whether a
//! mask or a sum leaves the mantissa in place.

use autodiff_analysis::{Floats, Reading, moved_operands};
use autodiff_ir::bits::byte_move;
use autodiff_ir::codes::{EditOp, edit};
use autodiff_ir::{
    Builder, Cast, Function, Helper, Instruction, IntOp, IntPredicate, Op, Owner, Refusal, Scalar,
    Type, Value, Width,
};
use autodiff_refusals::Hazard;

use super::masks;
use super::sweep::Sweep;
use crate::lanewise;
use crate::signature::bytes_type;

/// Added, it changes every byte, so that the ticket which one is a piece of is no longer valid.
const TEAR: i64 = 0x5b5b_5b5b_5b5b_5b5b;

/// How many instructions back the origin of an integer is looked for.
const FARTHEST_CAST: u32 = 5;

fn comes_from(function: &Function, value: Value, test: fn(Cast) -> bool, depth: u32) -> bool {
    let mut operands = moved_operands(function, value).iter();
    matches!(function[value].op, Op::Cast(cast, _) if test(cast))
        || depth > 0
            && operands
                .any(|&it| function[it].ty.is_int() && comes_from(function, it, test, depth - 1))
}

impl Sweep<'_> {
    pub(super) fn integer(&mut self, value: Value, op: IntOp) -> Value {
        let function = self.source.function();
        let (left, right) = (function[value].args[0], function[value].args[1]);
        let floats = self.job.analysis.floats(self.site(value));
        let floats = if self.is_short_address(value, floats) { Floats::NONE } else { floats };
        let mask = function.bits_of(right).filter(|_| op == IntOp::And);
        let is_move = byte_move(function, value).is_some();
        // A cleared exponent is filled in by an `or` that may look like a move.
        let may_complete = op == IntOp::Or
            && floats.has(Floats::EDITED)
            && matches!(function[value].ty.lane_bits(), 32 | 64)
            && !self.job.analysis.is_address(self.site(value));
        if !floats.is_none() && !is_move || may_complete {
            return self.edit(value, op, floats);
        }
        let (a, b) = (self.bytes(left), self.bytes(right));
        let builder = &mut self.builder();
        let address_mask = mask.filter(|_| floats.is_none());
        match op {
            IntOp::And if address_mask.is_some_and(masks::aligns) => a,
            IntOp::And if let Some(bytes) = address_mask.and_then(masks::low_bytes_of_address) => {
                builder.int_by(IntOp::And, a, bytes as i64)
            }
            IntOp::ShiftRightSigned if is_move && !floats.is_none() => {
                builder.int(IntOp::ShiftRight, a, right)
            }
            IntOp::Or | IntOp::Xor | IntOp::Add | IntOp::Sub => builder.int(op, a, b),
            _ if is_move => builder.int(op, a, right),
            IntOp::And if mask.is_some() => builder.zero(function[value].ty),
            IntOp::And => builder.int(IntOp::Or, a, b),
            _ => a,
        }
    }

    /// The run cannot tell a distance of 32 bits from the shadow of a float's bits, so where the analysis
    /// allows both, the code that makes the operands must decide.
    fn is_short_address(&self, value: Value, floats: Floats) -> bool {
        let function = self.source.function();
        if (Type::word(), function[value].ty) != (Type::I32, Type::I32)
            || !self.job.analysis.is_address(self.site(value))
        {
            return false;
        }
        let has_cast = |test: fn(Cast) -> bool| comes_from(function, value, test, FARTHEST_CAST);
        !has_cast(|it| matches!(it, Cast::Bits | Cast::Truncate))
            && (has_cast(|it| it == Cast::PointerToInt) || !floats.has(Floats::of(Width::F32)))
    }

    fn edit(&mut self, value: Value, op: IntOp, floats: Floats) -> Value {
        let function = self.source.function();
        let (args, ty) = (&function[value].args, function[value].ty);
        let is_bitwise = matches!(op, IntOp::And | IntOp::Or | IntOp::Xor);
        let fits = |bits: &u64| ty.bits() % bits == 0 && (is_bitwise || ty.lane_bits() == *bits);
        let constant = function.bits_of(args[1]);
        // The run cannot tell an `f32`'s shadow from half a distance, so the operation decides.
        let suits_floats = ty.lane_bits() < 64 || is_bitwise && ty.lanes.is_some();
        // Where that is a whole distance, the run judges a sum by its other operand.
        let is_sum =
            ty == Type::word() && matches!(op, IntOp::Add | IntOp::Sub) && constant.is_none();
        let is_address = self.job.analysis.is_address(self.site(value))
            && (!suits_floats || is_sum || constant.is_some_and(|it| masks::suits_address(op, it)));
        let low_bytes =
            constant.filter(|_| is_address && op == IntOp::And).and_then(masks::low_bytes);
        let natural = floats.origin().filter(|_| !is_address).map(|width| 8 * width.bytes());
        let choices = natural.into_iter().chain([ty.lane_bits(), 64, 32]);
        let Some(bits) = choices.filter(|bits| matches!(bits, 32 | 64)).find(fits) else {
            if op == IntOp::Or {
                return self.merge_narrow(value);
            }
            return self.spoil(value, args, ty, Hazard::BitArithmetic);
        };
        let width = if bits == 64 { Width::F64 } else { Width::F32 };
        let is_whole = floats.origin().is_none_or(|origin| origin == width);
        let op = match op {
            IntOp::And => EditOp::And,
            IntOp::Or => EditOp::Or,
            IntOp::Xor => EditOp::Xor,
            IntOp::Add => EditOp::Add,
            IntOp::Sub => EditOp::Sub,
            IntOp::ShiftLeft => EditOp::ShiftLeft,
            IntOp::ShiftRight | IntOp::ShiftRightSigned => EditOp::ShiftRight,
            _ => EditOp::Other,
        };
        let mut code = edit::code(op, if is_whole { width.bytes() } else { 0 });
        code |= self.edit_mode();
        code |= if is_address { edit::ADDRESSES } else { 0 };
        let is_own = |it: &Instruction| matches!(it.op, Op::Load(it) | Op::Store(it) if it.owner != Owner::Program);
        let is_inner = is_address && ty == Type::I32 && function.values.values().any(is_own);
        code |= if is_inner { edit::INNER } else { 0 };
        let may_be_pair = floats.has(Floats::of(Width::F32)) && bits == 64 && low_bytes.is_none();
        code |= if may_be_pair { edit::PAIRS } else { 0 };

        let inputs = [args[0], self.bytes(args[0]), args[1], self.bytes(args[1]), value];
        let text = self.message(value, Hazard::BitArithmetic);
        let (context, outlines) = (self.context(), self.job.outlines_lanes);
        let builder = &mut self.builder();
        let lanes = Type::packed(Scalar::Int(bits as u16), ty.bits() / bits);
        let inputs = inputs.map(|input| builder.reinterpret(input, lanes));
        if outlines && lanes.lanes.is_some() && low_bytes.is_none() {
            let args = [&[context, builder.code(code)], &inputs[..], &text].concat();
            let shadow = lanewise::ask(builder, Helper::Edit, &args, lanes);
            return builder.reinterpret(shadow, ty);
        }
        let shadow = builder.by_lane(lanes, |builder, index| {
            let inputs = inputs.map(|input| {
                let lane = builder.lane(input, index);
                builder.resize(lane, Type::I64)
            });
            let args = [&[context, builder.code(code)], &inputs[..], &text].concat();
            let shadow = builder.ask(Helper::Edit, &args);
            let shadow = low_bytes.map_or(shadow, |bytes| {
                // Only a distance comes back unchanged.
                let is_distance = builder.compare(IntPredicate::Equal, shadow, inputs[1]);
                let piece = builder.int_by(IntOp::And, shadow, bytes as i64);
                builder.select(is_distance, piece, shadow)
            });
            builder.resize(shadow, lanes.lane())
        });
        builder.reinterpret(shadow, ty)
    }

    fn edit_mode(&self) -> u64 {
        match self.job.uses_tickets {
            true => edit::TICKETS,
            false if self.job.is_nested => edit::NESTED,
            false => 0,
        }
    }

    /// The shadow of the mantissa that is read, as far as its conversion at `at` has a slope.
    pub(super) fn read_as_number(&mut self, at: Value, reading: Reading) -> Value {
        let refusal = self.explain(at, Hazard::CoarseReading);
        let operand = [reading.bits, self.bytes(reading.bits)];
        self.edit_each(edit::READ, operand, reading.kept, reading.width, &refusal)
    }

    /// Has the refusal of a torn float name the arithmetic at `at`, which takes it as a `ty`.
    pub(super) fn note_torn(&mut self, at: Value, tickets: Value, ty: Type) {
        if !self.job.locates_tears {
            return;
        }
        let refusal = self.explain(at, Hazard::TornFloat);
        let width = ty.width().expect("arithmetic takes floats");
        self.edit_each(edit::TORN, [tickets; 2], 0, width, &refusal);
    }

    /// An edit of one operand, for each float in it.
    fn edit_each(
        &mut self,
        code: u64,
        [bits, shadow]: [Value; 2],
        kept: u64,
        width: Width,
        refusal: &Refusal,
    ) -> Value {
        let code = code | edit::code(EditOp::Other, width.bytes()) | self.edit_mode();
        let ([text, length], context) = (self.text_of(refusal), self.context());
        let builder = &mut self.builder();
        let ty = builder.ty(bits).as_int();
        let inputs = [bits, shadow].map(|input| builder.reinterpret(input, ty));
        builder.by_lane(ty, |builder, index| {
            let [bits, shadow] = inputs.map(|input| {
                let lane = builder.lane(input, index);
                builder.resize(lane, Type::I64)
            });
            let [code, kept, zero] = [code, kept, 0].map(|it| builder.code(it));
            let args = [context, code, bits, shadow, kept, zero, zero, text, length];
            let shadow = builder.ask(Helper::Edit, &args);
            builder.resize(shadow, ty.lane())
        })
    }

    /// An `or` of odd size can only be putting bytes together.
    fn merge_narrow(&mut self, value: Value) -> Value {
        let args = &self.source.function()[value].args;
        let (a, b) = (self.bytes(args[0]), self.bytes(args[1]));
        let builder = &mut self.builder();
        let ty = builder.ty(value);
        let bytes = Type::packed(Scalar::Int(8), ty.bytes());
        if ty.bits() != bytes.bits() {
            return self.spoil(value, args, ty, Hazard::BitArithmetic);
        }
        let mut used = |of: Value| {
            let (split, zero) = (builder.reinterpret(of, bytes), builder.zero(bytes));
            builder.compare(IntPredicate::NotEqual, split, zero)
        };
        let [left, left_shadow, right, right_shadow] = [args[0], a, args[1], b].map(&mut used);
        let first = builder.int(IntOp::And, left_shadow, right);
        let second = builder.int(IntOp::And, right_shadow, left);
        let clashes = builder.int(IntOp::Or, first, second);
        let clashes = is_nonzero(builder, clashes);
        let merged = builder.int(IntOp::Or, a, b);
        self.spoil_piece(merged, clashes, value, Hazard::BitArithmetic)
    }

    /// The shadow of a result with no known derivative: zero if all `operands` are constant, and
    /// otherwise a mark that refuses to be used as a float.
    pub(super) fn spoil(&mut self, at: Value, operands: &[Value], ty: Type, why: Hazard) -> Value {
        let ty = bytes_type(ty);
        let mut is_active = self.function().zero(Type::BOOL);
        for &operand in operands {
            let shadow = self.bytes(operand);
            let builder = &mut self.builder();
            if !builder.is_zero(shadow) {
                let is_set = is_nonzero(builder, shadow);
                is_active = builder.int(IntOp::Or, is_active, is_set);
            }
        }
        if !ty.bits().is_multiple_of(32) {
            let mut piece = self.function().zero(ty.as_int());
            for &operand in operands {
                let shadow = self.bytes(operand);
                if self.ty(shadow) == ty.as_int() {
                    piece = self.builder().int(IntOp::Or, piece, shadow);
                }
            }
            let piece = self.spoil_piece(piece, is_active, at, why);
            return self.builder().reinterpret(piece, ty);
        }
        let mark = self.mark(EditOp::Other as u64, is_active, at, why);
        let builder = &mut self.builder();
        let mark = builder.resize(mark, Type::I32);
        let marks = builder.by_lane(Type::packed(Scalar::Int(32), ty.bits() / 32), |_, _| mark);
        builder.reinterpret(marks, ty)
    }

    /// Marks a shadow as spoiled, unless it is zero or an address's.
    pub(super) fn spoil_floats(&mut self, at: Value, shadow: Value, is_address: bool) -> Value {
        let ty = self.ty(shadow);
        // A short distance cannot be told from an `f32`'s shadow, so the analysis must allow for one.
        let may_be_address = ty == Type::I64 || ty == Type::word() && is_address;
        let code = EditOp::Other as u64 | if may_be_address { edit::ADDRESSES } else { 0 };
        let marked = self.mark(code, shadow, at, Hazard::BitArithmetic);
        self.builder().resize(marked, ty)
    }

    fn mark(&mut self, code: u64, shadow: Value, at: Value, why: Hazard) -> Value {
        let [text, length] = self.message(at, why);
        let builder = &mut self.builder();
        let (code, zero) = (builder.code(code), builder.code(0));
        let shadow = builder.resize(shadow, Type::I64);
        self.ask_helper(Helper::Edit, &[code, zero, shadow, zero, zero, zero, text, length])
    }

    pub(super) fn refuse_unless_zero(&mut self, number: Value, at: Value, why: Hazard) {
        let mark = self.mark(EditOp::Other as u64, number, at, why);
        self.run_helper(Helper::Check, &[mark]);
    }

    /// Spoils a shadow that has no room for a mark, if `condition` holds. Only a ticket shows
    /// whether such a piece later becomes part of a float, so a tangent is refused at once.
    fn spoil_piece(&mut self, piece: Value, condition: Value, at: Value, why: Hazard) -> Value {
        if !self.job.uses_tickets {
            self.refuse_unless_zero(condition, at, why);
            return piece;
        }
        self.mark(EditOp::Other as u64, condition, at, why);
        // A sum, so that a second edit does not undo the first.
        let builder = &mut self.builder();
        let torn = builder.int_by(IntOp::Add, piece, TEAR);
        builder.select(condition, torn, piece)
    }
}

fn is_nonzero(builder: &mut Builder, value: Value) -> Value {
    let whole = Type::int(builder.ty(value).bits() as u16);
    let (bits, zero) = (builder.reinterpret(value, whole), builder.zero(whole));
    builder.compare(IntPredicate::NotEqual, bits, zero)
}
