//! A result that is a `Result`, of which only the `Ok` value is differentiated.

use proc_macro2::TokenStream;
use syn::{Type, parse_quote};

use crate::library::LIBRARY;
use crate::types;

pub struct Fallible {
    /// The function's result.
    pub whole: Type,
    /// It is not spelled `Result<R, E>`, so only the library can tell what it is.
    pub is_alias: bool,
}

impl Fallible {
    /// Takes any type whose name ends in `Result`. The library accepts a `Differentiable` one too.
    pub fn of(ty: &Type) -> Option<Self> {
        let Type::Path(path) = types::peel(ty) else { return None };
        path.path.segments.last().filter(|last| last.ident.to_string().ends_with("Result"))?;
        let is_spelled_out = types::generic_name(ty)
            .is_some_and(|(name, arguments)| name == "Result" && arguments.len() == 2);
        Some(Self { whole: ty.clone(), is_alias: !is_spelled_out })
    }

    /// The type in `Ok`.
    pub fn value(&self) -> Type {
        let whole = &self.whole;
        match types::generic_name(whole) {
            Some((_, arguments)) if !self.is_alias => arguments[0].clone(),
            _ => parse_quote!(<#whole as #LIBRARY::__private::Returned>::Value),
        }
    }

    /// The same result with another type in `Ok`.
    pub fn with(&self, value: TokenStream) -> Type {
        let whole = &self.whole;
        match self.is_alias {
            true => parse_quote!(<#whole as #LIBRARY::__private::Returned>::With<#value>),
            false => types::with_first_argument(whole, parse_quote!(#value)),
        }
    }
}
