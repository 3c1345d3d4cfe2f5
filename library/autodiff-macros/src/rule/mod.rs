//! `#[rule]`: hands a function's body to the library, with an adapter for the rule.
//!
//! The first attribute on a function wraps its body in a call, and each adds its rule to that call.

mod body;
mod emit;
mod model;

use proc_macro2::TokenStream;
use syn::Result;

use crate::function::Function;
use model::Rule;

/// The item comes back untouched whatever is wrong, so that its callers add no further errors.
pub fn expand(arguments: TokenStream, mut item: TokenStream) -> TokenStream {
    with_rule(arguments, item.clone()).unwrap_or_else(|error| {
        item.extend(error.into_compile_error());
        item
    })
}

fn with_rule(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let function = Function::parse("rule", item)?;
    function.refuse_const("rule")?;
    let rule = Rule::new(&function, arguments)?;
    Ok(emit::function(function, &rule))
}
