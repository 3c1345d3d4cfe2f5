//! A stand-in for a Rust function, or for some instances of a generic one.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::{
    Error, ExprPath, FnArg, GenericArgument, GenericParam, Result, Token, bracketed, parse_quote,
};

use crate::attribute::input_type;
use crate::function::Function;
use crate::library::LIBRARY;
use crate::tokens::local;
use crate::types::mentions;

/// Gives a function that makes registrations, and a call of it for each instance.
pub fn register(
    function: &mut Function,
    path: &ExprPath,
    lists: ParseStream,
) -> Result<(TokenStream, Vec<TokenStream>)> {
    let is_own = |it: &&syn::Attribute| mentions(it.path(), &|word| word == "instead_of");
    if let Some(second) = function.attributes.iter().find(is_own) {
        let message = "a stand-in has one `original`; write another function for this target";
        return Err(Error::new_spanned(second, message));
    }
    let mut types = function.signature.inputs.iter().map(input_type);
    if let Some(ty) = types.find(|ty| mentions(ty, &|word| word == "impl")) {
        let message = "a stand-in is made for types that have names; use a generic parameter, and \
                       list its types after the path: `T = [f32, f64]`";
        return Err(Error::new_spanned(ty, message));
    }
    function.refuse_const("instead_of")?;
    let parameters: Vec<Ident> =
        function.signature.generics.params.iter().filter_map(name).collect();
    let instances = instances(&parameters, lists)?;

    let (original, body) = (original(function, path), function.statements());
    function.body = quote!({ #original { #body } });

    let signature = &function.signature;
    let (stand_in, generics, abi) = (&signature.ident, &signature.generics, &signature.abi);
    let (bounds, unsafety) = (&generics.where_clause, function.is_unsafe().then(|| quote!(unsafe)));
    let blanks = signature.inputs.iter().map(|_| quote!(_));
    let (pointer, own) = (local("pointer"), local("own"));
    // As one variable holds both, they have one signature, from which the path's generics follow.
    let helper = quote! {
        const fn __register #generics() -> #LIBRARY::__private::StandIn #bounds {
            let mut #pointer: #unsafety #abi fn(#(#blanks),*) -> _ = #stand_in::<#(#parameters),*>;
            let #own = #pointer as *const ();
            #pointer = #path;
            #LIBRARY::__private::StandIn {
                description: "a path",
                stand_in: #own,
                target: #pointer as *const (),
            }
        }
    };
    Ok((helper, instances.iter().map(|it| quote!(__register::<#(#it),*>())).collect()))
}

fn name(parameter: &GenericParam) -> Option<Ident> {
    match parameter {
        GenericParam::Type(parameter) => Some(parameter.ident.clone()),
        GenericParam::Const(parameter) => Some(parameter.ident.clone()),
        GenericParam::Lifetime(_) => None,
    }
}

/// Reads `, T = [f32, f64], N = [2, 3]`, and gives every combination in the parameters' order.
fn instances(parameters: &[Ident], input: ParseStream) -> Result<Vec<Vec<TokenStream>>> {
    let mut lists = vec![Vec::new(); parameters.len()];
    while !input.is_empty() {
        input.parse::<Token![,]>()?;
        if input.is_empty() {
            break;
        }
        let name: Ident = input.parse()?;
        let unknown = || Error::new(name.span(), format!("the stand-in has no parameter `{name}`"));
        let at = parameters.iter().position(|it| *it == name).ok_or_else(unknown)?;
        input.parse::<Token![=]>()?;
        let list;
        bracketed!(list in input);
        lists[at].extend(list.parse_terminated(GenericArgument::parse, Token![,])?);
    }
    let mut instances = vec![Vec::new()];
    for (parameter, list) in parameters.iter().zip(lists) {
        if list.is_empty() {
            let message = format!(
                "list what `{parameter}` can be after the path, as in `{parameter} = [f32, f64]`"
            );
            return Err(Error::new(parameter.span(), message));
        }
        let extended = |start: &Vec<TokenStream>| {
            Vec::from_iter(list.iter().map(|it| [&start[..], &[it.to_token_stream()]].concat()))
        };
        instances = instances.iter().flat_map(extended).collect();
    }
    Ok(instances)
}

/// The toolchain leaves alone the calls that stand within a stand-in, as this one does.
fn original(function: &Function, path: &ExprPath) -> TokenStream {
    let mut signature = function.signature.clone();
    (signature.ident, signature.abi) = (parse_quote!(original), None);
    let mut arguments = Vec::new();
    for input in &mut signature.inputs {
        let name = local(&format!("argument_{}", arguments.len() + 1));
        if let FnArg::Typed(typed) = input {
            *typed.pat = parse_quote!(#name);
        }
        arguments.push(name);
    }
    let unsafety = function.is_unsafe().then(|| quote!(unsafe));
    quote! {
        #[allow(dead_code, unused_unsafe, clippy::all)]
        #signature { #unsafety { #path(#(#arguments),*) } }
    }
}
