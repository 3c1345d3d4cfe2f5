//! One name for the same bits, whether the optimiser left them in a vector or a scalar, and in a
//! float or an integer.

use autodiff_ir::{Builder, Cast, Constant, Function, Op, Scalar, Value, Width};

/// A whole value, or one lane of a vector.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Part {
    pub value: Value,
    pub lane: Option<u32>,
}

impl Part {
    pub fn whole(value: Value) -> Part {
        Part { value, lane: None }
    }

    /// Each lane of a vector. A scalar has none.
    pub fn lanes(function: &Function, value: Value) -> impl Iterator<Item = Part> + use<> {
        let count = function[value].ty.lanes.map_or(0, u32::from);
        (0..count).map(move |lane| Part { value, lane: Some(lane) })
    }

    /// The same part of an operand, if the instruction works lane by lane.
    pub fn operand(self, function: &Function, index: usize) -> Part {
        Part { value: function[self.value].args[index], ..self }
    }

    /// Where its bits were made, before they were only moved.
    pub fn source(self, function: &Function) -> Part {
        let parts = std::iter::successors(Some(self), |part| part.moved_from(function));
        parts.last().unwrap_or(self)
    }

    fn moved_from(self, function: &Function) -> Option<Part> {
        let lane_of = |value: Value, lane: u128| {
            let count = function[value].ty.lanes?;
            (lane < count.into()).then_some(Part { value, lane: Some(lane as u32) })
        };
        match (function.parts(self.value), self.lane) {
            ((Op::Cast(Cast::Bits, _), &[value]), _) => {
                let is_alike = function[value].ty.lanes == function[self.value].ty.lanes;
                (is_alike && self.width(function).is_some()).then_some(Part { value, ..self })
            }
            ((Op::ExtractLane, &[vector, index]), _) => lane_of(vector, function.bits_of(index)?),
            ((Op::InsertLane, &[rest, scalar, index]), Some(lane)) => {
                match function.bits_of(index)? == lane.into() {
                    true => Some(Part::whole(scalar)),
                    false => lane_of(rest, lane.into()),
                }
            }
            ((Op::Shuffle(mask), &[left, right]), Some(lane)) => {
                let (from, count) = (u128::from(mask[lane as usize]), function[left].ty.lanes?);
                lane_of(left, from).or_else(|| lane_of(right, from - u128::from(count)))
            }
            _ => None,
        }
    }

    /// That of the floats which it could hold.
    pub fn width(self, function: &Function) -> Option<Width> {
        let bits = function[self.value].ty.lane_bits();
        [Width::F32, Width::F64].into_iter().find(|width| 8 * width.bytes() == bits)
    }

    /// The bits in each of its lanes, if it is a constant.
    pub fn bits(self, function: &Function) -> Option<u128> {
        match (&function[self.value].op, self.lane) {
            (Op::Constant(Constant::Lanes(lanes)), Some(lane)) => Some(lanes[lane as usize]),
            _ => function.bits_of(self.value),
        }
    }

    /// The number in each of its lanes, if it is a constant.
    pub fn float(self, function: &Function) -> Option<f64> {
        let bits = self.bits(function)?;
        Some(match self.width(function)? {
            Width::F32 => f32::from_bits(bits as u32).into(),
            Width::F64 => f64::from_bits(bits as u64),
        })
    }

    /// Its bits, as floats.
    pub fn read(self, builder: &mut Builder) -> Value {
        let width = self.width(builder.function).expect("only floats are read");
        let bits = self.lane.map_or(self.value, |lane| builder.lane(self.value, lane.into()));
        builder.reinterpret(bits, builder.ty(bits).with_scalar(Scalar::Float(width)))
    }
}
