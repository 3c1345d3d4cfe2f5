//! Rearranges lanes.

use autodiff_ir::{Cast, IntOp, IntPredicate, Op, Scalar, Type, Value};

use super::Lifter;

impl Lifter<'_> {
    /// Whether the top bit of each lane is set. A plain integer is a mask of one bit a lane.
    pub(super) fn signs(&mut self, mask: Value) -> Value {
        let ty = self.ty(mask);
        let mut at = self.at();
        if ty.lanes.is_none() {
            return at.reinterpret(mask, Type::packed(Scalar::Int(1), ty.bits()));
        }
        let (bits, zero) = (at.reinterpret(mask, ty.as_int()), at.zero(ty.as_int()));
        at.compare(IntPredicate::SignedLess, bits, zero)
    }

    /// The same lanes, in a form that shows each to be all ones or all zeros, as they must be.
    pub(super) fn as_mask(&mut self, mask: Value) -> Value {
        let (ty, signs) = (self.ty(mask), self.signs(mask));
        let mut at = self.at();
        let bits = at.cast(Cast::SignExtend, signs, ty.as_int());
        at.reinterpret(bits, ty)
    }

    pub(super) fn shuffle(
        &mut self,
        a: Value,
        b: Value,
        lanes: u64,
        source: impl Fn(u64) -> u64,
    ) -> Value {
        let ty = Type { lanes: Some(lanes as u16), ..self.ty(a) };
        let mask = (0..lanes).map(|lane| source(lane) as u32).collect();
        self.at().push(Op::Shuffle(mask), &[a, b], ty)
    }

    /// The first `count` lanes of a vector or a scalar, which repeat if there are fewer.
    pub(super) fn resize_lanes(&mut self, value: Value, count: u64) -> Value {
        let ty = self.ty(value);
        match ty.lanes {
            None => self.at().by_lane(Type::packed(ty.scalar, count), |_, _| value),
            Some(lanes) => self.shuffle(value, value, count, |lane| lane % u64::from(lanes)),
        }
    }

    /// The lanes of `a` for which `from_a` holds, and the others of `b`.
    fn blend(&mut self, a: Value, b: Value, from_a: impl Fn(u64) -> bool) -> Value {
        let lanes = self.ty(a).lane_count();
        self.shuffle(a, b, lanes, |lane| if from_a(lane) { lane } else { lanes + lane })
    }

    pub(super) fn first_lane_into(&mut self, first: Value, others: Value) -> Value {
        self.blend(first, others, |lane| lane == 0)
    }

    pub(super) fn alternate(&mut self, even: Value, odd: Value) -> Value {
        self.blend(even, odd, |lane| lane % 2 == 0)
    }

    /// Sets the other lanes to zero.
    pub(super) fn keep_lanes(&mut self, vector: Value, keep: impl Fn(u64) -> bool) -> Value {
        let zero = self.function.zero(self.ty(vector));
        self.blend(vector, zero, keep)
    }

    /// In each 128 bits, the even or the odd lanes of `a` and then those of `b`.
    pub(super) fn neighbours(&mut self, a: Value, b: Value, parity: u64) -> Value {
        let (lanes, group) = (self.ty(a).lane_count(), group_lanes(self.ty(a)));
        self.shuffle(a, b, lanes, |lane| {
            let (start, pair) = (lane - lane % group, 2 * (lane % group));
            start + pair % group + parity + if pair < group { 0 } else { lanes }
        })
    }

    /// Picks each lane from its own run of `group` lanes of `vector`.
    pub(super) fn permute(&mut self, vector: Value, indices: Value, group: u64) -> Value {
        let ty = self.ty(indices).with_scalar(self.ty(vector).scalar);
        self.at().by_lane(ty, |at, lane| {
            let index = at.lane(indices, lane);
            let index = at.int_by(IntOp::And, index, group as i64 - 1);
            let index = at.int_by(IntOp::Add, index, (lane - lane % group) as i64);
            at.push(Op::ExtractLane, &[vector, index], ty.lane())
        })
    }

    /// Picks each byte from a table of 16. An index beyond it gives zero.
    pub(super) fn look_up_bytes(&mut self, table: Value, indices: Value) -> Value {
        let (ty, picked) = (self.ty(indices), self.permute(table, indices, 16));
        let mut at = self.at();
        let (end, zero) = (at.integer(ty, 16), at.zero(ty));
        let is_within = at.compare(IntPredicate::UnsignedLess, indices, end);
        at.select(is_within, picked, zero)
    }
}

/// The lanes in 128 bits, within which most instructions work.
pub(super) fn group_lanes(ty: Type) -> u64 {
    128 / ty.lane_bits()
}
