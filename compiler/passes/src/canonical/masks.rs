//! Shows the choices and negations that SIMD code spells as logic on the bits of floats.
//!
//! Left as they are, only the run could judge them, and their floats would need tickets.

use autodiff_ir::{Builder, Cast, Flags, Function, IntOp, IntPredicate, Math, Op, Type, Value};

/// How deep a mask is taken apart.
const MOST_LEVELS: u32 = 8;

pub(super) fn spell_out(function: &mut Function) {
    let is_logic = |op: &Op| matches!(op, Op::Int(IntOp::And | IntOp::Xor, _));
    if !function.values.values().any(|it| it.ty.lanes.is_some() && is_logic(&it.op)) {
        return;
    }
    // A blend is made of two masked values, so it must be seen first.
    for find in [as_blend, as_masked] {
        for block in function.blocks.keys().collect::<Vec<_>>() {
            Builder::rebuild(function, block, |builder, value| {
                find(builder.function, value).into_iter().for_each(|it| choose(builder, value, it));
                choose_lane(builder, value);
                negate_operands(builder, value);
                builder.place(value);
            });
        }
    }
}

/// Each lane is taken from `then` where the mask is set, and else from `otherwise` or is zero.
struct Choice {
    mask: Value,
    /// The type in whose lanes the mask is all ones or all zeros.
    lanes: Type,
    then: Value,
    otherwise: Option<Value>,
}

fn choose(builder: &mut Builder, value: Value, Choice { mask, lanes, then, otherwise }: Choice) {
    let (mask, zero) = (builder.reinterpret(mask, lanes), builder.zero(lanes));
    let condition = builder.compare(IntPredicate::SignedLess, mask, zero);
    let [then, otherwise] =
        [then, otherwise.unwrap_or(zero)].map(|it| builder.reinterpret(it, lanes));
    let (op, args) = match builder.ty(value) == lanes {
        true => (Op::Select, vec![condition, then, otherwise]),
        false => {
            let chosen = builder.select(condition, then, otherwise);
            (Op::Cast(Cast::Bits, Flags::NONE), vec![chosen])
        }
    };
    (builder.function[value].op, builder.function[value].args) = (op, args.into());
}

/// `a[i] ^ if test { (a ^ b)[i] } else { 0 }` is what remains of a blend of which one lane is used.
fn choose_lane(builder: &mut Builder, value: Value) {
    let function = &*builder.function;
    let (Op::Int(IntOp::Xor, _), &[x, y]) = function.parts(value) else { return };
    let lane_of = |it| match function.parts(it) {
        (Op::ExtractLane, &[vector, index]) => Some((vector, index)),
        _ => None,
    };
    let find = |(plain, chosen): (Value, Value)| {
        let (Op::Select, &[test, then, zero]) = function.parts(chosen) else { return None };
        let ((a, index), (both, same)) = (lane_of(plain)?, lane_of(then)?);
        let (Op::Int(IntOp::Xor, _), &[left, right]) = function.parts(both) else { return None };
        let b = [(left, right), (right, left)].into_iter().find(|it| it.0 == a)?.1;
        (function.bits_of(zero) == Some(0) && index == same).then_some((test, b, index, plain))
    };
    if let Some((test, b, index, plain)) = find((x, y)).or_else(|| find((y, x))) {
        let other = builder.push(Op::ExtractLane, &[b, index], builder.ty(value));
        let choice = &mut builder.function[value];
        (choice.op, choice.args) = (Op::Select, [test, other, plain].into());
    }
}

/// `mask & then`
fn as_masked(function: &Function, value: Value) -> Option<Choice> {
    let (Op::Int(IntOp::And, _), &[a, b]) = function.parts(value) else { return None };
    let (mask, lanes, then) = match [a, b].map(|it| mask_lanes(function, it, MOST_LEVELS)) {
        [Some(lanes), None] => (a, lanes, b),
        [None, Some(lanes)] => (b, lanes, a),
        _ => return None,
    };
    // A constant has no derivative to keep.
    function.bits_of(then).is_none().then_some(Choice { mask, lanes, then, otherwise: None })
}

/// `mask & then | !mask & otherwise`
fn as_blend(function: &Function, value: Value) -> Option<Choice> {
    let (Op::Int(IntOp::Or, _), &[a, b]) = function.parts(value) else { return None };
    let [a, b] = [a, b].map(|it| as_masked(function, uncast(function, it)));
    let (a, b) = (a?, b?);
    let is_inverse = |it: &Choice, of: &Choice| {
        inverted(function, uncast(function, it.mask))
            .is_some_and(|it| uncast(function, it) == uncast(function, of.mask))
    };
    (is_inverse(&a, &b) || is_inverse(&b, &a)).then_some(Choice { otherwise: Some(b.then), ..a })
}

fn inverted(function: &Function, value: Value) -> Option<Value> {
    let (Op::Int(IntOp::Xor, _), &[mask, ones]) = function.parts(value) else { return None };
    (function.signed_of(ones) == Some(-1)).then_some(mask)
}

fn uncast(function: &Function, mut value: Value) -> Value {
    while let (Op::Cast(Cast::Bits, _), &[inner]) = function.parts(value) {
        value = inner;
    }
    value
}

/// See [`Choice::lanes`]. Only lanes as wide as a float count.
fn mask_lanes(function: &Function, value: Value, levels: u32) -> Option<Type> {
    let (value, levels) = (uncast(function, value), levels.checked_sub(1)?);
    let (ty, inner) = (function[value].ty, |it| mask_lanes(function, it, levels));
    match function.parts(value) {
        _ if let Some(mask) = inverted(function, value) => inner(mask),
        (Op::Cast(Cast::SignExtend, _), &[bit]) if function[bit].ty.lane_bits() == 1 => {
            Some(ty).filter(|ty| ty.lanes.is_some() && matches!(ty.lane_bits(), 32 | 64))
        }
        (Op::Int(IntOp::And | IntOp::Or | IntOp::Xor, _), &[a, b]) => {
            inner(a).filter(|&it| Some(it) == inner(b))
        }
        _ => None,
    }
}

/// Arithmetic shows that bits whose signs were flipped are floats.
fn negate_operands(builder: &mut Builder, value: Value) {
    if !matches!(builder.function[value].op, Op::Math(..)) {
        return;
    }
    for (at, arg) in builder.function[value].args.clone().into_iter().enumerate() {
        let (function, ty) = (&*builder.function, builder.ty(arg));
        let flipped = uncast(function, arg);
        if let (Op::Int(IntOp::Xor, _), &[bits, signs]) = function.parts(flipped)
            && ty.lanes.is_some()
            && ty.width().is_some()
            && function[flipped].ty == ty.as_int()
            && function.bits_of(signs) == Some(1 << (ty.lane_bits() - 1))
            && !matches!(function[uncast(function, bits)].op, Op::Int(..))
        {
            let floats = builder.reinterpret(bits, ty);
            builder.function[value].args[at] = builder.math(Math::Neg, &[floats]);
        }
    }
}
