//! Follows floats through logic whose middle values are no floats.
//!
//! `((a ^ b) & mask) ^ b` blends two floats, and `bits & MANTISSA | ONE` replaces an exponent. The
//! optimiser rearranges such logic beyond recognition. So a middle value's shadow names a *mixture*:
//! the floats whose mantissas are combined in it by `xor`. When one is left, the value is a float
//! again. Until then the shadow counts as spoiled.

use alloc::vec::Vec;

use super::bits::{F32_MARK, Operand, SCRAMBLED, is_spoiled, mantissas_differ};
use super::push;

/// Only so many are remembered. Older ones stay spoiled.
const RECENT: usize = 1 << 10;
const MOST_MEMBERS: usize = 4;

#[derive(Clone, Copy, Default)]
pub(super) struct Members {
    floats: [Operand; MOST_MEMBERS],
    count: usize,
}

impl Members {
    pub fn all(&self) -> &[Operand] {
        &self.floats[..self.count]
    }

    /// Adds a float, or cancels it if it is there.
    pub fn toggle(mut self, float: Operand, is_same: impl Fn(Operand) -> bool) -> Option<Members> {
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
    pub fn survivor(&self, bits: u64, width: usize) -> Option<Operand> {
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
pub(super) struct Mixtures {
    /// A ring of values with their marks, and what they are made of.
    recent: Vec<(Operand, Members)>,
    made: usize,
}

impl Mixtures {
    pub fn clear(&mut self) {
        self.recent.clear();
        self.made = 0;
    }

    pub fn add(&mut self, bits: u64, members: Members, width: usize) -> u64 {
        // A low half of zeros would be taken for that of a rounded float.
        let number = self.made as u64 & 0xffff | 0x8000;
        let shadow = number | if width == 4 { F32_MARK << 16 } else { SCRAMBLED << 32 };
        let entry = (Operand { bits, shadow }, members);
        match self.recent.get_mut(self.made % RECENT) {
            Some(oldest) => *oldest = entry,
            None => push(&mut self.recent, entry),
        }
        self.made += 1;
        shadow
    }

    fn find(&self, operand: Operand) -> Option<&Members> {
        let (known, members) = self.recent.get(operand.shadow as usize % RECENT)?;
        (*known == operand).then_some(members)
    }

    /// The float that `operand` has the mantissa of, if it is such a mixture, or else `operand`.
    pub fn unmasked(&self, operand: Operand, width: usize) -> Operand {
        self.find(operand).and_then(|it| it.survivor(operand.bits, width)).unwrap_or(operand)
    }

    pub fn members(&self, operand: Operand) -> Option<Members> {
        match operand.shadow {
            0 => Some(Members::default()),
            shadow if is_spoiled(shadow) => self.find(operand).copied(),
            _ => Members::default().toggle(operand, |_| false),
        }
    }
}
