//! Follows floats through logic whose middle values are no floats.
//!
//! `((a ^ b) & mask) ^ b` blends two floats, and `bits & MANTISSA | ONE` replaces an exponent. The
//! optimiser rearranges such logic beyond recognition. So a middle value's shadow names a *mixture*:
//! the floats whose mantissas are combined in it by `xor`. When one is left, the value is a float
//! again. Until then the shadow counts as spoiled.

use alloc::vec::Vec;

use super::{
    Edit, Op, Operand, PAIRS, SCRAMBLED, Slope, TICKETS, is_spoiled, is_whole, mantissa_bits,
    to_float,
};
use crate::runtime::context::Context;

/// Only so many are remembered. Older ones stay spoiled.
const RECENT: usize = 1 << 10;
const MOST_MEMBERS: usize = 4;

/// The high half of an `f32`'s mark: a NaN, and no ticket.
const F32_MARK: u64 = 0xfffe;

pub(super) fn is_mark_of_f32(shadow: u64) -> bool {
    shadow >> 16 == F32_MARK
}

fn mantissas_differ(a: u64, b: u64, width: usize) -> bool {
    (a ^ b) << (64 - mantissa_bits(width)) != 0
}

/// Whether two floats are one, but for an edit of the sign or the exponent.
fn is_same(context: &Context, a: Operand, b: Operand, width: usize, code: u64) -> bool {
    let scaled = || Slope::between(a.bits, b.bits, width).apply(to_float(a.shadow, width));
    let has_same_shadow = || match code & TICKETS {
        0 => scaled() == to_float(b.shadow, width),
        _ => context.tickets.share_slot(a.shadow, b.shadow, width),
    };
    a == b || !mantissas_differ(a.bits, b.bits, width) && has_same_shadow()
}

#[derive(Clone, Copy, Default)]
struct Members {
    floats: [Operand; MOST_MEMBERS],
    count: usize,
}

impl Members {
    fn all(&self) -> &[Operand] {
        &self.floats[..self.count]
    }

    /// Adds a float, or cancels it if it is there.
    fn toggle(mut self, float: Operand, is_same: impl Fn(Operand) -> bool) -> Option<Members> {
        if let Some(at) = self.all().iter().copied().position(is_same) {
            self.count -= 1;
            self.floats[at] = self.floats[self.count];
        } else {
            *self.floats.get_mut(self.count)? = float;
            self.count += 1;
        }
        Some(self)
    }

    /// The float whose mantissa `bits` has, if the others cancel.
    fn survivor(&self, bits: u64, width: usize) -> Option<Operand> {
        let differ = |a, b| mantissas_differ(a, b, width);
        let mut alike = self.all().iter().filter(|float| !differ(float.bits, bits));
        let mut others = self.all().iter().filter(|float| differ(float.bits, bits));
        // Two copies of one float may have different tickets.
        let others_cancel = match (others.next(), others.next()) {
            (Some(a), Some(b)) => !differ(a.bits, b.bits) && others.next().is_none(),
            (first, _) => first.is_none(),
        };
        alike.next().copied().filter(|_| others_cancel && alike.next().is_none())
    }
}

#[derive(Default)]
pub(in crate::runtime) struct Mixtures {
    /// A ring of values with their marks, and what they are made of.
    recent: Vec<(Operand, Members)>,
    made: usize,
}

impl Mixtures {
    pub fn clear(&mut self) {
        self.recent.clear();
        self.made = 0;
    }

    fn add(&mut self, bits: u64, members: Members, width: usize) -> u64 {
        // A low half of zeros would be taken for that of a rounded float.
        let number = self.made as u64 & 0xffff | 0x8000;
        let shadow = number | if width == 4 { F32_MARK << 16 } else { SCRAMBLED << 32 };
        let entry = (Operand { bits, shadow }, members);
        match self.recent.get_mut(self.made % RECENT) {
            Some(oldest) => *oldest = entry,
            None => self.recent.push(entry),
        }
        self.made += 1;
        shadow
    }

    fn find(&self, operand: Operand) -> Option<&Members> {
        let (known, members) = self.recent.get(operand.shadow as usize % RECENT)?;
        (*known == operand).then_some(members)
    }

    /// The float that `operand` has the mantissa of, if it is such a mixture, or else `operand`.
    pub(super) fn unmasked(&self, operand: Operand, width: usize) -> Operand {
        self.find(operand).and_then(|it| it.survivor(operand.bits, width)).unwrap_or(operand)
    }

    fn members(&self, operand: Operand) -> Option<Members> {
        match operand.shadow {
            0 => Some(Members::default()),
            shadow if is_spoiled(shadow) => self.find(operand).copied(),
            _ => Members::default().toggle(operand, |_| false),
        }
    }
}

impl Edit {
    /// The shadow, if the operation is logic that keeps or combines whole mantissas.
    pub(super) fn as_logic(
        &self,
        context: &mut Context,
        code: u64,
        message: &'static str,
    ) -> Option<u64> {
        let (Edit { left, right, width, .. }, mixtures) = (*self, &context.tickets.mixtures);
        let members = match self.op {
            _ if width == 0 => return None,
            Op::Xor => {
                let first = mixtures.members(left)?;
                mixtures.members(right)?.all().iter().try_fold(first, |all, &it| {
                    all.toggle(it, |known| is_same(context, known, it, width, code))
                })?
            }
            Op::And | Op::Or => {
                let follows_left = self.follows(left, right, true)?;
                if !follows_left && !self.follows(right, left, false)? {
                    return Some(0);
                }
                let own = if follows_left { left } else { right };
                if own.bits == self.result {
                    return Some(own.shadow);
                }
                mixtures.members(own)?
            }
            _ => return None,
        };
        if members.count == 0 {
            return Some(0);
        }
        if code & PAIRS != 0
            && !members.all().iter().all(|it| is_whole(context, it.shadow, width, code))
        {
            return None;
        }
        // An `xor` that scales this much is undone by the next, and a tangent might not survive it.
        let most_scaling = if self.op == Op::Xor { 1 << (width + 1) } else { i32::MAX };
        if let Some(float) = members.survivor(self.result, width)
            && let Some(slope) =
                self.slope(float.bits).filter(|it| it.exponent.abs() < most_scaling)
        {
            return self.follow(context, float, slope, code);
        }
        context.spoiled = Some(message);
        Some(context.tickets.mixtures.add(self.result, members, width))
    }
}
