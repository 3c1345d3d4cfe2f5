//! Spells out the moves of floats' bits that the optimiser has disguised as arithmetic.

use autodiff_ir::{Builder, Function, IntOp, Op, Value};

use crate::bits::used_bytes;

pub(super) fn spell_out(function: &mut Function) {
    for block in function.blocks.keys().collect::<Vec<_>>() {
        let body = std::mem::take(&mut function[block].body);
        let mut builder = Builder::new(function, block);
        for value in body {
            builder.location = builder.function[value].location;
            if let Some(parts) = blend(&mut builder, value).or_else(|| copies(&mut builder, value))
            {
                builder.function[value].op = Op::Int(IntOp::Or, Default::default());
                builder.function[value].args = parts[..].into();
            }
            builder.place(value);
        }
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

/// The two parts of a product that repeats a float, as `bits * 0x1_0000_0001` packs `[x, x]`.
fn copies(builder: &mut Builder, value: Value) -> Option<[Value; 2]> {
    let function = &*builder.function;
    let (Op::Int(IntOp::Mul, _), &[bits, factor]) =
        (&function[value].op, &function[value].args[..])
    else {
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
