//! A stand-in for a C function or constant, or for a seam of the library.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::ParseStream;
use syn::{Error, Expr, ItemStatic, Path, Result, StaticMutability, Token};

use crate::attribute::input_type;
use crate::function::Function;
use crate::library::LIBRARY;

syn::custom_keyword!(everywhere_if_used);

/// Gives the registration, which needs no item beside it.
pub fn register(
    function: &mut Function,
    name: &Expr,
    rest: ParseStream,
) -> Result<(TokenStream, Vec<TokenStream>)> {
    let mut condition = quote!(::core::ptr::null());
    if rest.peek2(everywhere_if_used) {
        let _: (Token![,], everywhere_if_used, Token![=]) =
            (rest.parse()?, rest.parse()?, rest.parse()?);
        let path: Path = rest.parse()?;
        condition = quote!((&raw const #path).cast());
    }
    let signature = &function.signature;
    let generics = &signature.generics;
    if generics.lifetimes().count() != generics.params.len() {
        return Err(Error::new_spanned(generics, "the stand-in of a C function cannot be generic"));
    }
    if let Some(abi) = &signature.abi {
        let (types, output) = (signature.inputs.iter().map(input_type), &signature.output);
        let body = function.statements();
        function.body = quote!({
            #[allow(dead_code, clashing_extern_declarations, improper_ctypes)]
            unsafe #abi {
                #[link_name = ::core::concat!("__autodiff_original_of_", #name)]
                fn original #generics(#(_: #types),*) #output;
            }
            { #body }
        });
    }
    let stand_in = &function.signature.ident;
    Ok((TokenStream::new(), vec![registration(name, quote!(#stand_in as *const ()), condition)]))
}

pub fn register_constant(constant: &ItemStatic, name: &Expr) -> Result<TokenStream> {
    if let Expr::Path(path) = name {
        return Err(Error::new_spanned(
            path,
            "a static stands in for a C constant, named in quotes",
        ));
    }
    if let StaticMutability::Mut(word) = constant.mutability {
        return Err(Error::new_spanned(word, "the stand-in of a C constant cannot be `mut`"));
    }
    let stand_in = &constant.ident;
    Ok(registration(name, quote!((&raw const #stand_in).cast()), quote!(::core::ptr::null())))
}

fn registration(name: &Expr, stand_in: TokenStream, target: TokenStream) -> TokenStream {
    quote!(#LIBRARY::__private::StandIn { description: #name, stand_in: #stand_in, target: #target })
}
