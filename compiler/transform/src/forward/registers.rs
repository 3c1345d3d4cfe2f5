//! The shadows of instructions that touch no memory.

use autodiff_analysis::{Floats, Form, Route, moved_operands, readings};
use autodiff_ir::{
    Builder, Cast, Flags, Helper, Instruction, IntOp, Math, Op, Scalar, Type, Value, Width,
};

use super::sweep::Sweep;
use crate::linear::{Linear, Target};
use crate::rules::{Partial, bits_partial, partial};
use crate::signature::bytes_type;

/// The top bits of a 64-bit pointer that no address uses.
const TAG_BITS: i64 = 16;

impl Sweep<'_> {
    pub(super) fn register(&mut self, value: Value) {
        let instruction = &self.source.function()[value];
        match (self.form(value), &instruction.op) {
            (None, _) => {}
            (Some(form), Op::Math(math, ..)) => self.math(value, *math, form),
            (Some(form), Op::Cast(Cast::SignedToFloat | Cast::UnsignedToFloat, _)) => {
                self.conversion(value, form);
            }
            (Some(Form::Bytes), _) => self.move_bytes(value, instruction),
            (Some(Form::Derivatives(width)), _) => self.move_adjoints(value, instruction, width),
        }
    }

    fn math(&mut self, value: Value, math: Math, form: Form) {
        let function = self.source.function();
        let args = &function[value].args;
        let is_square = math == Math::Mul && args[0] == args[1];
        let operands = if is_square { &args[..1] } else { moved_operands(function, value) };
        let partials = self.quotient_of_exponentials(value, math).unwrap_or_else(|| {
            let mode = self.job.mode;
            let varied = (0..operands.len()).filter(|&at| self.is_varied(operands[at]));
            let varied: Vec<usize> = varied.collect();
            let builder = &mut self.builder();
            let partial = |index| match is_square {
                true => (args[0], Partial::Times(builder.math(Math::Add, args))),
                false => (args[index], partial(builder, math, args, value, index, mode)),
            };
            varied.into_iter().map(partial).collect()
        });
        let mut terms = Vec::new();
        for (operand, partial) in partials {
            let (ty, floats) = (self.ty(operand), self.job.analysis.floats(self.site(operand)));
            let Some(target) = ty.width().and_then(|it| self.target(operand, it)) else { continue };
            match target {
                Target::Tickets(tickets) if self.job.uses_tickets && floats.is_split() => {
                    self.note_torn(value, tickets, ty);
                }
                Target::Tickets(tangent) if form == Form::Bytes && floats.has(Floats::EDITED) => {
                    self.check(tangent);
                }
                _ => {}
            }
            terms.push((target, partial, ty));
        }
        self.define_sum(value, form, terms);
    }

    /// Gives a float the derivative that is the sum of `terms`, each with its operand's type.
    fn define_sum(&mut self, value: Value, form: Form, terms: Vec<(Target, Partial, Type)>) {
        if self.job.analysis.options.is_structural {
            return self.define_node(value, &terms);
        }
        if let Form::Derivatives(width) = form {
            self.declare_adjoint(value, width);
            let widen = |(target, partial, ty)| (target, partial, self.job.batch.widen(ty));
            let terms = terms.into_iter().map(widen).collect();
            return self.note(Linear::Sum { result: value, terms });
        }
        let ty = self.ty(value);
        self.add_up(&terms, ty).into_iter().for_each(|sum| self.define(value, sum));
    }

    /// An integer converted to a float. It has a slope as far as it counts the steps of a mantissa.
    fn conversion(&mut self, value: Value, form: Form) {
        let mut terms = Vec::new();
        let function = self.source.function();
        for reading in readings(function, function[value].args[0], Floats::ANY) {
            let (mut bits, width) = (reading.bits, reading.width);
            let floats = self.job.analysis.floats(self.site(bits));
            if !reading.reads(floats) {
                continue;
            }
            let ty = self.ty(bits).with_scalar(Scalar::Float(width));

            let Some(mut target) = self.target(bits, width) else { continue };
            if floats.pure().is_none() || reading.is_coarse() {
                let shadow = self.read_as_number(value, reading);
                if form == Form::Bytes {
                    self.check(shadow);
                }
                let one = self.builder().float(ty, 1.0);
                (target, bits) =
                    (Target::Tickets(shadow), self.builder().reinterpret(one, ty.as_int()));
            }
            terms.push((target, bits_partial(&mut self.builder(), bits, ty, reading.scale), ty));
        }
        self.define_sum(value, form, terms);
    }

    /// Refuses, at run time, a tangent that integer arithmetic has spoiled.
    fn check(&mut self, tangent: Value) {
        let ty = self.ty(tangent);
        for index in 0..ty.lane_count() {
            let builder = &mut self.builder();
            let lane = builder.lane(tangent, index);
            let bits = builder.reinterpret(lane, ty.lane().as_int());
            let bits = builder.resize(bits, Type::I64);
            self.run_helper(Helper::Check, &[bits]);
        }
    }

    fn move_bytes(&mut self, value: Value, instruction: &Instruction) {
        let (args, ty) = (&instruction.args, bytes_type(instruction.ty));
        let moved = moved_operands(self.source.function(), value);
        let shadow = match instruction.op {
            Op::Int(..) if self.job.analysis.points_to.is_tally(self.site(value)) => {
                self.bytes(args[0])
            }
            Op::Int(op, _) => self.integer(value, op),
            Op::Offset(flags) if moved[0] == args[0] => {
                // An offset may assume of a twin what it does of the primal, if there is a twin.
                let place = self.job.analysis.shadow_memory(self.site(value));
                let has_twin = place.is_some_and(|place| place.route == Route::Twin);
                let op = Op::Offset(if has_twin { flags } else { Flags::NONE });
                let (twin, scale) = (self.twin(args[0]), self.scale_behind(value));
                let bytes = self.builder().int_by(IntOp::Mul, args[1], scale);
                let twin = self.builder().push(op, &[twin, bytes], Type::POINTER);
                let distance = self.bytes(args[0]);
                return self.define_both(value, distance, Some(twin));
            }
            Op::Freeze => {
                let (bytes, twin) = (self.bytes(args[0]), self.twin(args[0]));
                return self.define_both(value, bytes, Some(twin));
            }
            Op::Offset(_) | Op::Cast(Cast::Bits | Cast::PointerToInt | Cast::IntToPointer, _) => {
                let mut shadow = self.bytes(moved[0]);
                let from = &self.source.function()[moved[0]];
                // A scalar that was only moved may be an integer of another variant.
                let is_float = from.ty.width().is_some()
                    && (from.ty.lanes.is_some() || matches!(from.op, Op::Math(..)))
                    && !self.job.analysis.is_address(self.site(value));
                if is_float
                    && self.job.is_nested
                    && !self.job.uses_tickets
                    && instruction.ty.is_int()
                {
                    shadow = with_negative_zero(&mut self.builder(), shadow);
                }
                let is_computed = matches!(self.function()[moved[0]].op, Op::Int(..));
                let has_room = Type::word() == Type::I64;
                if is_computed
                    && has_room
                    && instruction.ty == Type::POINTER
                    && self.scale_behind(value) == 1
                {
                    // An address that was shifted to make room for a tag has lost its top bytes,
                    // and so has its distance, where they held the sign.
                    let builder = &mut self.builder();
                    shadow = builder.int_by(IntOp::ShiftLeft, shadow, TAG_BITS);
                    shadow = builder.int_by(IntOp::ShiftRightSigned, shadow, TAG_BITS);
                }
                self.builder().reinterpret(shadow, ty)
            }
            Op::Cast(..) => {
                let shadow = self.bytes(args[0]);
                self.builder().resize(shadow, ty)
            }
            _ => {
                let first = usize::from(instruction.op == Op::Select);
                let mut shadows = args.clone();
                for operand in &mut shadows[first..][..moved.len()] {
                    *operand = self.bytes(*operand);
                }
                let shadow = self.builder().push(instruction.op.clone(), &shadows, ty);
                if instruction.op == Op::Select && instruction.ty == Type::POINTER {
                    let [then, otherwise] = [args[1], args[2]].map(|side| self.twin(side));
                    let twin = self.builder().select(args[0], then, otherwise);
                    return self.define_both(value, shadow, Some(twin));
                }
                shadow
            }
        };
        self.define(value, shadow);
    }

    fn move_adjoints(&mut self, result: Value, instruction: &Instruction, width: Width) {
        let (args, ty) = (&instruction.args, self.declare_adjoint(result, width));
        let batch = self.job.batch;
        let operand_type = batch.derivative_type(self.ty(args[0]), width);
        let mut target = |index: usize| self.target(args[index], width);
        let linear = match &instruction.op {
            Op::Select => {
                let sides = [(target(1), true), (target(2), false)].into_iter();
                let term =
                    |(to, when): (Option<_>, _)| Some((to?, Partial::Where(args[0], when), ty));
                Linear::Sum { result, terms: sides.filter_map(term).collect() }
            }
            Op::ExtractLane => match target(0) {
                Some(vector) => {
                    Linear::ExtractLane { result, vector, index: args[1], ty: operand_type }
                }
                None => Linear::Sum { result, terms: Vec::new() },
            },
            Op::InsertLane => {
                Linear::InsertLane { result, vector: target(0), lane: target(1), index: args[2] }
            }
            Op::Shuffle(mask) => {
                let sides = [target(0), target(1)];
                Linear::Shuffle { result, sides, mask: batch.widen_mask(mask), ty: operand_type }
            }
            _ => {
                let terms = target(0).map(|to| (to, Partial::One, ty));
                Linear::Sum { result, terms: terms.into_iter().collect() }
            }
        };
        self.note(linear);
    }
}

/// Integer arithmetic takes a shadow without bits for a constant's. A tangent of zero is no constant
/// to an enclosing derivative, so it gets a sign bit.
fn with_negative_zero(builder: &mut Builder, tangent: Value) -> Value {
    let zero = builder.zero(builder.ty(tangent));
    let negated = builder.math(Math::Sub, &[zero, tangent]);
    builder.math(Math::Neg, &[negated])
}
