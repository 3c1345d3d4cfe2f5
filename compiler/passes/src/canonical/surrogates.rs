//! Gives an instruction the derivatives of another formula, and leaves its value as it is.

use autodiff_ir::{Builder, Flags, Function, Math, Op, Value};
use rustc_hash::FxHashMap;

/// For each value that has a plan, `make` builds the surrogate. It is given the original
/// instruction, which is in place by then.
pub fn add<T>(
    function: &mut Function,
    mut plans: FxHashMap<Value, T>,
    mut make: impl FnMut(&mut Builder, Value, T) -> Value,
) {
    for block in function.blocks.keys().collect::<Vec<_>>() {
        Builder::rebuild(function, block, |builder, value| {
            if let Some(plan) = plans.remove(&value) {
                let original = builder.function.values.push(builder.function[value].clone());
                builder.place(original);
                let surrogate = make(builder, original, plan);
                builder.function[value].op = Op::Math(Math::StraightThrough, Flags::NONE, None);
                builder.function[value].args = [surrogate, original][..].into();
            }
            builder.place(value);
        });
    }
}
