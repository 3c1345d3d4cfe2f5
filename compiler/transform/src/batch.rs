//! Lays the directions of a batch side by side, in registers as in memory.
//!
//! The derivative of a float is a vector with a lane for each direction. That of a vector has the
//! directions of its first lane, then those of its second, and so on. With one direction, every
//! function here leaves its value as it is.

use autodiff_ir::{Builder, Constant, Helper, IntOp, Op, Scalar, Type, Value, Width};

use crate::lanewise;

/// The number of directions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Batch(pub u64);

impl Batch {
    pub const SINGLE: Batch = Batch(1);

    pub fn widen(self, ty: Type) -> Type {
        if self == Batch::SINGLE { ty } else { Type::packed(ty.scalar, ty.lane_count() * self.0) }
    }

    /// The type of the derivative of some bytes, which are floats of `width`.
    pub fn derivative_type(self, ty: Type, width: Width) -> Type {
        self.widen(match ty.width() == Some(width) {
            true => ty,
            false => Type::packed(Scalar::Float(width), ty.bytes() / width.bytes()),
        })
    }

    /// The type of the tickets for a derivative: one for each float.
    pub fn tickets_type(self, derivative: Type) -> Type {
        let ints = derivative.as_int();
        if self == Batch::SINGLE {
            ints
        } else {
            Type::packed(ints.scalar, ints.lane_count() / self.0)
        }
    }

    pub fn widen_mask(self, mask: &[u32]) -> Vec<u32> {
        let directions = self.0 as u32;
        mask.iter().flat_map(|lane| (0..directions).map(move |at| lane * directions + at)).collect()
    }

    fn position(self, builder: &mut Builder, index: Value, direction: u64) -> Value {
        let index = builder.resize(index, Type::word());
        let first = builder.int_by(IntOp::Mul, index, self.0 as i64);
        builder.int_by(IntOp::Add, first, direction as i64)
    }

    /// The derivative of one lane, from that of its vector.
    pub fn extract(self, builder: &mut Builder, vector: Value, index: Value) -> Value {
        let lane = builder.ty(vector).lane();
        builder.by_lane(self.widen(lane), |builder, direction| {
            let position = self.position(builder, index, direction);
            builder.push(Op::ExtractLane, &[vector, position], lane)
        })
    }

    pub fn insert(self, builder: &mut Builder, vector: Value, lane: Value, index: Value) -> Value {
        (0..self.0).fold(vector, |vector, direction| {
            let part = builder.lane(lane, direction);
            let position = self.position(builder, index, direction);
            builder.push(Op::InsertLane, &[vector, part, position], builder.ty(vector))
        })
    }

    /// The width, the ticket and the direction of each lane of a `ty`, as the runtime takes them.
    fn slot(self, builder: &mut Builder, tickets: Value, ty: Type, lane: u64) -> [Value; 3] {
        let ticket = builder.lane(tickets, lane / self.0);
        [
            builder.size(ty.lane().bytes()),
            builder.resize(ticket, Type::I64),
            builder.size(lane % self.0),
        ]
    }

    /// The derivative in the slots of `tickets`, which `helper` reads.
    pub fn read(
        self,
        builder: &mut Builder,
        helper: Helper,
        [context, tickets]: [Value; 2],
        ty: Type,
        outlines: bool,
    ) -> Value {
        let tickets = builder.reinterpret(tickets, self.tickets_type(ty));
        if outlines && self == Batch::SINGLE && ty.lanes.is_some() {
            let args = [context, builder.size(ty.lane().bytes()), tickets, builder.size(0)];
            return lanewise::ask(builder, helper, &args, ty);
        }
        builder.by_lane(ty, |builder, lane| {
            let [width, ticket, direction] = self.slot(builder, tickets, ty, lane);
            let part = builder.ask(helper, &[context, width, ticket, direction]);
            builder.convert(part, ty.lane())
        })
    }

    /// Adds each lane of `derivative` to the slot that goes with it.
    pub fn redeem(
        self,
        builder: &mut Builder,
        [context, tickets]: [Value; 2],
        derivative: Value,
        outlines: bool,
    ) {
        let ty = builder.ty(derivative);
        let tickets = builder.reinterpret(tickets, self.tickets_type(ty));
        if outlines && self == Batch::SINGLE && ty.lanes.is_some() {
            let [width, direction] = [ty.lane().bytes(), 0].map(|it| builder.size(it));
            builder.run(Helper::Redeem, &[context, width, tickets, direction, derivative]);
            return;
        }
        for lane in 0..ty.lane_count() {
            let [width, ticket, direction] = self.slot(builder, tickets, ty, lane);
            let part = builder.lane(derivative, lane);
            let part = builder.convert(part, Type::F64);
            builder.run(Helper::Redeem, &[context, width, ticket, direction, part]);
        }
    }

    /// The types in which a derivative crosses a call. Functions with different target features
    /// would disagree on how to pass a long vector.
    pub fn passed_types(self, derivative: Type) -> Vec<Type> {
        match self {
            Batch::SINGLE => vec![derivative],
            _ => vec![derivative.lane(); derivative.lane_count() as usize],
        }
    }

    pub fn pass(self, builder: &mut Builder, derivative: Value) -> Vec<Value> {
        let lanes = 0..builder.ty(derivative).lane_count();
        match self {
            Batch::SINGLE => vec![derivative],
            _ => lanes.map(|lane| builder.lane(derivative, lane)).collect(),
        }
    }

    pub fn receive(
        self,
        builder: &mut Builder,
        passed: &mut dyn Iterator<Item = Value>,
        ty: Type,
    ) -> Value {
        let mut next = || passed.next().expect("both sides follow one signature");
        if self == Batch::SINGLE { next() } else { builder.by_lane(ty, |_, _| next()) }
    }
}

/// Repeats each lane of `value`, so that it has as many as `ty`.
pub fn broadcast(builder: &mut Builder, mut value: Value, ty: Type) -> Value {
    let from = builder.ty(value);
    let (copies, wide) = (ty.lane_count() / from.lane_count(), ty.with_scalar(from.scalar));
    if copies == 1 {
        return value;
    }
    if let Some(bits) = builder.function.bits_of(value) {
        return builder.function.constant(wide, Constant::Bits(bits));
    }
    if from.lanes.is_none() {
        let (zero, first) = (builder.zero(wide), builder.size(0));
        value = builder.push(Op::InsertLane, &[zero, value, first], wide);
    }
    let mask = (0..ty.lane_count()).map(|lane| (lane / copies) as u32).collect();
    builder.push(Op::Shuffle(mask), &[value, value], wide)
}
