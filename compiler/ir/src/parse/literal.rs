//! Reads constants, whose type may be known only later.

use super::line::{Line, Parsed, SQUARE};
use super::scope::Scope;
use crate::{Constant, Type, Width};

pub enum Literal<'t> {
    Number(&'t str),
    Lanes(Vec<&'t str>),
    Other(Constant),
}

fn is_number(token: &str) -> bool {
    token.starts_with(|first: char| first.is_ascii_digit() || first == '-')
        || matches!(token, "inf" | "nan" | "true" | "false" | "null")
}

fn usual_type(token: &str) -> Type {
    match token {
        "true" | "false" => Type::BOOL,
        "null" => Type::POINTER,
        _ if token.starts_with("0x") || token.parse::<i128>().is_ok() => Type::I64,
        _ => Type::F64,
    }
}

fn bits(token: &str, ty: Type) -> Parsed<u128> {
    let bits = match (token.strip_prefix("0x"), ty.width()) {
        (Some(digits), _) => u128::from_str_radix(digits, 16).ok(),
        (None, Some(Width::F32)) => token.parse().ok().map(|it: f32| it.to_bits().into()),
        (None, Some(Width::F64)) => token.parse().ok().map(|it: f64| it.to_bits().into()),
        (None, None) if matches!(token, "true" | "false" | "null") => {
            Some((token == "true").into())
        }
        (None, None) => token.parse().ok().map(|it: i128| it as u128),
    };
    let bits = bits.ok_or_else(|| format!("`{token}` is no constant of type {ty}"))?;
    Ok(bits & u128::MAX >> 128u64.saturating_sub(ty.lane_bits()).min(127))
}

impl<'t> Literal<'t> {
    pub fn maybe(line: &mut Line<'t>, scope: &mut Scope<'t>) -> Parsed<Option<Self>> {
        let number = |token| is_number(token).then_some(token);
        Ok(Some(if let Some(token) = line.maybe(number) {
            Literal::Number(token)
        } else if line.peek() == "[" {
            Literal::Lanes(line.list(SQUARE, |line| line.take("a constant", number))?)
        } else if let Some(symbol) = scope.maybe_symbol(line)? {
            let offset = line.maybe(|token| token.parse().ok()).unwrap_or(0);
            Literal::Other(Constant::Address(symbol, offset))
        } else if let Some(function) = line.maybe_entity("fn") {
            Literal::Other(Constant::Function(function))
        } else if let Some(template) = line.maybe_entity("template") {
            Literal::Other(Constant::Opaque(template))
        } else {
            return Ok(line.maybe_text()?.map(|text| Literal::Other(Constant::Text(text))));
        }))
    }

    pub fn read(line: &mut Line<'t>, scope: &mut Scope<'t>) -> Parsed<Self> {
        Self::maybe(line, scope)?.map_or_else(|| line.fail("a constant"), Ok)
    }

    /// Its type where nothing else gives one.
    pub fn usual_type(&self) -> Type {
        match self {
            Literal::Number(token) => usual_type(token),
            Literal::Lanes(lanes) => {
                let lane = lanes.first().map_or(Type::I64, |first| usual_type(first));
                Type { lanes: Some(lanes.len() as u16), ..lane }
            }
            Literal::Other(_) => Type::POINTER,
        }
    }

    pub fn constant(self, ty: Type) -> Parsed<Constant> {
        Ok(match self {
            Literal::Number(token) => Constant::Bits(bits(token, ty)?),
            Literal::Lanes(lanes) => {
                Constant::Lanes(lanes.iter().map(|lane| bits(lane, ty)).collect::<Parsed<_>>()?)
            }
            Literal::Other(constant) => constant,
        })
    }
}
