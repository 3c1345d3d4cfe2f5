//! A stand-in for a C function, or for a seam of the library.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, Expr, Result};

use crate::attribute::input_type;
use crate::function::Function;
use crate::library::LIBRARY;

/// Gives the registration, which needs no item beside it.
pub fn register(function: &mut Function, name: &Expr) -> Result<(TokenStream, Vec<TokenStream>)> {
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
    let registration = quote!(#LIBRARY::__private::StandIn {
        description: #name,
        stand_in: #stand_in as *const (),
        target: ::core::ptr::null(),
    });
    Ok((TokenStream::new(), vec![registration]))
}
