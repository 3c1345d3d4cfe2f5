//! Has a kink that is spelled as a choice depend on both its sides, for a sparsity pattern.
//!
//! A choice that the user wrote is a part of the path. One that `clamp` or `_mm_max_pd` makes is not, and
//! nor is one that an inner derivative makes for `min` or `max`. Only the source tells them apart.

use autodiff_ir::{Function, Math, Op, Program, Value};

use super::surrogates;

pub fn take(function: &mut Function, program: &dyn Program) {
    let is_in_method = |value: Value| {
        let frames = function[value].location.map(|at| program.positions(at)).unwrap_or_default();
        frames.first().is_some_and(|frame| frame.is_in_float_method())
    };
    // The optimiser may drop the place of either the choice or its test.
    let is_kink = |&value: &Value| {
        function[value].op == Op::Select
            && function[value].ty.width().is_some()
            && (is_in_method(value) || is_in_method(function[value].args[0]))
    };
    let kinks = function.values.keys().filter(is_kink).map(|kink| (kink, ())).collect();
    surrogates::add(function, kinks, |builder, choice, ()| {
        let sides = builder.function[choice].args[1..].to_vec();
        builder.math(Math::Add, &sides)
    });
}
