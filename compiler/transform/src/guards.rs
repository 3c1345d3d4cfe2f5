//! Expands the chain rule's products, in which a zero factor wins over NaN and infinity.

use autodiff_ir::{Block, Builder, Flags, FloatPredicate, Function, Math, Op, Value};

/// Whether a plain product with `factor` already obeys the rule.
fn is_tame(function: &Function, factor: Value) -> bool {
    function.float_of(factor).is_some_and(|number| number.is_finite() && number != 0.0)
}

pub fn expand(function: &mut Function, blocks: &[Block]) {
    for &block in blocks {
        let body = std::mem::take(&mut function[block].body);
        let builder = &mut Builder::new(function, block);
        for value in body {
            if let Op::Math(Math::ChainMul, flags, _) = builder.function[value].op {
                builder.location = builder.function[value].location;
                guard(builder, value, flags);
            }
            builder.place(value);
        }
    }
}

fn guard(builder: &mut Builder, product: Value, flags: Flags) {
    let (args, ty) = (builder.function[product].args.clone(), builder.ty(product));
    let plain = Op::Math(Math::Mul, flags, None);
    if args.iter().any(|&factor| is_tame(builder.function, factor)) {
        builder.function[product].op = plain;
        return;
    }
    let (unguarded, zero) = (builder.push(plain, &args, ty), builder.zero(ty));
    let [first, second] =
        [args[0], args[1]].map(|it| builder.compare_floats(FloatPredicate::NOT_EQUAL, it, zero));
    // A select rather than an `and`: the partial of a value that nothing uses may be poison.
    let neither = builder.zero(builder.ty(first));
    let both = builder.select(first, second, neither);
    builder.function[product].op = Op::Select;
    builder.function[product].args = [both, unguarded, zero].into();
}
