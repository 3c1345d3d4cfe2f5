//! Spells expressions. Each is safe to use as an operand or a receiver.

use super::threads::either_way;
use crate::ast::Width::{Double, Single};
use crate::ast::{
    Attempt, Binary, Buffer, CAPACITY, Carrier, Condition, Counter, Expr, Fold, Int, Reduction,
    Route, Scalar, Slice, Text, Unary, Width,
};

pub fn ty(width: Width) -> &'static str {
    if width == Single { "f32" } else { "f64" }
}

pub fn bits(width: Width) -> usize {
    if width == Single { 32 } else { 64 }
}

pub fn counter(counter: Counter) -> &'static str {
    ["i", "j", "k"][counter as usize]
}

pub fn scalar(scalar: Scalar) -> &'static str {
    ["a", "b", "c", "d", "s", "record.mass", "record.low", "record.high", "(*boxed)", "p", "q"]
        [scalar as usize]
}

pub fn name(buffer: Buffer) -> &'static str {
    [
        "x",
        "TABLE",
        "w",
        "u",
        "v",
        "z",
        "singles",
        "array",
        "heap",
        "cells",
        "cells",
        "rows",
        "block.taps",
        "store.history",
        "store.spare",
    ][buffer as usize]
}

pub fn element(buffer: Buffer, index: &str) -> String {
    match buffer {
        Buffer::Masses => format!("cells[{index}].mass"),
        Buffer::Lows => format!("cells[{index}].low"),
        Buffer::Rows => format!("rows[{index} / {row}][{index} % {row}]", row = CAPACITY / 2),
        _ => format!("{}[{index}]", name(buffer)),
    }
}

pub fn int(value: &Int) -> String {
    match value {
        Int::Literal(value) => value.to_string(),
        Int::Opaque(value) => format!("black_box({value}usize)"),
        Int::Counter(which) => counter(*which).into(),
        Int::Length(Buffer::Rows) => CAPACITY.to_string(),
        Int::Length(buffer) => format!("{}.len()", name(*buffer)),
        Int::Add(left, right) => format!("({} + {})", int(left), int(right)),
        Int::Sub(left, right) => format!("usize::saturating_sub({}, {})", int(left), int(right)),
        Int::Mul(left, right) => format!("({} * {})", int(left), int(right)),
        Int::Rem(left, right) => format!("({} % {})", int(left), int(right)),
        Int::Listed(index) => format!("INDICES[{}]", int(index)),
        Int::Truncated(value) => format!("({} as usize).min(4)", float(value, Double)),
    }
}

pub fn condition(condition: &Condition) -> String {
    match condition {
        Condition::Less(left, right) => {
            format!("{} < {}", float(left, Double), float(right, Double))
        }
        Condition::Equal(left, right) => {
            format!("{} == {}", float(left, Double), float(right, Double))
        }
        Condition::SameBits(left, right) => {
            format!("{}.to_bits() == {}.to_bits()", float(left, Double), float(right, Double))
        }
        Condition::HasSignBit(value) => format!("{}.is_sign_negative()", float(value, Double)),
        Condition::Below(left, right) => format!("{} < {}", int(left), int(right)),
        Condition::Differs(left, right) => format!("{} != {}", int(left), int(right)),
    }
}

pub fn either(test: &Condition, yes: &str, no: &str) -> String {
    format!("(if {} {{ {yes} }} else {{ {no} }})", condition(test))
}

pub fn slice(value: &Slice) -> String {
    let whole = |buffer: &Buffer| format!("(&{}[..])", name(*buffer));
    match value {
        Slice::Whole(buffer) => whole(buffer),
        Slice::Part(buffer, from, to) => {
            format!("(&{}[{}..{}])", name(*buffer), int(from), int(to))
        }
        Slice::Either(test, yes, no) => either(test, &whole(yes), &whole(no)),
    }
}

/// A `String` or a `&str`.
pub fn text(text: &Text) -> String {
    match text {
        Text::Literal(value) => format!("black_box(\"{value}\")"),
        Text::Number(value) => format!("format!(\"{{}}.5\", {})", int(value)),
        Text::Message(value) => format!("format!(\"row {{}}\", {})", int(value)),
        Text::Shown(value) => format!("format!(\"{{}}\", {})", float(value, Double)),
    }
}

pub fn owned_text(value: &Text) -> String {
    text(value) + if matches!(value, Text::Literal(_)) { ".to_owned()" } else { "" }
}

/// `success` and `failure` spell the attempt's parts as values of one type.
pub fn attempt<T>(attempt: &Attempt<T>, success: &str, failure: &str) -> String {
    let value = either(&attempt.test, success, failure);
    match attempt.route {
        Route::Direct => value,
        Route::Closure => format!("(|| {value})()"),
        Route::Apart => format!("apart(|| {value})"),
        Route::Optional => format!("apart(|| Some({value})).unwrap()"),
    }
}

pub fn convert(text: String, from: Width, to: Width) -> String {
    if from == to { text } else { format!("({text} as {})", ty(to)) }
}

pub fn float(expr: &Expr, width: Width) -> String {
    let same = |operand| float(operand, width);
    let ty = ty(width);
    let (text, natural) = match expr {
        Expr::Literal(value) if *value < 0.0 => (format!("({value:?}{ty})"), width),
        Expr::Literal(value) => (format!("{value:?}{ty}"), width),
        Expr::Scalar(which) => (scalar(*which).into(), which.width()),
        Expr::Load(buffer, index) => (element(*buffer, &int(index)), buffer.width()),
        Expr::Pick(from, index) => (format!("{}[{}]", slice(from), int(index)), Double),
        Expr::FromInt(value) => (format!("({} as {ty})", int(value)), width),
        Expr::Unary(operation, operand) => (unary(*operation, &same(operand), width), width),
        Expr::Binary(operation, left, right) => {
            (binary(*operation, &same(left), &same(right)), width)
        }
        Expr::Select(test, yes, no) => (either(test, &same(yes), &same(no)), width),
        Expr::In(inner, operand) => (float(operand, *inner), *inner),
        Expr::Carried(carrier, operand) => (carried(*carrier, &same(operand), ty), width),
        Expr::Apply { is_dynamic, body, argument } => {
            let mut closure = format!("(|p: f64| {})", float(body, Double));
            if *is_dynamic {
                closure = format!("black_box(&{closure} as &dyn Fn(f64) -> f64)");
            }
            (format!("{closure}({})", float(argument, Double)), Double)
        }
        Expr::Keyed { subject, key, equal, other } => {
            let arm = |arm| format!("{{ let p = f64::from_bits(key); {} }}", float(arm, Double));
            let choice =
                format!("if key == f64::to_bits({key:?}) {} else {}", arm(equal), arm(other));
            (
                format!("({{ let key = pass({}.to_bits()); {choice} }})", float(subject, Double)),
                Double,
            )
        }
        Expr::Parsed(it) => {
            let success = format!("Ok({})", float(&it.success, Double));
            let failure = format!("{}.parse::<f64>()", text(&it.failure));
            (attempt(it, &success, &failure) + ".unwrap_or(0.25)", Double)
        }
        Expr::Ruled(operand) => (format!("ruled::tanh({})", float(operand, Double)), Double),
        Expr::Fold(chain) => (fold(chain), Double),
        Expr::ItemWeight => ("item.weight()".into(), Double),
        Expr::ItemsWeight => {
            ("items.iter().fold(0.0f64, |sum, next| sum * -0.75 + next.weight())".into(), Double)
        }
    };
    convert(text, natural, width)
}

fn unary(operation: Unary, operand: &str, width: Width) -> String {
    let of_t = |formula: &str| format!("({{ let t = {operand}; {formula} }})");
    let method = match operation {
        Unary::Neg => return format!("(-{operand})"),
        Unary::Abs => "abs()",
        Unary::Floor => "floor()",
        Unary::Sqrt => "sqrt()",
        Unary::Recip => "recip()",
        Unary::Sin => "sin()",
        Unary::Cos => "cos()",
        Unary::Tanh => "tanh()",
        Unary::Atan => "atan()",
        Unary::Exp => "exp()",
        Unary::Ln => "ln()",
        Unary::Square => "powi(2)",
        Unary::Cube => "powi(3)",
        Unary::Power => "powf(1.5)",
        Unary::Asinh => "asinh()",
        Unary::Flip => {
            let (ty, bit) = (ty(width), bits(width) - 1);
            return format!(
                "{ty}::from_bits({operand}.to_bits() ^ black_box(1u{} << {bit}))",
                bit + 1
            );
        }
        Unary::LoneAbs => return format!("black_box({operand}).abs()"),
        Unary::Softplus => return of_t("t.max(0.0) + (-t.abs()).exp().ln_1p()"),
        Unary::Sigmoid => {
            return of_t(
                "let e = (-t.abs()).exp(); if t >= 0.0 { 1.0 / (1.0 + e) } else { e / (1.0 + e) }",
            );
        }
        Unary::SoftSign => {
            return of_t(
                "let e = if t.is_sign_positive() { t } else { -t }; t.signum() * e / (1.0 + e)",
            );
        }
        Unary::Rejoin => return of_t("t.max(0.0) + t.min(0.0)"),
    };
    format!("{operand}.{method}")
}

fn binary(operation: Binary, left: &str, right: &str) -> String {
    match operation {
        Binary::Add => format!("({left} + {right})"),
        Binary::Sub => format!("({left} - {right})"),
        Binary::Mul => format!("({left} * {right})"),
        Binary::Div => format!("({left} / {right})"),
        Binary::Min => format!("{left}.min({right})"),
        Binary::Max => format!("{left}.max({right})"),
        Binary::Hypot => format!("{left}.hypot({right})"),
        Binary::CopySign => format!("{left}.copysign({right})"),
        Binary::LogAddExp => format!(
            "({{ let (t, e) = ({left}, {right}); t.max(e) + (-(t - e).abs()).exp().ln_1p() }})"
        ),
    }
}

fn carried(carrier: Carrier, value: &str, ty: &str) -> String {
    match carrier {
        Carrier::BlackBox => format!("black_box({value})"),
        Carrier::Boxed => format!("(*pass(Box::new({value})))"),
        Carrier::Shared => format!("pass(std::rc::Rc::new(std::cell::Cell::new({value}))).get()"),
        Carrier::Optional => format!("pass(Some({value})).unwrap_or(0.0)"),
        Carrier::Tuple => format!("pass((1u8, {value}, 0.5f32)).1"),
        Carrier::Bits => format!("{ty}::from_bits(pass({value}.to_bits()))"),
        Carrier::Bytes => format!("{ty}::from_ne_bytes(pass({value}.to_ne_bytes()))"),
        Carrier::Flagged => format!("pass(Flagged::new({value})).get()"),
        Carrier::Logged => format!("(logged({value} as f64) as {ty})"),
        Carrier::Cached => format!("(cached({value} as f64) as {ty})"),
    }
}

fn fold(fold: &Fold) -> String {
    let method =
        if fold.reduction.is_unordered() { either_way("iter", "par_iter") } else { "iter".into() };
    let mut chain = format!("{}.{method}()", slice(&fold.over));
    let mut pattern = "&p";
    if let Some(partner) = &fold.partner {
        chain += &format!(".zip({})", slice(partner));
        pattern = "(&p, &q)";
    }
    if fold.is_reversed {
        chain += ".rev()";
    }
    if let Some(filter) = &fold.filter {
        chain += &format!(".filter(|&{pattern}| {})", condition(filter));
    }
    let reduction = match fold.reduction {
        Reduction::Sum => "sum::<f64>()",
        Reduction::Product => "product::<f64>()",
        Reduction::Min => "fold(f64::INFINITY, f64::min)",
        Reduction::Max => "fold(f64::NEG_INFINITY, f64::max)",
        Reduction::Horner => "fold(0.0f64, |sum, next| sum * -0.75 + next)",
    };
    format!("{chain}.map(|{pattern}| {}).{reduction}", float(&fold.term, Double))
}
