//! Spells out the moves of floats' bits that the optimiser has disguised as arithmetic.

use autodiff_ir::bits::used_bytes;
use autodiff_ir::{Builder, Cast, Constant, Function, IntOp, Op, Value};

/// How deep a tree of `xor`s is taken apart.
const MOST_LEVELS: u32 = 3;

pub(super) fn spell_out(function: &mut Function) {
    for block in function.blocks.keys().collect::<Vec<_>>() {
        Builder::rebuild(function, block, |builder, value| {
            if let Some(parts) = blend(builder, value).or_else(|| copies(builder, value)) {
                builder.function[value].op = Op::Int(IntOp::Or, Default::default());
                builder.function[value].args = parts[..].into();
            } else if let Some(signs) = signs(builder, value) {
                builder.function[value].args[0] = signs;
            }
            builder.place(value);
        });
    }
}

/// The two parts of `((a ^ b) & mask) ^ b`, whose middle values are not floats.
fn blend(builder: &mut Builder, value: Value) -> Option<[Value; 2]> {
    let [a, b, mask] = as_blend(builder.function, value)?;
    let inverse = builder.int_by(IntOp::Xor, mask, -1);
    Some([builder.int(IntOp::And, a, mask), builder.int(IntOp::And, b, inverse)])
}

fn as_blend(function: &Function, value: Value) -> Option<[Value; 3]> {
    let both_ways = |value: Value, wanted: IntOp| match (&function[value].op, &function[value].args)
    {
        (Op::Int(op, _), args) if *op == wanted => vec![(args[0], args[1]), (args[1], args[0])],
        _ => Vec::new(),
    };
    both_ways(value, IntOp::Xor).into_iter().find_map(|(masked, b)| {
        both_ways(masked, IntOp::And).into_iter().find_map(|(mixed, mask)| {
            let mut orders = both_ways(mixed, IntOp::Xor).into_iter();
            orders.find(|order| order.1 == b).map(|(a, _)| [a, b, mask])
        })
    })
}

/// The operands of a tree of `xor`s.
fn xor_operands(function: &Function, value: Value, levels: u32) -> Vec<Value> {
    match function.parts(value) {
        (Op::Int(IntOp::Xor, _), args) if levels > 0 => {
            args.iter().flat_map(|&it| xor_operands(function, it, levels - 1)).collect()
        }
        _ => vec![value],
    }
}

/// For an `and` that keeps only signs: its operand, with each float in it reduced to its sign.
///
/// A test of a sign decides the slope of an `abs` at zero, so all such tests get one spelling.
fn signs(builder: &mut Builder, value: Value) -> Option<Value> {
    let function = &*builder.function;
    let (Op::Int(IntOp::And, _), &[bits, mask]) = function.parts(value) else {
        return None;
    };
    let kept = match &function[mask].op {
        Op::Constant(Constant::Lanes(lanes)) => lanes.iter().fold(0, |all, lane| all | lane),
        _ => function.bits_of(mask)?,
    };
    let float_behind = |bits: Value| {
        let is_cast = matches!(function[bits].op, Op::Cast(Cast::Bits, _));
        let float = is_cast.then(|| function[bits].args[0])?;
        let size = 8 * function[float].ty.width()?.bytes();
        let is_sign = |bit: u64| kept >> bit & 1 == 0 || (bit + 1).is_multiple_of(size);
        (0..128).all(is_sign).then_some(float)
    };
    let leaves =
        xor_operands(function, bits, MOST_LEVELS).into_iter().map(|it| (it, float_behind(it)));
    let leaves: Vec<_> = leaves.collect();
    leaves.iter().find(|leaf| leaf.1.is_some())?;
    let ty = function[value].ty;
    let signs = leaves.into_iter().fold(builder.zero(ty), |sum, (leaf, float)| {
        let leaf = float.map_or(leaf, |float| {
            let bits = builder.reinterpret(float, builder.ty(float).as_int());
            let sign = builder.int_by(IntOp::And, bits, -1 << (builder.ty(bits).lane_bits() - 1));
            builder.reinterpret(sign, ty)
        });
        builder.int(IntOp::Xor, sum, leaf)
    });
    Some(signs)
}

/// The two parts of a product that repeats a float, as `bits * 0x1_0000_0001` packs `[x, x]`.
fn copies(builder: &mut Builder, value: Value) -> Option<[Value; 2]> {
    let function = &*builder.function;
    let (Op::Int(IntOp::Mul, _), &[bits, factor]) = function.parts(value) else {
        return None;
    };
    let factor = function.bits_of(factor).filter(|factor| factor.count_ones() > 1)?;
    let shifts: Vec<i64> = (0..128).filter(|shift| factor >> shift & 1 == 1).collect();
    if shifts.iter().any(|shift| shift % 32 != 0) || function[value].ty.lane_bits() > 128 {
        return None;
    }
    let used = used_bytes(function, bits);
    let mut places = shifts.iter().map(|shift| used << (shift / 8));
    places.try_fold(0, |taken, place| (taken & place == 0).then_some(taken | place))?;

    let mut parts: Vec<Value> =
        shifts.iter().map(|&shift| builder.int_by(IntOp::ShiftLeft, bits, shift)).collect();
    let last = parts.pop()?;
    Some([parts.into_iter().reduce(|a, b| builder.int(IntOp::Or, a, b))?, last])
}
