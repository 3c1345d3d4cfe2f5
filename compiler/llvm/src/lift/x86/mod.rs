//! Spells out the x86 instructions that move or compute floats, with the same bits.
//!
//! Most of `std::arch` is generic LLVM IR already. These are the rest.

mod arithmetic;
mod logic;
mod moves;

use autodiff_ir::{Effect, Op, Type, Value};
use smallvec::smallvec;

use super::{Lifted, Lifter, Parts};
use crate::api::Node;
use crate::layout::lift_type;

/// Beginnings of the operations whose results are masks, flags or whole numbers.
const DISCRETE: &[&str] =
    &["movmsk", "pmovmsk", "cmp", "comi", "ucomi", "vcomi", "ptest", "vtest", "fpclass", "round"];

const BARRIERS: &[&str] = &[
    "pause",
    "lfence",
    "mfence",
    "sfence",
    "clflush",
    "vzeroupper",
    "vzeroall",
    "rdtsc",
    "rdtscp",
    "xgetbv",
];

/// A call of an intrinsic, with its name, such as `avx512.mask.max.sd.round`, taken apart.
struct Intrinsic<'a> {
    call: Node,
    args: Vec<Value>,
    is_avx512: bool,
    /// Whether the lanes that its mask leaves out are zero.
    is_zeroing: bool,
    operation: &'a str,
    rest: &'a [&'a str],
}

impl Intrinsic<'_> {
    /// Whether only the first lane is computed, and the others are those of the first operand.
    fn is_scalar(&self) -> bool {
        matches!(self.rest.first(), Some(&("ss" | "sd")))
            || self.operation.contains("2ss")
            || self.operation.contains("2sd")
    }
}

impl Lifter<'_> {
    pub(super) fn x86(&mut self, call: Node, name: &str) -> Lifted {
        let words: Vec<&str> = name.split('.').collect();
        let is_masked = matches!(words.get(1), Some(&("mask" | "maskz")));
        let start = (1 + usize::from(is_masked)).min(words.len() - 1);
        let it = Intrinsic {
            call,
            args: self.operands(call)?,
            is_avx512: words[0] == "avx512",
            is_zeroing: words.get(1) == Some(&"maskz"),
            operation: words[start],
            rest: &words[start + 1..],
        };
        if BARRIERS.contains(&it.operation) {
            return self.opaque(call, Effect::Barrier);
        }
        if self.x86_store(&it) {
            return Ok(Parts::new());
        }
        let Ok(ty) = lift_type(call.ty()) else { return self.unknown_intrinsic(call) };
        // Floats of half precision travel as 16-bit integers.
        let gives_integers = it.operation.contains("cvt") && ty.is_int() && ty.lane_bits() > 16;
        if gives_integers || DISCRETE.iter().any(|start| it.operation.starts_with(start)) {
            let result = self.run(&it, &it.args, ty);
            let keeps_lanes = it.is_scalar() && ty.lanes.is_some() && ty.width().is_some();
            return Ok(smallvec![match keeps_lanes {
                true => self.first_lane_into(result, it.args[0]),
                false if it.operation == "cmp" && ty.width().is_some() => self.as_mask(result),
                false => result,
            }]);
        }
        let value = self.x86_move(&it, ty).or_else(|| self.x86_arithmetic(&it, ty));
        value.map_or_else(|| self.unknown_intrinsic(call), |value| Ok(smallvec![value]))
    }

    /// The instruction's own result for these operands, which has no derivative.
    fn run(&mut self, it: &Intrinsic, args: &[Value], ty: Type) -> Value {
        let template = self.host.templates.number(it.call);
        let mut at = self.at();
        let op = Op::Opaque { template, effect: Effect::Discrete, results: vec![ty] };
        let opaque = at.push(op, args, Type::VOID);
        at.push(Op::Result(0), &[opaque], ty)
    }

    /// As `run`, with other leading operands.
    fn run_on(&mut self, it: &Intrinsic, leading: &[Value], ty: Type) -> Value {
        self.run(it, &[leading, &it.args[leading.len()..]].concat(), ty)
    }
}
