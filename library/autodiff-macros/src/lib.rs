//! The macros of `autodiff`, which re-exports and documents them.
//!
//! They read only signatures. What they emit is a thin call into the library, which holds everything
//! that concerns memory.

#![forbid(unsafe_code)]

mod arguments;
mod attribute;
mod derive;
mod diagnostic;
mod function;
mod inactive;
mod instead_of;
mod library;
mod names;
mod rule;
mod site;
mod tokens;
mod types;

use autodiff_request::Mode;
use proc_macro::TokenStream;

#[proc_macro_attribute]
pub fn autodiff(arguments: TokenStream, item: TokenStream) -> TokenStream {
    attribute::expand(None, arguments.into(), item.into()).into()
}

#[proc_macro_attribute]
pub fn autodiff_forward(arguments: TokenStream, item: TokenStream) -> TokenStream {
    attribute::expand(Some(Mode::Forward), arguments.into(), item.into()).into()
}

#[proc_macro_attribute]
pub fn autodiff_reverse(arguments: TokenStream, item: TokenStream) -> TokenStream {
    attribute::expand(Some(Mode::Reverse), arguments.into(), item.into()).into()
}

#[proc_macro_attribute]
pub fn rule(arguments: TokenStream, item: TokenStream) -> TokenStream {
    rule::expand(arguments.into(), item.into()).into()
}

#[proc_macro_attribute]
pub fn inactive(arguments: TokenStream, item: TokenStream) -> TokenStream {
    inactive::expand(arguments.into(), item.into()).into()
}

#[proc_macro_attribute]
pub fn instead_of(arguments: TokenStream, item: TokenStream) -> TokenStream {
    instead_of::expand(arguments.into(), item.into()).into()
}

#[proc_macro_derive(Differentiable, attributes(differentiable))]
pub fn derive_differentiable(item: TokenStream) -> TokenStream {
    syn::parse(item).and_then(derive::expand).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Gives one of the library's traits the error for a type that is not `Differentiable`.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn library_diagnostic(_: TokenStream, item: TokenStream) -> TokenStream {
    diagnostic::attach(item.into()).into()
}

/// Declares the site of one of the library's own functions:
/// `library_site!(Grad, grad, Reverse, Duplicated, Active)`. `split` before the type leaves the
/// reverse sweep for a later call, and `local` refuses floats that pass between processes.
/// `transposing` has a rule for either mode serve this one, and `transposing_if_refused` does so
/// only where the bodies cannot be differentiated.
#[doc(hidden)]
#[proc_macro]
pub fn library_site(input: TokenStream) -> TokenStream {
    let site = syn::parse_macro_input!(input with site::library);
    site.into()
}
