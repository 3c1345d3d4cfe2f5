//! The x86 instructions that move lanes, in registers and to or from memory.

use autodiff_ir::{Access, Cast, Constant, IntOp, Type, Value};

use super::Intrinsic;
use super::logic::ternary;
use crate::lift::Lifter;
use crate::lift::lanes::group_lanes;

impl Lifter<'_> {
    /// Lifts a store, and says whether the instruction is one.
    pub(super) fn x86_store(&mut self, it: &Intrinsic) -> bool {
        let (addresses, mask, vector) = match (it.operation, &it.args[..]) {
            ("maskstore", &[pointer, mask, vector]) => {
                (self.lane_addresses(pointer, self.ty(vector)), mask, vector)
            }
            (name, &[base, mask, indices, vector, scale]) if name.starts_with("scatter") => {
                let lanes = self.ty(vector).lane_count();
                (self.scaled_addresses(base, indices, scale, lanes), mask, vector)
            }
            _ => return false,
        };
        let mask = self.signs(mask);
        self.store_lanes(&addresses, mask, vector);
        true
    }

    pub(super) fn x86_move(&mut self, it: &Intrinsic, ty: Type) -> Option<Value> {
        let lanes = ty.lane_count();
        Some(match (it.operation, &it.args[..]) {
            ("blendvps" | "blendvpd" | "blendv" | "pblendvb", &[a, b, mask]) => {
                let mask = self.signs(mask);
                self.at().select(mask, b, a)
            }
            ("insertps", &[into, from, control]) => {
                let control = self.function.bits_of(control)? as u64;
                let (source, target) = (control >> 6, control >> 4 & 3);
                let merged = self
                    .shuffle(into, from, 4, |lane| if lane == target { 4 + source } else { lane });
                self.keep_lanes(merged, |lane| control >> lane & 1 == 0)
            }
            ("vpermilvar", &[vector, indices]) => {
                let group = group_lanes(ty);
                // The selector of a double is its index's second bit.
                let indices = self.at().int_by(IntOp::ShiftRight, indices, i64::from(group == 2));
                self.permute(vector, indices, group)
            }
            ("permps" | "permd" | "permvar", &[vector, indices]) => {
                self.permute(vector, indices, lanes)
            }
            ("vpermi2var", &[low, indices, high]) => {
                let both = self.shuffle(low, high, 2 * lanes, |lane| lane);
                self.permute(both, indices, 2 * lanes)
            }
            ("pshuf", &[bytes, indices]) if it.rest.first() == Some(&"b") => {
                let (picked, is_cleared) = (self.permute(bytes, indices, 16), self.signs(indices));
                let zero = self.function.zero(ty);
                self.at().select(is_cleared, zero, picked)
            }
            ("compress" | "expand", &[vector, others, _]) => {
                // The instruction says where each lane comes from, when it is given their numbers.
                let numbers = [0, lanes].map(|first| {
                    let numbers = (first..first + lanes).map(u128::from).collect();
                    self.function.constant(ty, Constant::Lanes(numbers))
                });
                let sources = self.run_on(it, &numbers, ty);
                let sources = self.at().reinterpret(sources, ty.as_int());
                let both = self.shuffle(vector, others, 2 * lanes, |lane| lane);
                self.permute(both, sources, 2 * lanes)
            }
            ("pternlog", &[a, b, c, table]) => {
                let table = self.function.bits_of(table)? as u8;
                ternary(&mut self.at(), [a, b, c], table)
            }
            ("ldu", &[pointer]) => self.at().load(Access::aligned(1), pointer, ty),
            ("maskload", &[pointer, mask]) => {
                let (addresses, mask) = (self.lane_addresses(pointer, ty), self.signs(mask));
                let zero = self.function.zero(ty);
                self.load_lanes(&addresses, mask, zero)
            }
            (name, &[others, base, indices, mask, scale]) if name.starts_with("gather") => {
                let addresses = self.scaled_addresses(base, indices, scale, lanes);
                let mask = self.signs(mask);
                let gathered = self.load_lanes(&addresses, mask, others);
                self.keep_lanes(gathered, |lane| lane < addresses.len() as u64)
            }
            _ => return None,
        })
    }

    /// As many addresses as there are both indices and `lanes`.
    fn scaled_addresses(
        &mut self,
        base: Value,
        indices: Value,
        scale: Value,
        lanes: u64,
    ) -> Vec<Value> {
        let count = lanes.min(self.ty(indices).lane_count());
        let scale = self.function.signed_of(scale).expect("LLVM demands a constant scale");
        let mut at = self.at();
        let address = |lane| {
            let index = at.lane(indices, lane);
            let index = at.cast(Cast::SignExtend, index, Type::word());
            let bytes = at.int_by(IntOp::Mul, index, scale);
            at.offset(base, bytes)
        };
        (0..count).map(address).collect()
    }
}
