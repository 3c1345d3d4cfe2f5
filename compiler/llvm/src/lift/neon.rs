//! Spells out the instructions of aarch64 that move or compute floats, with the same bits.
//!
//! Most of `std::arch` is generic LLVM IR already. These are the rest.

use autodiff_ir::{Access, Effect, Math, Op, Type, Value};
use smallvec::smallvec;

use super::{Lifted, Lifter, Parts};
use crate::api::Node;
use crate::layout::{flatten, lift_type};

/// Beginnings of the operations whose results are masks, whole numbers or powers of two.
const DISCRETE: &[&str] =
    &["facg", "fcvta", "fcvtm", "fcvtn", "fcvtp", "fcvtz", "vcvtfp2fx", "frint", "frecpx"];

const BARRIERS: &[&str] = &["isb", "dmb", "dsb", "hint", "prefetch"];

impl Lifter<'_> {
    /// `name` is what follows `aarch64.` or `arm.`.
    pub(super) fn neon(&mut self, call: Node, name: &str) -> Lifted {
        let operation = name.rsplit('.').next().unwrap_or(name);
        if BARRIERS.contains(&operation) {
            return self.opaque(call, Effect::Barrier);
        }
        if DISCRETE.iter().any(|start| operation.starts_with(start)) {
            return self.opaque(call, Effect::Discrete);
        }
        let args = self.operands(call)?;
        if let Some(kind) = operation.strip_prefix("ld").and_then(Transfer::of) {
            return Ok(self.load_vectors(kind, &args, &flatten(call.ty())?));
        }
        if let Some(kind) = operation.strip_prefix("st").and_then(Transfer::of) {
            self.store_vectors(kind, &args);
            return Ok(Parts::new());
        }
        let Ok(ty) = lift_type(call.ty()) else { return self.unknown_intrinsic(call) };
        match (operation, &args[..]) {
            ("tbl1", &[table, indices]) => Ok(smallvec![self.look_up_bytes(table, indices)]),
            ("frecpe", _) if ty.width().is_some() => {
                Ok(smallvec![self.math_like(call, Math::RecipEstimate)?])
            }
            ("frsqrte", _) if ty.width().is_some() => {
                Ok(smallvec![self.math_like(call, Math::RsqrtEstimate)?])
            }
            _ => match ty.width().and_then(|_| self.neon_formula(operation, &args, ty)) {
                Some(formula) => self.with_slope_of(call, formula),
                None => self.unknown_intrinsic(call),
            },
        }
    }

    /// A formula with the instruction's derivative.
    fn neon_formula(&mut self, operation: &str, args: &[Value], ty: Type) -> Option<Value> {
        let families = [("fadd", Math::Add), ("fmax", Math::Max), ("fmin", Math::Min)];
        for (family, math) in families {
            let Some(form) = operation.strip_prefix(family) else { continue };
            return match (form.trim_start_matches("nm"), args) {
                ("", [_, _]) => Some(self.at().math(math, args)),
                ("p", &[a, b]) => {
                    let half = |parity| self.shuffle(a, b, ty.lane_count(), |it| 2 * it + parity);
                    let halves = [0, 1].map(half);
                    Some(self.at().math(math, &halves))
                }
                ("v", &[vector]) => {
                    let lanes = 0..self.ty(vector).lane_count();
                    let lanes = Vec::from_iter(lanes.map(|it| self.at().lane(vector, it)));
                    lanes.into_iter().reduce(|a, b| self.at().math(math, &[a, b]))
                }
                _ => None,
            };
        }
        let mut at = self.at();
        Some(match (operation, args) {
            ("fabd", [_, _]) => {
                let difference = at.math(Math::Sub, args);
                at.math(Math::Abs, &[difference])
            }
            ("fmulx", [_, _]) => at.math(Math::Mul, args),
            // Newton's steps, `2 - ab` and `(3 - ab) / 2`.
            ("frecps" | "frsqrts", [_, _]) => {
                let slope = at.float(ty, if operation == "frecps" { -1.0 } else { -0.5 });
                let product = at.math(Math::Mul, args);
                at.math(Math::Mul, &[product, slope])
            }
            ("fcvtxn", &[from]) => at.convert(from, ty),
            _ => return None,
        })
    }

    fn load_vectors(&mut self, kind: Transfer, args: &[Value], types: &[Type]) -> Parts {
        let (pointer, count) = (args[args.len() - 1], types.len() as u64);
        let mut at = self.at();
        let load = |(vector, &ty): (u64, &Type)| {
            let load_lane = |at: &mut autodiff_ir::Builder, lane| {
                let address = at.offset_by(pointer, kind.offset(ty, count, vector, lane));
                at.load(Access::aligned(1), address, ty.lane())
            };
            if kind != Transfer::Lane {
                return at.by_lane(ty, load_lane);
            }
            let inserted = [args[vector as usize], load_lane(&mut at, 0), args[count as usize]];
            at.push(Op::InsertLane, &inserted, ty)
        };
        (0..).zip(types).map(load).collect()
    }

    fn store_vectors(&mut self, kind: Transfer, args: &[Value]) {
        let count = args.len() - if kind == Transfer::Lane { 2 } else { 1 };
        let (pointer, ty) = (args[args.len() - 1], self.ty(args[0]));
        let mut at = self.at();
        for (vector, &lanes) in (0..).zip(&args[..count]) {
            for lane in 0..if kind == Transfer::Lane { 1 } else { ty.lane_count() } {
                let value = match kind {
                    Transfer::Lane => at.push(Op::ExtractLane, &[lanes, args[count]], ty.lane()),
                    _ => at.lane(lanes, lane),
                };
                let address = at.offset_by(pointer, kind.offset(ty, count as u64, vector, lane));
                at.store(Access::aligned(1), address, value);
            }
        }
    }
}

/// How a load or a store of several vectors lays them out in memory.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Transfer {
    /// One vector after another.
    Consecutive,
    /// The first lane of each, then the second of each.
    Interleaved,
    /// One number for each, which fills all its lanes.
    Repeated,
    /// One number for each, in the lane that an operand names.
    Lane,
}

impl Transfer {
    /// `name` is what follows `ld` or `st`.
    fn of(name: &str) -> Option<Transfer> {
        Some(match name.strip_prefix(['1', '2', '3', '4'])? {
            "x2" | "x3" | "x4" => Transfer::Consecutive,
            "" => Transfer::Interleaved,
            "r" => Transfer::Repeated,
            "lane" => Transfer::Lane,
            _ => return None,
        })
    }

    /// Where a lane of one of `count` vectors lies.
    fn offset(self, ty: Type, count: u64, vector: u64, lane: u64) -> i64 {
        let position = match self {
            Transfer::Consecutive => vector * ty.lane_count() + lane,
            Transfer::Interleaved => lane * count + vector,
            Transfer::Repeated | Transfer::Lane => vector,
        };
        (position * ty.lane().bytes()) as i64
    }
}
