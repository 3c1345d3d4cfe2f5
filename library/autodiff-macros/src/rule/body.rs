//! Makes a function's body a closure over the list of its arguments.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{FnArg, ReceiverKind, parse_quote};

use super::model::Parameter;
use crate::function::Function;
use crate::tokens::list;

/// The closure takes over the function's patterns, and leaves it the parameters' plain names.
pub fn take_closure(function: &mut Function, parameters: &[Parameter]) -> TokenStream {
    let mut body = std::mem::take(&mut function.body);
    let mut patterns = Vec::new();
    for (input, Parameter { name, .. }) in function.signature.inputs.iter_mut().zip(parameters) {
        patterns.push(match input {
            FnArg::Typed(typed) => {
                std::mem::replace(&mut *typed.pat, parse_quote!(#name)).into_token_stream()
            }
            FnArg::Receiver(receiver) => {
                let stand_in = stand_in(name);
                // A shared `self` can stay: the closure captures a copy of it.
                if matches!(receiver.kind, ReceiverKind::Reference(_, _, None)) {
                    quote!(_)
                } else {
                    body = rename_self(body);
                    let mutability = receiver.mutability.take();
                    quote!(#mutability #stand_in)
                }
            }
        });
    }
    let patterns = list(patterns.into_iter());
    let output = &function.signature.output;
    quote!(move |#patterns| #output #body)
}

/// What a closure, which cannot bind `self`, binds in its place.
fn stand_in(keyword: &Ident) -> Ident {
    Ident::new("__self", keyword.span())
}

/// Renames the value `self`, but not the module, nor the receiver of a nested function.
fn rename_self(body: TokenStream) -> TokenStream {
    let tokens: Vec<_> = body.into_iter().collect();
    let is = |index: usize, wanted: char| match tokens.get(index) {
        Some(TokenTree::Punct(punct)) => punct.as_char() == wanted,
        _ => false,
    };
    // The keyword of the nested item that is being passed over.
    let mut item = None;
    let mut renamed = TokenStream::new();
    for (index, token) in tokens.iter().enumerate() {
        let mut token = token.clone();
        match (&mut token, item) {
            (_, Some(_)) if is(index, ';') => item = None,
            (TokenTree::Group(group), Some("fn")) if group.delimiter() == Delimiter::Brace => {
                item = None;
            }
            (_, Some(_)) => {}
            (TokenTree::Ident(word), None) if word == "use" && !is(index + 1, '<') => {
                item = Some("use");
            }
            (TokenTree::Ident(word), None)
                if word == "fn" && matches!(tokens.get(index + 1), Some(TokenTree::Ident(_))) =>
            {
                item = Some("fn");
            }
            (TokenTree::Ident(word), None)
                if word == "self" && !(is(index + 1, ':') && is(index + 2, ':')) =>
            {
                *word = stand_in(word);
            }
            (TokenTree::Group(group), None) => {
                let span = group.span();
                *group = Group::new(group.delimiter(), rename_self(group.stream()));
                group.set_span(span);
            }
            _ => {}
        }
        renamed.extend([token]);
    }
    renamed
}
