//! The bits of floats of either width, and the marks in shadows that have lost their meaning.

/// In each half of a spoiled shadow. It is a NaN at both widths, and no ticket.
pub(super) const SPOILED: u64 = 0x7ffd_a5c3;
/// Likewise, where the bits no longer rise and fall with the float, as in a hash.
pub(super) const SCRAMBLED: u64 = 0x7ffd_a5c5;
/// The high half of an `f32`'s mark: a NaN, and no ticket.
pub(super) const F32_MARK: u64 = 0xfffe;

/// An operand and its shadow.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Operand {
    pub bits: u64,
    pub shadow: u64,
}

/// Plus or minus a power of two.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Slope {
    is_negative: bool,
    pub exponent: i32,
}

impl Slope {
    pub const ONE: Slope = Slope { is_negative: false, exponent: 0 };

    /// That of one float in another with the same mantissa.
    pub fn between(from: u64, to: u64, width: usize) -> Slope {
        Slope {
            is_negative: (from ^ to) >> (8 * width - 1) & 1 == 1,
            exponent: exponent_field(to, width).max(1) - exponent_field(from, width).max(1),
        }
    }

    pub fn times(self, other: Slope) -> Slope {
        let exponent = self.exponent.saturating_add(other.exponent);
        Slope { is_negative: self.is_negative != other.is_negative, exponent }
    }

    #[inline]
    pub fn apply(self, change: f64) -> f64 {
        if self.exponent == 0 {
            return if self.is_negative { -change } else { change };
        }
        // The whole power may be out of range even though the product is not.
        let exponent = self.exponent.clamp(-3000, 3000);
        let power = |exponent: i32| f64::from_bits(((1023 + exponent) as u64) << 52);
        let scaled =
            change * power(exponent / 3) * power(exponent / 3) * power(exponent - exponent / 3 * 2);
        if self.is_negative { -scaled } else { scaled }
    }
}

pub(super) fn mantissa_bits(width: usize) -> u32 {
    if width == 4 { 23 } else { 52 }
}

pub(super) fn exponent_field(bits: u64, width: usize) -> i32 {
    ((bits & !(1 << (8 * width - 1))) >> mantissa_bits(width)) as i32
}

pub(super) fn mantissas_differ(a: u64, b: u64, width: usize) -> bool {
    (a ^ b) << (64 - mantissa_bits(width)) != 0
}

pub(super) fn to_float(bits: u64, width: usize) -> f64 {
    if width == 4 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

pub(super) fn to_bits(float: f64, width: usize) -> u64 {
    if width == 4 { (float as f32).to_bits().into() } else { float.to_bits() }
}

pub(super) fn has_mark(shadow: u64, mark: u64) -> bool {
    shadow >> 32 == mark || shadow & 0xffff_ffff == mark
}

pub(super) fn is_spoiled(shadow: u64) -> bool {
    has_mark(shadow, SPOILED) || has_mark(shadow, SCRAMBLED) || shadow >> 16 == F32_MARK
}
