//! The shadows of integer arithmetic on bits that may be an active float's.
//!
//! While its exponent stays the same, a float is an affine function of its bits. So an operation
//! that leaves the mantissa moving in step has a slope of plus or minus a power of two, and one that
//! fixes the mantissa has none. Any other spoils the shadow, which is an error only if it is later
//! used as a float's.

use super::context::Context;
use super::message;

/// In each half of a spoiled shadow. It is a NaN at both widths, and no ticket.
const SPOILED: u64 = 0x7ffd_a5c3;

const TICKETS: u64 = 1 << 16;
const ADDRESSES: u64 = 1 << 17;
const PAIRS: u64 = 1 << 18;

#[derive(Clone, Copy, PartialEq)]
enum Op {
    Other,
    And,
    Or,
    Xor,
    Add,
    Sub,
    ShiftLeft,
    ShiftRight,
}

/// In the engine's order.
const OPS: [Op; 8] =
    [Op::Other, Op::And, Op::Or, Op::Xor, Op::Add, Op::Sub, Op::ShiftLeft, Op::ShiftRight];

/// Plus or minus a power of two.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Slope {
    is_negative: bool,
    exponent: i32,
}

impl Slope {
    pub const ONE: Slope = Slope { is_negative: false, exponent: 0 };

    pub fn times(self, other: Slope) -> Slope {
        let exponent = self.exponent.saturating_add(other.exponent);
        Slope { is_negative: self.is_negative != other.is_negative, exponent }
    }

    pub fn apply(self, change: f64) -> f64 {
        // The whole power may be out of range even though the product is not.
        let exponent = self.exponent.clamp(-3000, 3000);
        let power = |exponent: i32| f64::from_bits(((1023 + exponent) as u64) << 52);
        let scaled =
            change * power(exponent / 3) * power(exponent / 3) * power(exponent - exponent / 3 * 2);
        if self.is_negative { -scaled } else { scaled }
    }
}

pub(super) fn to_float(bits: u64, width: usize) -> f64 {
    if width == 4 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

pub(super) fn to_bits(float: f64, width: usize) -> u64 {
    if width == 4 { (float as f32).to_bits().into() } else { float.to_bits() }
}

/// `0xff` in each byte that is not zero.
fn used_bytes(bits: u64) -> u64 {
    u64::from_ne_bytes(bits.to_ne_bytes().map(|byte| if byte == 0 { 0 } else { 0xff }))
}

fn is_spoiled(shadow: u64) -> bool {
    shadow >> 32 == SPOILED || shadow & 0xffff_ffff == SPOILED
}

/// An operand and its shadow.
#[derive(Clone, Copy)]
struct Operand {
    bits: u64,
    shadow: u64,
}

struct Edit {
    op: Op,
    /// Zero if the operands are only pieces of floats.
    width: usize,
    left: Operand,
    right: Operand,
    result: u64,
}

impl Edit {
    /// The shadow, if the operation turns out to move whole bytes.
    fn as_move(&self) -> Option<u64> {
        let Edit { left, right, .. } = *self;
        let used = |side: Operand| used_bytes(side.bits | side.shadow);
        let keeps_bytes = |mask: Operand| mask.shadow == 0 && used_bytes(mask.bits) == mask.bits;
        let is_byte_shift = right.bits % 8 == 0 && right.bits < 64;
        match self.op {
            Op::Or if used(left) & used(right) == 0 => Some(left.shadow | right.shadow),
            Op::And if self.width == 0 && keeps_bytes(right) => Some(left.shadow & right.bits),
            Op::And if self.width == 0 && keeps_bytes(left) => Some(right.shadow & left.bits),
            Op::ShiftLeft if is_byte_shift => Some(left.shadow << right.bits),
            Op::ShiftRight if is_byte_shift => Some(left.shadow >> right.bits),
            _ => None,
        }
    }

    /// The shadow, if the operands' shadows are distances to twins rather than floats'.
    fn as_address(&self) -> Option<u64> {
        let (left, right) = (self.left.shadow, self.right.shadow);
        let is_distance = |shadow: u64| (shadow as i64).unsigned_abs() < 1 << 56;
        (is_distance(left) && is_distance(right)).then(|| match self.op {
            Op::Sub => left.wrapping_sub(right),
            _ => left.wrapping_add(right),
        })
    }

    /// The only operand with a shadow, and the bits of it that the other may change, carries aside.
    fn touched(&self) -> Option<(Operand, u64)> {
        let (own, other) = match (self.left.shadow, self.right.shadow) {
            (_, 0) => (self.left, self.right.bits),
            (0, _) if self.op != Op::Sub => (self.right, self.left.bits),
            _ => return None,
        };
        match self.op {
            Op::And => Some((own, !other)),
            Op::Or | Op::Xor | Op::Add | Op::Sub => Some((own, other)),
            _ => None,
        }
    }

    /// An operand's shadow and the half of it that is left alone, as when the operation works on an
    /// integer that is packed beside an `f32`.
    fn spared_half(&self) -> Option<(u64, u64)> {
        const LOW: u64 = 0xffff_ffff;
        let (own, touched) = self.touched()?;
        let changed = touched | (own.bits ^ self.result);
        // The shadow of a whole `f64` is never confined to its low half.
        let is_half = |half: u64| self.width == 0 || half == LOW && own.shadow <= LOW;
        let half = [LOW, !LOW].into_iter().find(|&half| changed & half == 0 && is_half(half))?;
        Some((own.shadow, half))
    }

    /// Whether a mask does more than align or tag an address. The shadows of two `f32`s can pass
    /// for a distance, so it may be meant for them.
    fn masks_no_address(&self) -> bool {
        let is_mask = matches!(self.op, Op::And | Op::Or | Op::Xor);
        let Some((own, touched)) = self.touched().filter(|_| is_mask) else { return false };
        // As two floats, such bits would make the upper one subnormal.
        let is_untagged = |bits: u64| (1 << 32..1 << 47).contains(&bits);
        let is_tagging = is_untagged(own.bits) || is_untagged(self.result);
        touched & 0x0000_7fff_ffff_0000 != 0 || touched >> 47 != 0 && !is_tagging
    }

    fn mantissa_bits(&self) -> u32 {
        if self.width == 4 { 23 } else { 52 }
    }

    /// Whether the result follows `own`, is constant in it, or neither (`None`).
    fn follows(&self, own: Operand, other: Operand, is_left: bool) -> Option<bool> {
        let all = (1 << self.mantissa_bits()) - 1;
        let mask = other.bits & all;
        match self.op {
            _ if own.shadow == 0 => Some(false),
            Op::And if mask == 0 && other.shadow == 0 => Some(false),
            Op::Or if mask == all && other.shadow == 0 => Some(false),
            Op::ShiftRight if !is_left || other.bits >= self.mantissa_bits().into() => Some(false),
            _ if other.shadow != 0 => None,
            Op::And if mask == all => Some(true),
            Op::Or | Op::Xor if mask == 0 => Some(true),
            Op::Add => Some(true),
            Op::Sub if is_left => Some(true),
            _ => None,
        }
    }

    /// The slope of a result that follows `operand`.
    fn slope(&self, operand: u64) -> Option<Slope> {
        let sign = 8 * self.width as u32 - 1;
        let field = |bits: u64| ((bits & !(1 << sign)) >> self.mantissa_bits()) as i32;
        let (before, after) = (field(operand), field(self.result));
        // A derivative scaled down with a cleared exponent would lose its digits.
        (after != 0 || before <= 1).then(|| Slope {
            is_negative: (operand ^ self.result) >> sign & 1 == 1,
            exponent: after.max(1) - before.max(1),
        })
    }

    fn as_float(&self, context: &mut Context, uses_tickets: bool) -> Option<u64> {
        if self.width == 0 {
            return None;
        }
        let left = self.follows(self.left, self.right, true)?;
        let operand = match (left, self.follows(self.right, self.left, false)?) {
            (false, false) => return Some(0),
            (true, _) => self.left,
            (false, true) => self.right,
        };
        match self.slope(operand.bits)? {
            Slope::ONE => Some(operand.shadow),
            slope if uses_tickets => context.tickets.scale(operand.shadow, self.width, slope),
            _ if context.spoiled.is_some() && is_spoiled(operand.shadow) => None,
            slope => Some(to_bits(slope.apply(to_float(operand.shadow, self.width)), self.width)),
        }
    }
}

#[inline]
pub(super) unsafe extern "C-unwind" fn edit(
    context: &mut Context,
    code: u64,
    left: u64,
    left_shadow: u64,
    right: u64,
    right_shadow: u64,
    result: u64,
    text: *const u8,
    length: usize,
) -> u64 {
    if left_shadow | right_shadow == 0 {
        return 0;
    }
    let edit = Edit {
        op: OPS[code as usize & 7],
        width: code as usize >> 8 & 0xff,
        left: Operand { bits: left, shadow: left_shadow },
        right: Operand { bits: right, shadow: right_shadow },
        result,
    };
    // SAFETY: the engine passes one of its messages.
    judge(context, &edit, code, unsafe { message(text, length) })
}

#[inline(never)]
fn judge(context: &mut Context, edit: &Edit, code: u64, message: &'static str) -> u64 {
    let spared = edit.spared_half().filter(|_| code & PAIRS != 0);
    let shadow = (edit.as_move())
        .or_else(|| spared.and_then(|(shadow, half)| (shadow & !half == 0).then_some(shadow)))
        .or_else(|| {
            let distance = edit.as_address().filter(|_| code & ADDRESSES != 0)?;
            // A spoiled shadow would not do: if this is an address after all, it will be followed.
            if code & PAIRS != 0 && edit.masks_no_address() {
                context.refusal.get_or_insert(message);
            }
            Some(distance)
        })
        .or_else(|| edit.as_float(context, code & TICKETS != 0));
    shadow.unwrap_or_else(|| {
        let was_spoiled = is_spoiled(edit.left.shadow) || is_spoiled(edit.right.shadow);
        context.spoiled = context.spoiled.filter(|_| was_spoiled).or(Some(message));
        let (shadow, half) = spared.unwrap_or((0, 0));
        shadow & half | (SPOILED << 32 | SPOILED) & !half
    })
}

#[cold]
#[inline(never)]
pub(super) fn refuse_spoiled(context: &mut Context) {
    const TORN: &str = "cannot differentiate a float that was put together from pieces of others\n\
                        help: compute the value with float arithmetic";
    context.refusal.get_or_insert(context.spoiled.unwrap_or(TORN));
}

#[inline]
pub(super) extern "C-unwind" fn check(context: &mut Context, tangent: u64) {
    if is_spoiled(tangent) && context.spoiled.is_some() {
        refuse_spoiled(context);
    }
}
