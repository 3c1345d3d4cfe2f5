//! `#[autodiff]`: parse its arguments and the function, check them against each other, emit.

mod borrowing;
mod emit;
mod fallible;
mod model;

use autodiff_request::Mode;
use proc_macro2::TokenStream;
use syn::parse::{ParseStream, Parser};

use crate::arguments::Arguments;
use crate::function::Function;
use model::Derivative;
pub use model::{Output, Role, input_type, result_with_activity};

/// The item comes back untouched whatever is wrong, so that its callers add no further errors.
pub fn expand(mode: Option<Mode>, arguments: TokenStream, mut item: TokenStream) -> TokenStream {
    let added = derivative(mode, arguments, item.clone());
    item.extend(added.unwrap_or_else(syn::Error::into_compile_error));
    item
}

fn derivative(
    mode: Option<Mode>,
    arguments: TokenStream,
    item: TokenStream,
) -> syn::Result<TokenStream> {
    let function = Function::parse_declaration("autodiff", item)?;
    let arguments = (|input: ParseStream| Arguments::parse(input, mode)).parse2(arguments)?;
    Ok(emit::derivative(&Derivative::new(&function, &arguments)?))
}
