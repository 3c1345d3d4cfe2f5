//! Spells out the instructions of WebAssembly that move or compute floats.

use autodiff_ir::{Effect, IntOp, Math};
use smallvec::smallvec;

use super::{Lifted, Lifter};
use crate::api::Node;

impl Lifter<'_> {
    /// `name` is what follows `wasm.`.
    pub(super) fn wasm(&mut self, call: Node, name: &str) -> Lifted {
        let (args, operation) = (self.operands(call)?, name.trim_start_matches("relaxed."));
        let mut at = self.at();
        let formula = match (operation, &args[..]) {
            ("anytrue" | "alltrue" | "bitmask", _) => return self.opaque(call, Effect::Discrete),
            _ if operation.starts_with("trunc.") => return self.opaque(call, Effect::Discrete),
            ("swizzle", &[table, indices]) if name == operation => {
                return Ok(smallvec![self.look_up_bytes(table, indices)]);
            }
            ("bitselect", &[then, otherwise, mask]) => {
                let inverse = at.int_by(IntOp::Xor, mask, -1);
                let sides = [(then, mask), (otherwise, inverse)];
                let [then, otherwise] = sides.map(|(side, mask)| at.int(IntOp::And, side, mask));
                return Ok(smallvec![at.int(IntOp::Or, then, otherwise)]);
            }
            ("min", _) => at.math(Math::Min, &args),
            ("max", _) => at.math(Math::Max, &args),
            ("madd", _) => at.math(Math::MulAdd, &args),
            ("nmadd", &[a, b, c]) => {
                let negated = at.math(Math::Neg, &[a]);
                at.math(Math::MulAdd, &[negated, b, c])
            }
            _ => return self.unknown_intrinsic(call),
        };
        self.with_slope_of(call, formula)
    }
}
