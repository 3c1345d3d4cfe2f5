//! Spells out the x86 instructions that move or compute floats, with the same bits.
//!
//! Most of `std::arch` is generic LLVM IR already. These are the rest.

use autodiff_ir::{
    Access, Cast, Effect, FloatPredicate, IntOp, IntPredicate, Math, Op, Scalar, Type, Value,
};
use smallvec::smallvec;

use super::{Lifted, Lifter, Parts};
use crate::api::Node;
use crate::layout::lift_type;

/// The value of AVX-512's last operand that asks for the usual rounding.
const USUAL_ROUNDING: u128 = 4;

/// Beginnings of the operations whose results are masks, flags or integers.
const DISCRETE: &[&str] = &[
    "movmsk",
    "pmovmsk",
    "cmp",
    "comi",
    "ucomi",
    "vcomi",
    "ptest",
    "vtest",
    "fpclass",
    "round",
    "cvtsd2si",
    "cvtss2si",
    "cvtpd2dq",
    "cvtps2dq",
    "cvtt",
    "vcvtsd2si",
    "vcvtss2si",
    "vcvtsd2usi",
    "vcvtss2usi",
];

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

/// An intrinsic's name, such as `avx512.mask.max.sd.round`, taken apart.
struct Name<'a> {
    operation: &'a str,
    rest: &'a [&'a str],
    is_masked: bool,
}

impl Name<'_> {
    /// Whether only the first lane is computed, and the others are those of the first operand.
    fn is_scalar(&self) -> bool {
        matches!(self.rest.first(), Some(&("ss" | "sd")))
    }
}

impl Lifter<'_> {
    pub(super) fn x86(&mut self, call: Node, name: &str) -> Lifted {
        let words: Vec<&str> = name.split('.').collect();
        let is_masked = words.get(1) == Some(&"mask");
        let start = (1 + usize::from(is_masked)).min(words.len() - 1);
        let name = Name { operation: words[start], rest: &words[start + 1..], is_masked };
        let args = self.operands(call)?;
        if BARRIERS.contains(&name.operation) {
            return self.opaque(call, Effect::Barrier);
        }
        let converts_to_integers = name.operation == "cvt" && name.rest[0].ends_with("2dq");
        if converts_to_integers || DISCRETE.iter().any(|start| name.operation.starts_with(start)) {
            let mut results = self.opaque(call, Effect::Discrete)?;
            if name.is_scalar() && call.ty().is_vector() && call.ty().is_float() {
                results[0] = self.first_lane_into(results[0], args[0]);
            }
            return Ok(results);
        }
        if let ("maskstore", &[pointer, mask, vector]) = (name.operation, &args[..]) {
            let (addresses, mask) =
                (self.lane_addresses(pointer, self.ty(vector)), self.signs(mask));
            self.store_lanes(&addresses, mask, vector);
            return Ok(Parts::new());
        }
        if let ("scatter", &[base, mask, indices, vector, scale]) = (name.operation, &args[..]) {
            let addresses =
                self.scaled_addresses(base, indices, scale, self.ty(vector).lane_count());
            let mask = self.signs(mask);
            self.store_lanes(&addresses, mask, vector);
            return Ok(Parts::new());
        }
        if let ("rndscale", false, &[_, _, others, mask, ..]) =
            (name.operation, name.is_scalar(), &args[..])
        {
            let (rounded, mask) = (self.opaque(call, Effect::Discrete)?[0], self.signs(mask));
            let mask = self.shuffle(mask, mask, self.ty(others).lane_count(), |lane| lane);
            return Ok(smallvec![self.at().select(mask, rounded, others)]);
        }
        let Ok(ty) = lift_type(call.ty()) else { return self.unknown_intrinsic(call) };
        let mut value = self.x86_move(&name, &args, ty);
        if value.is_none() && ty.width().is_some() {
            value = self
                .x86_estimate(call, &name, &args)?
                .or_else(|| self.x86_arithmetic(&name, &args, ty));
        }
        value.map_or_else(|| self.unknown_intrinsic(call), |value| Ok(smallvec![value]))
    }

    fn x86_estimate(&mut self, call: Node, name: &Name, args: &[Value]) -> Lifted<Option<Value>> {
        let math = match name.operation {
            "rcp" | "rcp14" => Math::RecipEstimate,
            "rsqrt" | "rsqrt14" => Math::RsqrtEstimate,
            _ => return Ok(None),
        };
        // The template keeps any other operands, so they must be constants that mask nothing.
        let takes_every_lane = |&[_, others, mask]: &[Value; 3]| {
            call.operand(1).is_constant()
                && self.ty(others).lanes.is_some()
                && self.function.signed_of(mask) == Some(-1)
        };
        if args.len() != 1 && !args.try_into().is_ok_and(takes_every_lane) {
            return Ok(None);
        }
        let estimate = self.math_like(call, math)?;
        Ok(Some(if name.is_scalar() { self.first_lane_into(estimate, args[0]) } else { estimate }))
    }

    fn x86_arithmetic(&mut self, name: &Name, args: &[Value], ty: Type) -> Option<Value> {
        let args = match args.split_last()? {
            (&last, rest) if name.operation != "dp" && self.ty(last) == Type::I32 => {
                (self.function.bits_of(last)? == USUAL_ROUNDING).then_some(rest)?
            }
            _ => args,
        };
        if name.is_masked {
            return None;
        }
        let plain = |lifter: &mut Self, math| lifter.at().math(math, args);
        let value = match (name.operation, args) {
            ("add", [_, _]) => plain(self, Math::Add),
            ("sub", [_, _]) => plain(self, Math::Sub),
            ("mul", [_, _]) => plain(self, Math::Mul),
            ("div", [_, _]) => plain(self, Math::Div),
            ("sqrt", [_]) => plain(self, Math::Sqrt),
            ("vfmadd", [_, _, _]) => plain(self, Math::MulAdd),
            ("min" | "max", &[a, b]) => {
                let is_min = name.operation == "min";
                let mut at = self.at();
                let wins = at.compare_floats(
                    if is_min { FloatPredicate::LESS } else { FloatPredicate::GREATER },
                    a,
                    b,
                );
                at.select(wins, a, b)
            }
            ("addsub", [_, _]) => {
                let (difference, sum) = (plain(self, Math::Sub), plain(self, Math::Add));
                self.alternate(difference, sum)
            }
            ("vfmaddsub", &[a, b, c]) => {
                let negated = self.at().math(Math::Neg, &[c]);
                let addend = self.alternate(negated, c);
                self.at().math(Math::MulAdd, &[a, b, addend])
            }
            ("hadd" | "hsub", &[a, b]) => {
                let [even, odd] = [0, 1].map(|parity| self.neighbours(a, b, parity));
                self.at().math(
                    if name.operation == "hadd" { Math::Add } else { Math::Sub },
                    &[even, odd],
                )
            }
            ("dpps" | "dppd" | "dp", &[a, b, control]) => {
                self.dot_product(a, b, self.function.bits_of(control)?)
            }
            ("cvtsd2ss", &[into, from]) => {
                let mut at = self.at();
                let (lane, first) = (at.lane(from, 0), at.size(0));
                let narrow = at.convert(lane, ty.lane());
                at.push(Op::InsertLane, &[into, narrow, first], ty)
            }
            ("cvtpd2ps" | "cvt", &[from]) if self.ty(from).width().is_some() => {
                let narrow = self.ty(from).with_scalar(ty.scalar);
                let (converted, zero) =
                    (self.at().convert(from, narrow), self.function.zero(narrow));
                self.shuffle(converted, zero, ty.lane_count(), |lane| lane)
            }
            _ => return None,
        };
        Some(if name.is_scalar() { self.first_lane_into(value, args[0]) } else { value })
    }

    fn x86_move(&mut self, name: &Name, args: &[Value], ty: Type) -> Option<Value> {
        let lanes = ty.lane_count();
        Some(match (name.operation, args) {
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
            ("ldu", &[pointer]) => self.at().load(Access::aligned(1), pointer, ty),
            ("maskload", &[pointer, mask]) => {
                let (addresses, mask) = (self.lane_addresses(pointer, ty), self.signs(mask));
                let zero = self.function.zero(ty);
                self.load_lanes(&addresses, mask, zero)
            }
            ("gather", &[others, base, indices, mask, scale]) => {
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
            let index = at.cast(Cast::SignExtend, index, Type::I64);
            let bytes = at.int_by(IntOp::Mul, index, scale);
            at.offset(base, bytes)
        };
        (0..count).map(address).collect()
    }

    /// Whether the top bit of each lane is set. A plain integer is a mask of one bit a lane.
    fn signs(&mut self, mask: Value) -> Value {
        let ty = self.ty(mask);
        let mut at = self.at();
        if ty.lanes.is_none() {
            return at.reinterpret(mask, Type::packed(Scalar::Int(1), ty.bits()));
        }
        let (bits, zero) = (at.reinterpret(mask, ty.as_int()), at.zero(ty.as_int()));
        at.compare(IntPredicate::SignedLess, bits, zero)
    }

    fn shuffle(&mut self, a: Value, b: Value, lanes: u64, source: impl Fn(u64) -> u64) -> Value {
        let ty = Type { lanes: Some(lanes as u16), ..self.ty(a) };
        let mask = (0..lanes).map(|lane| source(lane) as u32).collect();
        self.at().push(Op::Shuffle(mask), &[a, b], ty)
    }

    /// The lanes of `a` for which `from_a` holds, and the others of `b`.
    fn blend(&mut self, a: Value, b: Value, from_a: impl Fn(u64) -> bool) -> Value {
        let lanes = self.ty(a).lane_count();
        self.shuffle(a, b, lanes, |lane| if from_a(lane) { lane } else { lanes + lane })
    }

    fn first_lane_into(&mut self, first: Value, others: Value) -> Value {
        self.blend(first, others, |lane| lane == 0)
    }

    fn alternate(&mut self, even: Value, odd: Value) -> Value {
        self.blend(even, odd, |lane| lane % 2 == 0)
    }

    /// Sets the other lanes to zero.
    fn keep_lanes(&mut self, vector: Value, keep: impl Fn(u64) -> bool) -> Value {
        let zero = self.function.zero(self.ty(vector));
        self.blend(vector, zero, keep)
    }

    /// In each 128 bits, the even or the odd lanes of `a` and then those of `b`.
    fn neighbours(&mut self, a: Value, b: Value, parity: u64) -> Value {
        let (lanes, group) = (self.ty(a).lane_count(), group_lanes(self.ty(a)));
        self.shuffle(a, b, lanes, |lane| {
            let (start, pair) = (lane - lane % group, 2 * (lane % group));
            start + pair % group + parity + if pair < group { 0 } else { lanes }
        })
    }

    /// Sums neighbours first, as the processor does.
    fn dot_product(&mut self, a: Value, b: Value, control: u128) -> Value {
        let (lanes, group) = (self.ty(a).lane_count(), group_lanes(self.ty(a)));
        let products = self.at().math(Math::Mul, &[a, b]);
        let mut sums = self.keep_lanes(products, |lane| control >> (4 + lane % group) & 1 != 0);
        for distance in [1, 2].into_iter().filter(|&distance| distance < group) {
            let others = self.shuffle(sums, sums, lanes, |lane| lane ^ distance);
            sums = self.at().math(Math::Add, &[sums, others]);
        }
        self.keep_lanes(sums, |lane| control >> (lane % group) & 1 != 0)
    }

    /// Picks each lane from its own run of `group` lanes of `vector`.
    fn permute(&mut self, vector: Value, indices: Value, group: u64) -> Value {
        let ty = self.ty(indices).with_scalar(self.ty(vector).scalar);
        self.at().by_lane(ty, |at, lane| {
            let index = at.lane(indices, lane);
            let index = at.int_by(IntOp::And, index, group as i64 - 1);
            let index = at.int_by(IntOp::Add, index, (lane - lane % group) as i64);
            at.push(Op::ExtractLane, &[vector, index], ty.lane())
        })
    }
}

/// The lanes in 128 bits, within which most instructions work.
fn group_lanes(ty: Type) -> u64 {
    128 / ty.lane_bits()
}
