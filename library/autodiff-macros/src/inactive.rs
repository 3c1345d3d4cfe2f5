//! `#[inactive]`: puts the marker first in a function, and detaches what leaves it.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Error, FnArg, Pat, Result, ReturnType, Type, parse_quote};

use crate::attribute::input_type;
use crate::function::Function;
use crate::library::LIBRARY;
use crate::tokens::local;
use crate::types;

pub fn expand(arguments: TokenStream, mut item: TokenStream) -> TokenStream {
    mark(arguments, item.clone()).unwrap_or_else(|error| {
        item.extend(error.into_compile_error());
        item
    })
}

fn mark(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    if !arguments.is_empty() {
        return Err(Error::new_spanned(arguments, "`#[inactive]` takes no arguments"));
    }
    let mut function = Function::parse("inactive", item)?;
    function.refuse_const("inactive")?;
    // The marker speaks for whichever function holds it, so it must not reach a caller.
    function.attributes.retain(|attribute| !attribute.path().is_ident("inline"));
    function.attributes.push(parse_quote!(#[inline(never)]));

    let inputs = function.signature.inputs.iter_mut().enumerate();
    let entry: Vec<_> = inputs.filter_map(|(position, input)| detach(input, position)).collect();
    let body = &function.body;
    let rest = match &function.signature.output {
        ReturnType::Type(_, ty) if may_hold_floats(ty) => {
            let result = local("__result");
            let is_opaque = types::mentions(ty, &|word| word == "impl");
            let ty = if is_opaque { quote!(_) } else { quote!(#ty) };
            quote! {
                let mut #result = #LIBRARY::__private::run_body::<#ty>(|| #body);
                #LIBRARY::__private::Probe(&mut #result)
                    .__detach::<{ #LIBRARY::__private::borrows::REFUSED }>();
                #result
            }
        }
        _ => body.clone(),
    };
    function.body = quote!({
        #[allow(unused_imports)]
        use #LIBRARY::__private::{DetachBytes as _, DetachFloats as _, DetachReferent as _};
        unsafe { #LIBRARY::__private::inactive() };
        #(#entry)*
        #rest
    });
    Ok(function.into_token_stream())
}

fn may_hold_floats(ty: &Type) -> bool {
    !(types::is_unit(ty) || matches!(types::peel(ty), Type::Never(_)))
}

/// The statements that detach a `&mut` parameter, which is given a name if it has none.
fn detach(input: &mut FnArg, position: usize) -> Option<TokenStream> {
    let ty = input_type(input);
    if !matches!(types::peel(&ty), Type::Reference(reference) if reference.mutability.is_some()) {
        return None;
    }
    let (name, binding) = match input {
        FnArg::Receiver(receiver) => (receiver.self_token.to_token_stream(), None),
        FnArg::Typed(typed) => match &*typed.pat {
            Pat::Ident(plain) if plain.by_ref.is_none() && plain.subpat.is_none() => {
                (plain.ident.to_token_stream(), None)
            }
            _ => {
                let name = local(&format!("argument_{}", position + 1));
                let pattern = std::mem::replace(&mut *typed.pat, parse_quote!(#name));
                (quote!(#name), Some(quote!(let #pattern = #name;)))
            }
        },
    };
    let kept = quote!(#LIBRARY::__private::borrows::KEPT);
    Some(quote!(#LIBRARY::__private::Probe(&mut *#name).__detach::<{ #kept }>(); #binding))
}
