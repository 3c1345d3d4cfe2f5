//! Tells `check_gradient` which way a run went, and where a derivative stopped being finite.

use autodiff_analysis::{Form, moved_operands};
use autodiff_ir::{Builder, FloatPredicate, Helper, IntOp, Math, Op, Type, Value};

use super::sweep::Sweep;
use crate::plan::is_decision;
use crate::rules::partial;

impl Sweep<'_> {
    /// Follows an instruction and its tangent.
    pub(super) fn trace(&mut self, value: Value) {
        let instruction = &self.source.function()[value];
        if is_decision(self.job.analysis, self.site(value)) {
            let outcome = outcome(&mut self.builder(), value);
            self.tell(Helper::Decide, value, &[outcome]);
        }
        let is_float = instruction.ty.width().is_some() && self.form(value) == Some(Form::Bytes);
        if !is_float || !matches!(instruction.op, Op::Math(..) | Op::Load(_)) {
            return;
        }
        let (mut slopes, mode) = (Vec::new(), self.job.mode);
        if let Op::Math(math, ..) = instruction.op {
            for (index, &operand) in
                moved_operands(self.source.function(), value).iter().enumerate()
            {
                if self.form(operand).is_some() {
                    let partial =
                        partial(&mut self.builder(), math, &instruction.args, value, index, mode);
                    slopes.extend(partial.factors());
                }
            }
        }
        let tangent = self.bytes(value);
        let flags =
            [&[tangent][..], &slopes].map(|floats| any_not_finite(&mut self.builder(), floats));
        self.tell(Helper::NoteWild, value, &flags);
    }

    fn tell(&mut self, helper: Helper, at: Value, words: &[Value]) {
        let args = [words, &self.place_of(at)].concat();
        self.run_helper(helper, &args);
    }
}

/// A word that changes when a decision does.
fn outcome(builder: &mut Builder, decision: Value) -> Value {
    let instruction = builder.function[decision].clone();
    let (first, zero) = (instruction.args[0], builder.zero(instruction.ty));
    let result = match instruction.op {
        Op::Math(Math::Min | Math::Max, ..) => {
            builder.compare_floats(FloatPredicate::EQUAL, decision, first)
        }
        Op::Math(Math::Abs, ..) => builder.compare_floats(FloatPredicate::LESS, first, zero),
        Op::Math(Math::CopySign, ..) => {
            builder.compare_floats(FloatPredicate::LESS, instruction.args[1], zero)
        }
        _ => decision,
    };
    let ty = builder.ty(result);
    (0..ty.lane_count()).fold(builder.code(0), |word, index| {
        let lane = builder.lane(result, index);
        let lane = builder.reinterpret(lane, ty.lane().as_int());
        let (lane, word) = (builder.resize(lane, Type::I64), builder.int_by(IntOp::Mul, word, 31));
        builder.int(IntOp::Add, word, lane)
    })
}

fn any_not_finite(builder: &mut Builder, floats: &[Value]) -> Value {
    floats.iter().fold(builder.size(0), |any, &float| {
        let nan_unless_finite = builder.math(Math::Sub, &[float, float]);
        let is_wild = builder.any_lane(FloatPredicate::UNORDERED, nan_unless_finite);
        let is_wild = builder.resize(is_wild, Type::word());
        builder.int(IntOp::Or, any, is_wild)
    })
}
