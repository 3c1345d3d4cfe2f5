//! Lifts masked loads, stores, gathers and scatters as a branch for each lane.

use autodiff_ir::{Access, IntOp, Op, Terminator, Type, Value};
use smallvec::smallvec;

use super::{Lifted, Lifter, Parts};
use crate::api::Node;

impl Lifter<'_> {
    pub(super) fn masked(&mut self, call: Node, name: &str) -> Lifted {
        let args = self.operands(call)?;
        match (name, &args[..]) {
            ("masked.load" | "masked.gather", &[place, mask, others]) => {
                let addresses = self.lane_addresses(place, self.ty(others));
                Ok(smallvec![self.load_lanes(&addresses, mask, others)])
            }
            ("masked.store" | "masked.scatter", &[vector, place, mask]) => {
                let addresses = self.lane_addresses(place, self.ty(vector));
                self.store_lanes(&addresses, mask, vector);
                Ok(Parts::new())
            }
            ("masked.expandload", &[start, mask, others]) => {
                let addresses = self.packed_addresses(start, mask, self.ty(others));
                Ok(smallvec![self.load_lanes(&addresses, mask, others)])
            }
            ("masked.compressstore", &[vector, start, mask]) => {
                let addresses = self.packed_addresses(start, mask, self.ty(vector));
                self.store_lanes(&addresses, mask, vector);
                Ok(Parts::new())
            }
            _ => self.unknown_intrinsic(call),
        }
    }

    /// The places of a vector's lanes if only those in the mask take up room.
    fn packed_addresses(&mut self, start: Value, mask: Value, ty: Type) -> Vec<Value> {
        let (mut at, mut next) = (self.at(), start);
        let address = |lane| {
            let is_set = at.lane(mask, lane);
            let count = at.resize(is_set, Type::word());
            let bytes = at.int_by(IntOp::Mul, count, ty.lane().bytes() as i64);
            let after = at.offset(next, bytes);
            std::mem::replace(&mut next, after)
        };
        (0..ty.lane_count()).map(address).collect()
    }

    /// The lanes of a vector of pointers, or the places of a vector's lanes behind one pointer.
    pub(super) fn lane_addresses(&mut self, place: Value, ty: Type) -> Vec<Value> {
        let is_scattered = self.ty(place).lanes.is_some();
        let mut at = self.at();
        let address = |lane| match is_scattered {
            true => at.lane(place, lane),
            false => at.offset_by(place, (lane * ty.lane().bytes()) as i64),
        };
        (0..ty.lane_count()).map(address).collect()
    }

    pub(super) fn load_lanes(&mut self, addresses: &[Value], mask: Value, others: Value) -> Value {
        let ty = self.ty(others);
        (0..).zip(addresses).fold(others, |vector, (lane, &address)| {
            let loaded = self.if_lane(mask, lane, Some(vector), |lifter| {
                let mut at = lifter.at();
                let (value, index) =
                    (at.load(Access::aligned(1), address, ty.lane()), at.size(lane));
                Some(at.push(Op::InsertLane, &[vector, value, index], ty))
            });
            loaded.unwrap_or(vector)
        })
    }

    pub(super) fn store_lanes(&mut self, addresses: &[Value], mask: Value, vector: Value) {
        for (lane, &address) in (0..).zip(addresses) {
            self.if_lane(mask, lane, None, |lifter| {
                let mut at = lifter.at();
                let value = at.lane(vector, lane);
                at.store(Access::aligned(1), address, value);
                None
            });
        }
    }

    /// Runs `body` if a lane of the mask is set, and gives its value, or else `otherwise`.
    fn if_lane(
        &mut self,
        mask: Value,
        lane: u64,
        otherwise: Option<Value>,
        body: impl FnOnce(&mut Self) -> Option<Value>,
    ) -> Option<Value> {
        if let Some(bits) = self.function.bits_of(mask) {
            return if bits == 0 { otherwise } else { body(self) };
        }
        let is_set = self.at().lane(mask, lane);
        let (before, taken, after) =
            (self.block, self.function.add_block(), self.function.add_block());
        self.at().end(Terminator::Branch(is_set, taken, after));
        self.block = taken;
        let value = body(self);
        self.at().end(Terminator::Jump(after));
        self.block = after;
        let (value, otherwise) = value.zip(otherwise)?;
        Some(self.function.add_phi(after, self.ty(value), [(taken, value), (before, otherwise)]))
    }
}
