//! Expands the chain rule's products, in which a zero factor wins over NaN and infinity.

use autodiff_ir::{Block, Builder, FloatPredicate, Function, Math, Op, Value};

pub fn is_guarded(function: &Function, value: Value) -> bool {
    matches!(function[value].op, Op::Math(Math::ChainMul, ..))
}

pub fn count(function: &Function, blocks: &[Block]) -> usize {
    function.instructions(blocks).filter(|&it| is_guarded(function, it)).count()
}

pub fn unguard(function: &mut Function, product: Value) {
    if let Op::Math(math @ Math::ChainMul, ..) = &mut function[product].op {
        *math = Math::Mul;
    }
}

/// A product with a finite constant other than zero obeys the rule as it is.
pub fn drop_needless(function: &mut Function, blocks: &[Block]) -> bool {
    let is_tame =
        |&factor: &Value| function.float_of(factor).is_some_and(|it| it.is_finite() && it != 0.0);
    let mut needless = Vec::from_iter(function.instructions(blocks));
    needless.retain(|&it| is_guarded(function, it) && function[it].args.iter().any(is_tame));
    needless.iter().for_each(|&product| unguard(function, product));
    !needless.is_empty()
}

pub fn expand(function: &mut Function, blocks: &[Block]) {
    for &block in blocks {
        Builder::rebuild(function, block, |builder, value| {
            if is_guarded(builder.function, value) {
                guard(builder, value, None);
            }
            builder.place(value);
        });
    }
}

/// Guards a product that is yet to be placed, except where `waiver` holds.
pub fn guard(builder: &mut Builder, product: Value, waiver: Option<Value>) {
    unguard(builder.function, product);
    let plain = builder.function[product].clone();
    let (unguarded, zero) = (builder.push(plain.op, &plain.args, plain.ty), builder.zero(plain.ty));
    let [first, second] = [plain.args[0], plain.args[1]]
        .map(|factor| builder.compare_floats(FloatPredicate::NOT_EQUAL, factor, zero));
    // A select rather than an `and`: the partial of a value that nothing uses may be poison.
    let neither = builder.zero(builder.ty(first));
    let stands = builder.select(first, second, neither);
    let stands = waiver.map_or(stands, |waiver| builder.select(waiver, waiver, stands));
    builder.function[product].op = Op::Select;
    builder.function[product].args = [stands, unguarded, zero].into();
}
