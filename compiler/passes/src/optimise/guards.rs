//! Expands the chain rule's products, in which a zero factor wins over NaN and infinity.

use autodiff_ir::flow::{Graph, Loops};
use autodiff_ir::{Block, Builder, FloatPredicate, Function, Helper, Math, Op, Type, Value};

const MOST_SPELLED_OUT: usize = 100;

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

/// Has the runtime guard the products outside loops, if they are many. Where nothing optimises them, they
/// would be most of the machine code.
pub fn outline(function: &mut Function) -> bool {
    let graph = Graph::returning(function);
    let loops = Loops::new(&graph);
    let blocks =
        Vec::from_iter(graph.order.iter().copied().filter(|&it| loops.innermost(it).is_none()));
    if count(function, &blocks) <= MOST_SPELLED_OUT {
        return false;
    }
    for block in blocks {
        Builder::rebuild(function, block, |builder, value| {
            if is_guarded(builder.function, value) && builder.ty(value).lanes.is_none() {
                let factors = [0, 1].map(|at| builder.function[value].args[at]);
                // The partial of a value that nothing uses may be poison.
                let factors = factors.map(|it| builder.push(Op::Freeze, &[it], builder.ty(it)));
                let factors = factors.map(|it| builder.convert(it, Type::F64));
                let product = builder.ask(Helper::ChainProduct, &factors);
                let product = builder.convert(product, builder.ty(value));
                (builder.function[value].op, builder.function[value].args) =
                    (Op::Freeze, [product].into_iter().collect());
            }
            builder.place(value);
        });
    }
    true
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
