//! The shadows of integer arithmetic on bits that may be an active float's.
//!
//! While its exponent stays the same, a float is an affine function of its bits. So an operation
//! that leaves the mantissa moving in step has a slope of plus or minus a power of two, and one that
//! fixes the mantissa has none. Any other spoils the shadow, which is an error only if it is later
//! used as a float's.

use core::hint::black_box;

use autodiff_abi::codes::EditOp as Op;
use autodiff_abi::codes::edit::{
    self, ADDRESSES, INNER, LEAST_NUMBER_BITS, MOST_INDEX_BITS, NESTED, PAIRS, READ, TICKETS, TORN,
};

use crate::runtime::bits::{
    Operand, SCRAMBLED, SPOILED, Slope, exponent_field, has_mark, is_spoiled, mantissa_bits,
    mantissas_differ, to_bits, to_float,
};
use crate::runtime::context::Context;
use crate::runtime::{message, plain};

/// `0xff` in each byte that is not zero.
fn used_bytes(bits: u64) -> u64 {
    u64::from_ne_bytes(bits.to_ne_bytes().map(|byte| if byte == 0 { 0 } else { 0xff }))
}

/// Whether `shadow` is that of one whole float, as far as can be told.
fn is_whole(context: &Context, shadow: u64, width: usize, code: u64) -> bool {
    if code & TICKETS != 0 { context.tickets.knows(shadow, width) } else { !is_spoiled(shadow) }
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

#[derive(Clone, Copy)]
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

    /// The piece of a ticket, if a mask leaves the bytes that it keeps as they were. The optimiser
    /// drops from a mask the bits that it knows to be zero, such as the sign of a converted count.
    fn as_cut(&self, code: u64) -> Option<u64> {
        let (Edit { left, right, .. }, kept) = (*self, used_bytes(self.right.bits));
        let is_mask = self.op == Op::And && right.shadow == 0 && code & TICKETS != 0;
        let drops_bytes = left.shadow & !kept != 0 && !is_spoiled(left.shadow);
        (is_mask && drops_bytes && left.bits & kept == self.result).then_some(left.shadow & kept)
    }

    /// The shadow, if the operands' shadows are distances to twins rather than floats'.
    fn as_address(&self, code: u64) -> Option<u64> {
        let (left, right) = (self.left.shadow, self.right.shadow);
        let is_distance = |shadow: u64| (shadow as i64).unsigned_abs() < 1 << 56;
        if usize::BITS == 32
            && matches!(self.op, Op::Add | Op::Sub)
            && !self.moves_short_address(code)
        {
            return None;
        }
        (is_distance(left) && is_distance(right)).then(|| match self.op {
            Op::Sub => left.wrapping_sub(right),
            _ => left.wrapping_add(right),
        })
    }

    /// Whether a sum or a difference makes sense for addresses of 32 bits, whose distances look just like
    /// the shadows of `f32`s. What changes only an exponent is meant for a float.
    fn moves_short_address(&self, code: u64) -> bool {
        match self.touched() {
            Some((own, by)) => !is_spoiled(own.shadow) && (by == 0 || by.trailing_zeros() < 23),
            // The inner derivative itself refuses a sum of two floats' bits.
            None if code & INNER != 0 => {
                !is_spoiled(self.left.shadow) && !is_spoiled(self.right.shadow)
            }
            None => self.op == Op::Sub && self.left.shadow == self.right.shadow,
        }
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

    /// Whether the operation does more than move, align or tag an address. The shadows of two `f32`s
    /// can pass for a distance, so it may be meant for them.
    fn suits_no_address(&self) -> bool {
        let Some((own, touched)) = self.touched() else { return false };
        // As two floats, such bits would make the upper one subnormal.
        let is_untagged = |bits: u64| (1 << 32..1 << 47).contains(&bits);
        if matches!(self.op, Op::Add | Op::Sub) {
            let changes_exponent = (own.bits ^ self.result) as u32 >> 23 != 0;
            let could_move_address = own.bits >> 32 == 0 && touched.trailing_zeros() < 23;
            return changes_exponent && !is_untagged(own.bits) && !could_move_address;
        }
        let is_tagging = is_untagged(own.bits) || is_untagged(self.result);
        touched & 0x0000_7fff_ffff_0000 != 0 || touched >> 47 != 0 && !is_tagging
    }

    /// Whether the result follows `own`, is constant in it, or neither (`None`).
    fn follows(&self, own: Operand, other: Operand, is_left: bool) -> Option<bool> {
        let all = (1 << mantissa_bits(self.width)) - 1;
        let mask = other.bits & all;
        match self.op {
            _ if own.shadow == 0 => Some(false),
            Op::And if mask == 0 && other.shadow == 0 => Some(false),
            Op::Or if mask == all && other.shadow == 0 => Some(false),
            Op::ShiftRight if !is_left || other.bits >= mantissa_bits(self.width).into() => {
                Some(false)
            }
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
        // A derivative scaled down with a cleared exponent would lose its digits.
        let keeps_digits = exponent_field(self.result, self.width) != 0
            || exponent_field(operand, self.width) <= 1;
        keeps_digits.then(|| Slope::between(operand, self.result, self.width))
    }

    /// Whether a result that has no slope still rises or falls with the mantissa of one operand.
    fn keeps_order(&self, context: &Context, code: u64) -> bool {
        let (own, other) =
            if self.left.shadow == 0 { (self.right, self.left) } else { (self.left, self.right) };
        let leading = 1 << (mantissa_bits(self.width) - 1);
        let is_ordered =
            has_mark(own.shadow, SPOILED) || is_whole(context, own.shadow, self.width, code);
        let keeps = match self.op {
            Op::Add | Op::Sub | Op::ShiftRight => true,
            Op::And => other.bits & leading != 0,
            Op::Or => other.bits & leading == 0,
            _ => false,
        };
        self.width != 0 && other.shadow == 0 && is_ordered && keeps
    }

    /// The tangent for operands whose tangents are zero, computed so that it keeps their slopes.
    fn at_rest(&self, context: &mut Context, code: u64, message: &'static str) -> u64 {
        let follows = |own: Operand, other: Operand, is_left| {
            let moving = Operand { shadow: 1, ..own };
            self.width != 0
                && self.follows(moving, Operand { shadow: 0, ..other }, is_left) == Some(true)
        };
        let Edit { left, right, width, .. } = *self;
        if self.op == Op::And && follows(left, right, true) && self.slope(left.bits).is_none() {
            // A mantissa without its exponent is a mixture, and a negative zero can be in one.
            let shadow = to_bits(-(0.0 - to_float(left.shadow, width)), width);
            let active = Edit { left: Operand { shadow, ..left }, ..*self };
            return active.as_logic(context, code, message).unwrap_or(0);
        }
        let term = |own: Operand, other, is_left| {
            let slope = follows(own, other, is_left).then(|| self.slope(own.bits))??;
            Some(slope.apply(to_float(own.shadow, width)))
        };
        match [term(left, right, true), term(right, left, false)] {
            [None, None] => self.as_move().unwrap_or(0),
            terms => to_bits(terms.into_iter().flatten().fold(0.0, |a, b| a + b), width),
        }
    }

    /// The shadow, if logic with a constant changes at most the sign of a float with a ticket. Vector
    /// code is full of that, and `as_logic` takes far longer to find the same.
    #[inline]
    fn as_change_of_sign(&self, context: &mut Context, code: u64) -> Option<u64> {
        let is_logic = matches!(self.op, Op::Xor | Op::And | Op::Or);
        // The ticket of an `f32` can pass for a distance.
        let is_float = self.width == 8 || self.width == 4 && code & ADDRESSES == 0;
        if code & (TICKETS | TORN | READ | NESTED) != TICKETS || !is_float || !is_logic {
            return None;
        }
        let ((own, touched), sign) = (self.touched()?, 1 << (8 * self.width - 1));
        let is_sign = touched & (sign - 1) == 0 && (own.bits ^ self.result) & !sign == 0;
        if !is_sign || !context.tickets.knows(own.shadow, self.width) {
            return None;
        }
        match own.bits == self.result {
            true => Some(own.shadow),
            false => scale(context, own.shadow, self.width, self.slope(own.bits)?, code),
        }
    }

    /// The shadow, if the operation is logic that keeps or combines whole mantissas.
    fn as_logic(&self, context: &mut Context, code: u64, message: &'static str) -> Option<u64> {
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
        if members.all().is_empty() {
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

    fn as_float(&self, context: &mut Context, code: u64) -> Option<u64> {
        if self.width == 0 {
            return None;
        }
        let left = self.follows(self.left, self.right, true)?;
        let operand = match (left, self.follows(self.right, self.left, false)?) {
            (false, false) => return Some(0),
            (true, _) => self.left,
            (false, true) => self.right,
        };
        self.follow(context, operand, self.slope(operand.bits)?, code)
    }

    fn follow(
        &self,
        context: &mut Context,
        operand: Operand,
        slope: Slope,
        code: u64,
    ) -> Option<u64> {
        match slope {
            // Two `f32`s may have been taken for one `f64`.
            _ if code & PAIRS != 0 && !is_whole(context, operand.shadow, self.width, code) => None,
            Slope::ONE => Some(operand.shadow),
            slope => scale(context, operand.shadow, self.width, slope, code),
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
    let width = edit::width(code);
    if code & NESTED == 0 && left_shadow | right_shadow == 0 {
        return 0;
    }
    if code & TORN != 0 && context.tickets.is_plain(left_shadow, width) {
        return left_shadow;
    }
    // Each step of a blend keeps a float or drops it.
    if code & NESTED == 0 && width != 0 && (left_shadow == 0 || right_shadow == 0) {
        let (mask, all) = (if left_shadow == 0 { left } else { right }, !0 >> (64 - 8 * width));
        match edit::op(code) {
            Op::And if mask == 0 => return 0,
            Op::And if mask == all => return left_shadow | right_shadow,
            Op::Or if mask == 0 => return left_shadow | right_shadow,
            _ => {}
        }
    }
    let edit = Edit {
        op: edit::op(code),
        width,
        left: Operand { bits: plain(left), shadow: left_shadow },
        right: Operand { bits: plain(right), shadow: right_shadow },
        result: plain(result),
    };
    // SAFETY: the engine passes one of its messages.
    judge(context, &edit, code, unsafe { message(text, length) })
}

/// The shadow of the mantissa, between one and two, of bits that are converted to a number. It is
/// zero if they are no float's.
fn read(context: &mut Context, edit: &Edit, code: u64, message: &'static str) -> u64 {
    let Operand { bits, shadow } = context.tickets.mixtures.unmasked(edit.left, edit.width);
    let leading = |digits| edit::leading(edit.right.bits, digits);
    let kept = leading(mantissa_bits(edit.width));
    if has_mark(shadow, SPOILED) {
        return if kept > MOST_INDEX_BITS { shadow } else { 0 };
    }
    let is_float = to_float(bits, edit.width).is_finite() && bits >> mantissa_bits(edit.width) != 0;
    let slope = if is_whole(context, shadow, edit.width, code) {
        if !is_float || kept <= MOST_INDEX_BITS {
            return 0;
        }
        let mantissa = Edit { result: to_bits(1.0, edit.width), ..*edit };
        mantissa.slope(bits).filter(|_| kept >= LEAST_NUMBER_BITS || shadow == 0)
    } else if context.tickets.leading_digits(shadow).is_some_and(|it| leading(it) > MOST_INDEX_BITS)
    {
        None
    } else {
        return 0;
    };
    slope.and_then(|slope| scale(context, shadow, edit.width, slope, code)).unwrap_or_else(|| {
        context.spoiled = Some(message);
        SPOILED << 32 | SPOILED
    })
}

fn scale(context: &mut Context, shadow: u64, width: usize, slope: Slope, code: u64) -> Option<u64> {
    if code & TICKETS != 0 {
        // A scaled float depends on just what the float does.
        if !context.graph.is_null() {
            return context.tickets.knows(shadow, width).then_some(shadow);
        }
        return context.tickets.scale(shadow, width, slope);
    }
    // A zero comes out negative, so that it still counts as active.
    (!is_spoiled(shadow)).then(|| to_bits(-(0.0 - slope.apply(to_float(shadow, width))), width))
}

/// Apart from `judge_fully`, so that the common case needs no large frame.
#[inline(never)]
fn judge(context: &mut Context, edit: &Edit, code: u64, message: &'static str) -> u64 {
    edit.as_change_of_sign(context, code)
        .unwrap_or_else(|| judge_fully(context, edit, code, message))
}

#[inline(never)]
fn judge_fully(context: &mut Context, edit: &Edit, code: u64, message: &'static str) -> u64 {
    if code & TORN != 0 {
        if !context.tickets.knows(edit.left.shadow, edit.width) {
            context.spoiled.get_or_insert(message);
        }
        return edit.left.shadow;
    }
    if code & READ != 0 {
        return read(context, edit, code, message);
    }
    // The optimiser must not learn that the tangents are zero, or it would put a constant for them.
    if code & NESTED != 0 && black_box(edit.left.shadow | edit.right.shadow) == 0 {
        return edit.at_rest(context, code, message);
    }
    let [left, right] =
        [edit.left, edit.right].map(|it| context.tickets.mixtures.unmasked(it, edit.width));
    let unmasked = Edit { left, right, ..*edit };
    let spared = edit.spared_half().filter(|_| code & PAIRS != 0);
    let shadow = (edit.as_move())
        .or_else(|| spared.and_then(|(shadow, half)| (shadow & !half == 0).then_some(shadow)))
        .or_else(|| {
            let distance = edit.as_address(code).filter(|_| code & ADDRESSES != 0)?;
            // A spoiled shadow would not do: if this is an address after all, it will be followed.
            if code & PAIRS != 0 && edit.suits_no_address() {
                context.refusal.get_or_insert(message);
            }
            Some(distance)
        })
        .or_else(|| edit.as_logic(context, code, message))
        .or_else(|| unmasked.as_float(context, code))
        .or_else(|| edit.as_cut(code));
    shadow.unwrap_or_else(|| {
        let was_spoiled = is_spoiled(edit.left.shadow) || is_spoiled(edit.right.shadow);
        context.spoiled = context.spoiled.filter(|_| was_spoiled).or(Some(message));
        let (shadow, half) = spared.unwrap_or((0, 0));
        let mark = if unmasked.keeps_order(context, code) { SPOILED } else { SCRAMBLED };
        shadow & half | (mark << 32 | mark) & !half
    })
}

#[cold]
#[inline(never)]
pub(super) fn refuse_spoiled(context: &mut Context) {
    const ELSEWHERE: &str = "cannot differentiate a float that was put together from pieces of \
                             others\nhelp: compute the value with float arithmetic";
    context.refusal.get_or_insert(context.spoiled.unwrap_or(ELSEWHERE));
}

#[inline]
pub(super) extern "C-unwind" fn check(context: &mut Context, tangent: u64) {
    if is_spoiled(tangent) && context.spoiled.is_some() {
        refuse_spoiled(context);
    }
}
