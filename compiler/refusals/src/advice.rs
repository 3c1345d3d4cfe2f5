//! Spells out the rule that a function without a body needs.

use autodiff_ir::{Function, Op, Scalar, Type, Value};

/// A parameter or a result that is a plain number.
struct Number {
    ty: String,
    is_float: bool,
}

fn as_number(ty: Type) -> Option<Number> {
    match ty.scalar {
        _ if ty.lanes.is_some() => None,
        Scalar::Float(_) => Some(Number { ty: format!("f{}", ty.bits()), is_float: true }),
        Scalar::Int(bits @ (8 | 16 | 32 | 64)) => {
            Some(Number { ty: format!("i{bits}"), is_float: false })
        }
        _ => None,
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

/// Only a function of numbers can be given its rules as it is. Any other needs Rust's types.
pub fn rule_to_write(name: &str, function: &Function, call: Value) -> String {
    let parameters = function[call].args.iter().map(|&arg| as_number(function[arg].ty));
    let result = match &function[call].op {
        Op::Call(call) if let [only] = call.results[..] => as_number(only).filter(|it| it.is_float),
        _ => None,
    };
    match (parameters.collect::<Option<Vec<_>>>(), result) {
        (Some(parameters), Some(result)) => format!(
            "mark `{name}` `#[inactive]` if no derivative should pass, or give it a rule for each \
             mode you use:\n{}\n{}",
            forward_rule(name, &parameters, &result.ty),
            reverse_rule(name, &parameters, &result.ty),
        ),
        _ => format!(
            "call it from a function over slices or values that has a rule, such as \
             `#[rule({name}_reverse, Reverse, Duplicated, Active)]`, or mark it `#[inactive]`"
        ),
    }
}

fn activities(parameters: &[Number], active: &str) -> String {
    list(parameters.iter().map(|it| if it.is_float { active } else { "Const" }.to_owned()))
}

fn forward_rule(name: &str, parameters: &[Number], result: &str) -> String {
    let declare = |(at, Number { ty, is_float }): (u32, &Number)| match is_float {
        true => format!("x{at}: {ty}, dx{at}: {ty}"),
        false => format!("x{at}: {ty}"),
    };
    format!(
        "`#[rule({name}_forward, Forward, {}, Dual)]`, with `fn {name}_forward({}, y: &{result}) -> {result}`",
        activities(parameters, "Dual"),
        list((1..).zip(parameters).map(declare)),
    )
}

fn reverse_rule(name: &str, parameters: &[Number], result: &str) -> String {
    let gradients = list(parameters.iter().filter(|it| it.is_float).map(|it| it.ty.clone()));
    format!(
        "`#[rule({name}_reverse, Reverse, {}, Active)]`, with `fn {name}_reverse({}, y: &{result}, seed: {result}) -> {}`",
        activities(parameters, "Active"),
        list((1..).zip(parameters).map(|(at, it)| format!("x{at}: {}", it.ty))),
        if gradients.contains(',') { format!("({gradients})") } else { gradients },
    )
}
