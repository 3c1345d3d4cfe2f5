//! The shadows of instructions that touch no memory.

use autodiff_analysis::{Floats, Form, Route, moved_operands};
use autodiff_ir::{Cast, Flags, Instruction, IntOp, Math, Op, Type, Value, Width};

use super::Sweep;
use crate::linear::Linear;
use crate::rules::{Partial, partial};
use crate::runtime::Helper;
use crate::signature::bytes_type;

impl Sweep<'_> {
    pub(super) fn register(&mut self, value: Value) {
        let instruction = &self.source.function()[value];
        match (self.form(value), &instruction.op) {
            (None, _) => {}
            (Some(form), Op::Math(math, ..)) => self.math(value, *math, form),
            (Some(Form::Bytes), _) => self.move_bytes(value, instruction),
            (Some(Form::Derivatives(width)), _) => self.move_adjoints(value, instruction, width),
        }
    }

    fn math(&mut self, value: Value, math: Math, form: Form) {
        let function = self.source.function();
        let (args, ty) = (&function[value].args, function[value].ty);
        let is_square = math == Math::Mul && args[0] == args[1];
        let operands = if is_square { &args[..1] } else { moved_operands(function, value) };
        let mut terms = Vec::new();
        for (index, &operand) in operands.iter().enumerate() {
            let floats = self.job.analysis.floats(self.site(operand));
            if !floats.is_none() && self.form(operand).is_some() {
                let builder = &mut self.builder();
                let partial = match is_square {
                    true => Partial::Times(builder.math(Math::Add, args)),
                    false => partial(builder, math, args, value, index),
                };
                terms.push((operand, partial, floats));
            }
        }
        if let Form::Derivatives(width) = form {
            self.declare_adjoint(value, width);
            let term = |(operand, partial, _)| {
                let ty = self.ty(operand);
                Some((self.target(operand, ty.width()?)?, partial, self.job.batch.widen(ty)))
            };
            let terms = terms.into_iter().filter_map(term).collect();
            return self.note(Linear::Sum { result: value, terms });
        }
        let mut sum = None;
        for (operand, partial, floats) in terms {
            let tangent = self.bytes(operand);
            if floats.has(Floats::EDITED) {
                self.check(tangent);
            }
            let builder = &mut self.builder();
            let term = partial.apply(builder, tangent, ty);
            sum = Some(sum.map_or(term, |sum| builder.relaxed(Math::Add, &[sum, term])));
        }
        self.bytes[value] = sum;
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
            Op::Int(op, _) => self.integer(value, op),
            Op::Offset(flags) if moved[0] == args[0] => {
                // An offset may assume of a twin what it does of the primal, if there is a twin.
                let place = self.job.analysis.place(self.site(value));
                let has_twin = place.is_some_and(|place| place.route == Route::Twin);
                let op = Op::Offset(if has_twin { flags } else { Flags::NONE });
                let (twin, scale) = (self.twin(args[0]), self.scale_behind(value));
                let bytes = self.builder().int_by(IntOp::Mul, args[1], scale);
                self.twins[value] = Some(self.builder().push(op, &[twin, bytes], Type::POINTER));
                self.bytes[value] = Some(self.bytes(args[0]));
                return;
            }
            Op::Freeze => {
                self.twins[value] = self.twins[args[0]];
                self.bytes[value] = Some(self.bytes(args[0]));
                return;
            }
            Op::Offset(_) | Op::Cast(Cast::Bits | Cast::PointerToInt | Cast::IntToPointer, _) => {
                let shadow = self.bytes(moved[0]);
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
                    self.twins[value] = Some(self.builder().select(args[0], then, otherwise));
                    self.bytes[value] = Some(shadow);
                    return;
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
