//! Sets of byte offsets, as intervals with a stride.

use std::cmp::Ordering;
use std::fmt;

use autodiff_ir::{Cast, Flags, Function, IntOp, Op, Value};

/// Bounds at least this far from zero count as infinite, so that their sums cannot overflow.
const FAR: i64 = 1 << 60;
/// An array within a struct is followed by its elements if it has no more than this.
const MOST_PIECES: i64 = 16;

/// The numbers in `low..=high` that equal `anchor` modulo `stride`. Stride zero is one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Offsets {
    low: i64,
    high: i64,
    anchor: i64,
    stride: i64,
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

impl Offsets {
    pub const ANY: Offsets = Offsets { low: -FAR, high: FAR, anchor: 0, stride: 1 };
    pub const ZERO: Offsets = Offsets { low: 0, high: 0, anchor: 0, stride: 0 };

    fn new(low: i64, high: i64, anchor: i64, stride: i64) -> Offsets {
        if stride >= FAR || anchor.unsigned_abs() >= FAR as u64 {
            return Offsets::ANY;
        }
        let anchor = if stride == 0 { anchor } else { anchor.rem_euclid(stride) };
        Offsets { low: low.clamp(-FAR, FAR), high: high.clamp(-FAR, FAR), anchor, stride }
    }

    pub fn exactly(offset: i64) -> Offsets {
        Offsets::new(offset, offset, offset, 0)
    }

    /// The starts of the `stride`-byte pieces of a run of at most `bytes`.
    pub fn pieces(stride: u64, bytes: Option<u64>) -> Offsets {
        let last = bytes.map_or(FAR, |bytes| bytes.saturating_sub(1).min(FAR as u64) as i64);
        Offsets::new(0, last - last % stride as i64, 0, stride as i64)
    }

    pub fn plus(self, other: Offsets) -> Offsets {
        let low = if self.low.min(other.low) == -FAR { -FAR } else { self.low + other.low };
        let high = if self.high.max(other.high) == FAR { FAR } else { self.high + other.high };
        Offsets::new(low, high, self.anchor + other.anchor, gcd(self.stride, other.stride))
    }

    pub fn minus(self, other: Offsets) -> Offsets {
        self.plus(Offsets::new(-other.high, -other.low, -other.anchor, other.stride))
    }

    fn times(self, factor: i64) -> Offsets {
        let scale = |number: i64| number.saturating_mul(factor).clamp(-FAR, FAR);
        let (a, b) = (scale(self.low), scale(self.high));
        Offsets::new(a.min(b), a.max(b), scale(self.anchor), scale(self.stride).abs())
    }

    /// Those from `low` up to `high`, if that is known.
    pub fn within(self, low: i64, high: Option<i64>) -> Offsets {
        let (low, high) = (self.low.max(low), self.high.min(high.unwrap_or(FAR)));
        if self.stride == 0 || low > high {
            return self;
        }
        let first = low + (self.anchor - low).rem_euclid(self.stride);
        let last =
            if high < FAR { high - (high - self.anchor).rem_euclid(self.stride) } else { FAR };
        match first.cmp(&last) {
            Ordering::Less => Offsets::new(first, last, self.anchor, self.stride),
            Ordering::Equal => Offsets::exactly(first),
            Ordering::Greater => Offsets::new(high, high, self.anchor, self.stride),
        }
    }

    /// `bytes` at each of these as a few pieces at one offset each, if their sum with `base` would
    /// otherwise fill the gaps of its stride, which are the other fields of an array of structs.
    pub fn apart(self, bytes: u64, base: Offsets) -> Option<impl Iterator<Item = (Offsets, u64)>> {
        let span = (self.high - self.low).saturating_add_unsigned(bytes);
        if self.stride == 0 || span >= base.stride || (self.low - self.anchor) % self.stride != 0 {
            return None;
        }
        let word = 1 << (self.low | span | 8).trailing_zeros();
        let (step, bytes, last) = match bytes >= self.stride as u64 {
            true => (word, word as u64, self.low + span - word),
            false => (self.stride, bytes, self.high),
        };
        let starts = (self.low..=last).step_by(step as usize);
        ((last - self.low) / step < MOST_PIECES)
            .then(|| starts.map(move |it| (Offsets::exactly(it), bytes)))
    }

    /// Adds `other`, and says whether that changed anything. A bound that moves a second time
    /// goes to infinity, so every chain of joins is short.
    #[inline]
    pub fn join(&mut self, other: Offsets) -> bool {
        *self != other && *self != Offsets::ANY && self.widen(other)
    }

    fn widen(&mut self, other: Offsets) -> bool {
        let widen = self.stride != 0;
        let low = if other.low < self.low && widen { -FAR } else { self.low.min(other.low) };
        let high = if other.high > self.high && widen { FAR } else { self.high.max(other.high) };
        let stride = gcd(gcd(self.stride, other.stride), self.anchor - other.anchor);
        let joined = Offsets::new(low, high, self.anchor, stride);
        std::mem::replace(self, joined) != joined
    }

    pub fn covers(mut self, other: Offsets) -> bool {
        !self.join(other)
    }

    /// Whether `bytes` at one of these can share a byte with `other_bytes` at one of `other`.
    /// `None` is an unknown length.
    pub fn overlaps(self, bytes: u64, other: Offsets, other_bytes: Option<u64>) -> bool {
        let length = |bytes: u64| bytes.min(FAR as u64) as i64;
        let (bytes, other_bytes) = (length(bytes), other_bytes.map_or(FAR, length));
        if self.high + bytes <= other.low || other.high + other_bytes <= self.low {
            return false;
        }
        match gcd(self.stride, other.stride) {
            0 => true,
            period => {
                let ahead = (other.anchor - self.anchor).rem_euclid(period);
                ahead < bytes || period - ahead < other_bytes
            }
        }
    }

    /// The offset, if there is just one.
    pub fn only(self) -> Option<i64> {
        (self.stride == 0).then_some(self.anchor)
    }

    /// The largest power of two, up to eight, that divides them all.
    pub fn alignment(self) -> u64 {
        1 << (self.anchor | self.stride | 8).trailing_zeros()
    }

    /// What a word can be, judging by the arithmetic that makes it.
    pub fn of(function: &Function, value: Value) -> Offsets {
        Offsets::estimate(function, value, 6)
    }

    fn estimate(function: &Function, value: Value, depth: u32) -> Offsets {
        if let Some(number) = function.signed_of(value) {
            return Offsets::exactly(number);
        }
        let instruction = &function[value];
        let operand = |index: usize| match depth {
            0 => Offsets::ANY,
            _ => Offsets::estimate(function, instruction.args[index], depth - 1),
        };
        let constant = || function.signed_of(instruction.args[1]);
        let scaled = |factor: i64, flags: Flags| {
            // Wrapping keeps only the powers of two in a stride, and no bound.
            match flags.has(Flags::NO_SIGNED_WRAP) || flags.has(Flags::NO_UNSIGNED_WRAP) {
                true => operand(0).times(factor),
                false => Offsets::ANY.times(1 << factor.trailing_zeros().min(32)),
            }
        };
        match instruction.op {
            Op::Int(IntOp::Add, _) => operand(0).plus(operand(1)),
            Op::Int(IntOp::Sub, _) => operand(0).minus(operand(1)),
            Op::Int(IntOp::Mul, flags) => constant().map_or(Offsets::ANY, |by| scaled(by, flags)),
            Op::Int(IntOp::ShiftLeft, flags) => match constant() {
                Some(shift @ 0..32) => scaled(1 << shift, flags),
                _ => Offsets::ANY,
            },
            Op::Int(IntOp::And, _) => match constant() {
                Some(mask @ 1..) => Offsets::new(0, mask, 0, 1 << mask.trailing_zeros().min(32)),
                _ => Offsets::ANY,
            },
            Op::Cast(Cast::ZeroExtend, _) => Offsets::new(0, FAR, 0, 1),
            Op::Select => {
                let mut either = operand(1);
                either.join(operand(2));
                either
            }
            _ => Offsets::ANY,
        }
    }
}

impl fmt::Display for Offsets {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let bound = |at: i64| if at.abs() == FAR { String::new() } else { at.to_string() };
        match self.stride {
            0 => write!(f, "{}", self.anchor),
            stride => write!(f, "{}..{} by {stride}", bound(self.low), bound(self.high)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn every(stride: u64, from: i64) -> Offsets {
        Offsets::pieces(stride, None).plus(Offsets::exactly(from))
    }

    #[test]
    fn fields_of_an_array_of_structs_stay_apart() {
        assert!(!every(24, 0).overlaps(8, every(24, 8), Some(16)));
        assert!(every(24, 0).overlaps(8, every(24, 16), Some(9)));
        assert!(every(24, 0).overlaps(8, Offsets::exactly(48), Some(1)));
    }

    #[test]
    fn an_array_does_not_reach_the_field_before_it() {
        assert!(!every(8, 24).overlaps(8, Offsets::exactly(16), Some(8)));
        assert!(every(8, 24).overlaps(8, Offsets::exactly(16), None));
    }

    #[test]
    fn a_copy_of_one_struct_has_exact_fields() {
        assert_eq!(every(24, 8).within(0, Some(23)), Offsets::exactly(8));
        assert_eq!(every(24, 8).within(0, Some(32)).only(), None);
    }

    #[test]
    fn an_array_in_a_struct_is_cut_into_words() {
        let pieces = |bytes: i64, stride| {
            let copied = Offsets::ANY.within(0, Some(bytes - 1)).apart(1, every(stride, 0))?;
            Some(Vec::from_iter(copied.map(|(at, bytes)| (at.anchor, bytes))))
        };
        assert_eq!(pieces(24, 32), Some(vec![(0, 8), (8, 8), (16, 8)]));
        assert_eq!(pieces(12, 16), Some(vec![(0, 4), (4, 4), (8, 4)]));
        assert_eq!(pieces(24, 24), None);
    }

    #[test]
    fn a_walking_pointer_settles_after_two_joins() {
        let mut offsets = Offsets::exactly(16);
        let changes = (0..4).map(|_| offsets.join(offsets.plus(Offsets::exactly(8))));
        assert_eq!(changes.collect::<Vec<_>>(), [true, true, false, false]);
        assert_eq!(offsets, every(8, 16));
    }
}
